//! Builds the targets in tools/fuzz with libFuzzer's instrumentation, and runs each for a fixed time.

use anyhow::{Context as _, Result};
use clap::Args;
use xshell::{Shell, cmd};

use crate::folders::target_folder;

const TARGETS: [&str; 3] = ["web_socket", "image", "origin"];
/// The coverage flags that cargo-fuzz passes. Without a sanitizer, they work on stable Rust.
const RUSTFLAGS: &str = "-Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(Args)]
pub struct Options {
    /// The parser to fuzz [default: each in turn]
    #[arg(value_parser = TARGETS)]
    target: Option<String>,
    /// How long each target runs
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(sh: &Shell, Options { target, seconds }: Options) -> Result<()> {
    let build_folder = target_folder(sh)?;
    // With an explicit `--target`, build scripts and macros are not instrumented.
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    cmd!(sh, "cargo build --manifest-path tools/fuzz/Cargo.toml --target {host} --target-dir {build_folder}")
        .env("RUSTFLAGS", RUSTFLAGS)
        .run()
        .context(
            "cannot build the fuzz targets. libFuzzer needs a C++ compiler (on Debian: apt-get install g++)",
        )?;

    let seconds = seconds.to_string();
    for name in target.as_deref().map_or(TARGETS.to_vec(), |name| vec![name]) {
        let program = build_folder.join(&host).join("debug").join(name);
        // The corpus is kept, so that the next run goes on from it.
        let folder = build_folder.join("fuzz").join(name);
        let corpus = sh.create_dir(folder.join("corpus"))?;
        cmd!(sh, "{program} -max_total_time={seconds} -timeout=10 -artifact_prefix={folder}/ {corpus}")
            .run()
            .with_context(|| {
                format!(
                    "{name} failed. To repeat it, give {} the input saved in {}",
                    program.display(),
                    folder.display()
                )
            })?;
    }
    Ok(())
}
