//! The licences of the crates in the binary, which most of them ask to have passed on.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write as _,
    path::Path,
};

use anyhow::{Context as _, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

const FILE_NAMES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];

/// Each crate with its licence's name, and then each text once, with the crates that ship it.
pub fn of_dependencies(sh: &Shell) -> Result<String> {
    let tree = cmd!(sh, "cargo tree --locked --package tabwire --edges normal,no-proc-macro --prefix none")
        .read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata =
        cmd!(sh, "cargo metadata --locked --format-version 1 --filter-platform host-tuple").read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;

    let mut notices = "The binary holds Rust's standard library (MIT OR Apache-2.0), these crates, and in the image the GNU C Library (LGPL-2.1-or-later).\n\n".to_owned();
    let mut texts = BTreeMap::<String, BTreeSet<&str>>::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let [name, version, license, manifest] = ["name", "version", "license", "manifest_path"]
            .map(|key| package[key].as_str().unwrap_or_default());
        // The workspace's own have a path after their version, and so are not found.
        if !linked.contains(format!("{name} v{version}").as_str()) {
            continue;
        }
        writeln!(notices, "{name} {version}: {license}")?;
        for file in sh.read_dir(Path::new(manifest).with_file_name(""))? {
            let file_name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if file.is_file() && FILE_NAMES.iter().any(|start| file_name.starts_with(start)) {
                let text = String::from_utf8_lossy(&sh.read_binary_file(file)?).trim().to_owned();
                texts.entry(text).or_default().insert(name);
            }
        }
    }
    for (text, crates) in texts {
        writeln!(notices, "\n==== {}\n\n{text}", Vec::from_iter(crates).join(", "))?;
    }
    Ok(notices)
}
