//! The Rust test binaries. `cargo test` would run them one after another, and not beside the other jobs.

use std::{path::Path, process::Command};

use anyhow::Result;
use serde_json::Value;
use xshell::{Shell, cmd};

use super::runner::Job;

/// Builds the programs and the tests together, so that they share their libraries. Returns a job for each test binary.
pub fn build(sh: &Shell) -> Result<Vec<Job>> {
    let messages =
        cmd!(sh, "cargo build --locked --workspace --bins --tests --message-format json-render-diagnostics")
            .read()?;
    let mut jobs = Vec::new();
    for line in messages.lines() {
        jobs.extend(test_binary(&serde_json::from_str(line)?, &sh.current_dir()));
    }
    Ok(jobs)
}

/// The job is named after the binary's root source file. `None` for Cargo's messages about anything else.
fn test_binary(message: &Value, root: &Path) -> Option<Job> {
    if message["profile"]["test"] != true {
        return None;
    }
    let path = |pointer| message.pointer(pointer)?.as_str().map(Path::new);
    let source = path("/target/src_path")?;
    let mut command = Command::new(path("/executable")?);
    command.current_dir(path("/manifest_path")?.parent()?);
    Some(Job::new(source.strip_prefix(root).unwrap_or(source).to_string_lossy(), command))
}
