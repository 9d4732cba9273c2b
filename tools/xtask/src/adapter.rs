//! Builds what the binary embeds. The result is committed, so that `cargo run` needs nothing but Rust.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use sha2::{Digest as _, Sha256};
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

use crate::{folders::target_folder, setup};

const SOURCES: [&str; 16] = [
    "adapter/build",
    "adapter/core/Cargo.toml",
    "adapter/core/finish.mjs",
    "adapter/core/src",
    "adapter/package.json",
    "adapter/src",
    "crates/rules/src",
    "examples/board",
    "examples/build.mjs",
    "examples/map",
    "examples/shop",
    "package.json",
    "proto/build.rs",
    "proto/link.proto",
    "proto/src",
    "tools/xtask/src/adapter.rs",
];
/// Only the features that wasm2js can turn into JavaScript.
const TRANSLATABLE: [&str; 2] =
    ["-Ctarget-cpu=mvp", "-Ctarget-feature=+bulk-memory,+nontrapping-fptoint,+sign-ext"];
const DIGEST_FILE: &str = "adapter/dist/sources.sha256";
const BINDINGS: &str = "adapter/core/pkg";

pub fn build(sh: &Shell) -> Result<()> {
    setup::node_packages(sh)?;
    setup::rust_components(sh)?;
    bindings(sh)?;
    cmd!(sh, "node adapter/core/finish.mjs").run()?;
    sh.remove_path("adapter/dist")?;
    sh.remove_path("examples/dist")?;
    for script in ["adapter/build/bundles.mjs", "adapter/build/types.mjs", "examples/build.mjs"] {
        cmd!(sh, "node {script}").run()?;
    }
    Ok(sh.write_file(DIGEST_FILE, digest(sh)?)?)
}

/// Compiles the core, and generates the JavaScript and types through which the shell calls it.
pub fn bindings(sh: &Shell) -> Result<()> {
    // Panic messages name source files, and the builder's folders do not belong in a page.
    let cargo_home =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from);
    let mut folders = sh.read_dir(cargo_home.join("registry/src")).unwrap_or_default();
    folders.extend([sh.current_dir(), target_folder(sh)?, cmd!(sh, "rustc --print sysroot").read()?.into()]);
    let mut flags: Vec<_> =
        folders.iter().map(|folder| format!("--remap-path-prefix={}=", folder.display())).collect();
    flags.extend(TRANSLATABLE.map(String::from));
    cmd!(
        sh,
        "cargo build --locked --package tabwire-adapter-core --profile wasm --target wasm32-unknown-unknown"
    )
    .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
    .run()?;
    let compiled = target_folder(sh)?.join("wasm32-unknown-unknown/wasm/tabwire_adapter_core.wasm");
    sh.remove_path(BINDINGS)?;
    Bindgen::new()
        .input_bytes("core", disown_features(sh.read_binary_file(compiled)?))
        .out_name("core")
        .bundler(true)?
        .typescript(true)
        .generate(sh.current_dir().join(BINDINGS))?;
    // The shell starts the module itself, so it imports the inner file, which comes without types.
    let types = "export * from './core.js';\nexport function __wbg_set_wasm(exports: object): void;\n";
    Ok(sh.write_file(format!("{BINDINGS}/core_bg.d.ts"), types)?)
}

/// The standard library lists two more features in the module's last section, and wasm-bindgen would use them.
fn disown_features(mut module: Vec<u8>) -> Vec<u8> {
    for entry in [&b"+\x0freference-types"[..], b"+\x0amultivalue"] {
        if let Some(sign) = module.windows(entry.len()).rposition(|window| window == entry) {
            module[sign] = b'-';
        }
    }
    module
}

pub fn check_fresh(sh: &Shell) -> Result<()> {
    let is_fresh = sh.read_file(DIGEST_FILE)? == digest(sh)?;
    ensure!(
        is_fresh,
        "adapter/dist is older than its sources. Run `cargo xtask adapter`, and commit the result"
    );
    Ok(())
}

fn digest(sh: &Shell) -> Result<String> {
    fn add(sh: &Shell, path: &Path, hasher: &mut Sha256) -> Result<()> {
        if path.is_dir() {
            let is_visible = |child: &&PathBuf| {
                !child.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            };
            return sh.read_dir(path)?.iter().filter(is_visible).try_for_each(|child| add(sh, child, hasher));
        }
        hasher.update(path.strip_prefix(sh.current_dir())?.as_os_str().as_encoded_bytes());
        hasher.update(Sha256::digest(sh.read_binary_file(path)?));
        Ok(())
    }
    let mut hasher = Sha256::new();
    SOURCES.iter().try_for_each(|source| add(sh, &sh.current_dir().join(source), &mut hasher))?;
    Ok(hex::encode(hasher.finalize()) + "\n")
}
