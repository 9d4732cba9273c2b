//! The checks and tests.

use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::{
    adapter, dist,
    folders::target_folder,
    setup::{
        self, CADDY, CHROMIUM, FAKETIME, FIREFOX, HAPROXY, NGINX, NODE, PGBOUNCER, POSTGRES, PROMETHEUS,
        REDIS,
    },
    tools,
};

const NODE_SUITES: [&str; 6] =
    ["tests/docs", "tests/browser", "tests/relay", "tests/compatibility", "tests/cluster", "tests/deploy"];
const BENCHMARKS: &[&str] = &[
    "calls",
    "latency",
    "tabs",
    "tenants",
    "overload",
    "start",
    "soak",
    "adapter",
    "flood",
    "revocation",
    "guests",
    "watchers",
    "check",
];

/// All of them, from the quickest to the slowest.
pub fn run(sh: &Shell) -> Result<()> {
    install(sh)?;
    setup::programs(sh, &[FAKETIME, NGINX, PGBOUNCER, PROMETHEUS])?;
    setup::python_packages(sh)?;
    setup::rust_components(sh)?;
    tools::put_cargo_deny_on_path(sh)?;

    adapter::check_fresh(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    // Not advisories, which need the network and change without a commit.
    cmd!(sh, "cargo deny --locked --workspace check licenses sources").run()?;
    adapter::bindings(sh)?;
    cmd!(sh, "npm run --silent lint").run()?;
    cmd!(sh, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(
        sh,
        "cargo clippy --locked --package tabwire-adapter-core --target wasm32-unknown-unknown -- -D warnings"
    )
    .run()?;
    build(sh)?;
    cmd!(sh, "cargo test --locked --workspace").run()?;

    // These only wait, so they run meanwhile, and speak at the end.
    let mut idle = Command::from(node_test(sh)?.args(test_files(sh, &["tests/idle"])?));
    let idle = idle.stdout(Stdio::piped()).spawn()?;
    let others = node_test(sh)?.args(test_files(sh, &NODE_SUITES)?).run();
    let idle = idle.wait_with_output()?;
    io::stdout().write_all(&idle.stdout)?;
    ensure!(idle.status.success(), "a test in tests/idle failed");
    Ok(others?)
}

/// Builds what `dist` builds, and tests that.
pub fn release(sh: &Shell, options: dist::Options) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux") && rustix::process::geteuid().is_root(),
        "run this on Linux as root: it runs the image, and servers as other users"
    );
    install(sh)?;
    setup::programs(sh, &[CADDY, PROMETHEUS])?;
    tools::put_on_path(sh, &tools::FOR_TESTS)?;
    let binary = dist::run(sh, options)?;
    let test = node_test(sh)?.env("TEST_BINARY", binary);
    Ok(test.args(test_files(sh, &["tests/deploy/release"])?).run()?)
}

fn test_files(sh: &Shell, suites: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for suite in suites {
        files.extend(sh.read_dir(suite)?);
    }
    files.retain(|file| file.to_string_lossy().ends_with(".test.mjs"));
    Ok(files)
}

pub fn faults(sh: &Shell, count: u32, seed: u32) -> Result<()> {
    install(sh)?;
    build(sh)?;
    let test = node_test(sh)?.arg("tests/cluster/faults.test.mjs");
    Ok(test.env("FAULT_COUNT", count.to_string()).env("FAULT_SEED", seed.to_string()).run()?)
}

pub fn bench(sh: &Shell, names: Vec<String>) -> Result<()> {
    install(sh)?;
    cmd!(sh, "cargo build --locked --release --package tabwire --package tabwire-load").run()?;
    let (target, names) = (
        target_folder(sh)?,
        if names.is_empty() { BENCHMARKS.iter().map(|&name| name.into()).collect() } else { names },
    );
    for name in names {
        cmd!(sh, "node tests/bench/{name}.mjs")
            .env("TEST_BINARY", target.join("release/tabwire"))
            .env("CARGO_TARGET_DIR", &target)
            .run()?;
    }
    Ok(())
}

fn install(sh: &Shell) -> Result<()> {
    setup::programs(sh, &[NODE, CHROMIUM, FIREFOX, REDIS, POSTGRES, HAPROXY])?;
    setup::node_packages(sh)
}

/// With the tests' features, so that the libraries are compiled once for both.
fn build(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo build --locked --workspace --bins --tests").run()?)
}

fn node_test(sh: &Shell) -> Result<Cmd<'_>> {
    // One file at a time, since each starts a browser and servers of its own.
    let test = cmd!(sh, "node --test --test-concurrency=1 --test-reporter=spec");
    Ok(test.env("CARGO_TARGET_DIR", target_folder(sh)?).quiet())
}
