//! Every check and test, from the quickest to the slowest.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{
    adapter,
    setup::{self, CHROMIUM, HAPROXY, NODE, POSTGRES, REDIS},
    target_folder,
};

const NODE_SUITES: [&str; 3] = ["tests/browser", "tests/relay", "tests/cluster"];

pub fn run(sh: &Shell) -> Result<()> {
    setup::programs(sh, &[NODE, CHROMIUM, REDIS, POSTGRES, HAPROXY])?;
    setup::node_packages(sh)?;
    setup::rust_components(sh)?;

    adapter::check_fresh(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    adapter::bindings(sh)?;
    cmd!(sh, "npm run --silent lint").run()?;
    cmd!(sh, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(
        sh,
        "cargo clippy --locked --package tabwire-adapter-core --target wasm32-unknown-unknown -- -D warnings"
    )
    .run()?;
    cmd!(sh, "cargo test --locked --workspace").run()?;

    cmd!(sh, "cargo build --locked").run()?;
    let mut files = Vec::new();
    for suite in NODE_SUITES {
        files.extend(
            sh.read_dir(suite)?.into_iter().filter(|file| file.to_string_lossy().ends_with(".test.mjs")),
        );
    }
    // One file at a time, since each starts a browser and servers of its own.
    cmd!(sh, "node --test --test-concurrency=1 --test-reporter=spec {files...}")
        .env("CARGO_TARGET_DIR", target_folder(sh)?)
        .quiet()
        .run()?;
    Ok(())
}
