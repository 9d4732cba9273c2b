//! `tabwire completions`.

use std::io::{self, Write as _};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

pub fn print<Cli: CommandFactory>(shell: Shell) -> Result<()> {
    // Through a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tabwire", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
