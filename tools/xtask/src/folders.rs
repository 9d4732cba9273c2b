//! Where things are built.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

/// Where Cargo builds.
pub fn target_folder(sh: &Shell) -> Result<PathBuf> {
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    Ok(serde_json::from_value(
        serde_json::from_str::<serde_json::Value>(&metadata)?["target_directory"].take(),
    )?)
}
