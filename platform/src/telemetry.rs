//! Logs.

use std::io::{self, IsTerminal as _};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

/// Logs to standard error. Libraries are left out at every level, because they print whole
/// messages, and those hold arguments, results and secrets.
pub fn init(level: LevelFilter) {
    let lines = fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).with_target(false);
    tracing_subscriber::registry().with(Targets::new().with_target("tabwire", level)).with(lines).init();
}
