//! A release: the binary's archive, the npm tarball, the chart and the image, with checksums.

mod image;
mod licenses;

use std::{
    env::consts::{ARCH, OS},
    fmt::Write as _,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use sha2::{Digest as _, Sha256};
use xshell::{Shell, cmd};

use crate::{
    adapter,
    folders::target_folder,
    setup::{self, BUILDAH, NODE},
    tools,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Each shell, with the name under which it looks for a completion script.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "tabwire.bash"), ("zsh", "_tabwire"), ("fish", "tabwire.fish")];

#[derive(Args)]
pub struct Options {
    /// Put this build of tabwire in the archive [default: build one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Put this static build in the image [default: build one]
    #[arg(long, value_name = "FILE")]
    static_binary: Option<PathBuf>,
}

/// Returns the binary that is in the archive.
pub fn run(sh: &Shell, options: Options) -> Result<PathBuf> {
    ensure!(
        OS == "linux",
        "a release is built on Linux. On this system, use `cargo install --locked --path crates/cli`"
    );
    setup::programs(sh, &[NODE, BUILDAH])?;
    tools::put_on_path(sh, &[tools::HELM])?;
    adapter::check_fresh(sh)?;
    let target = target_folder(sh)?;
    let temporary = sh.create_temp_dir()?;
    let built = target.join("release/tabwire");
    let dist = target.join("dist");
    // Only for the image. On a host, a static glibc crashes when it loads a module of nsswitch.conf.
    let static_binary = match options.static_binary {
        Some(binary) => std::path::absolute(binary)?,
        None => {
            // Only the last step differs from a plain release build, so the two share their dependencies.
            let flags = ["-Ctarget-feature=+crt-static", "-Cstrip=symbols"];
            cmd!(sh, "cargo rustc --locked --release --package tabwire --bin tabwire -- {flags...}").run()?;
            sh.copy_file(&built, temporary.path())?;
            temporary.path().join("tabwire")
        }
    };
    let binary = match options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => cmd!(sh, "cargo build --locked --release").run().map(|()| built)?,
    };
    for binary in [&binary, &static_binary] {
        let version = cmd!(sh, "{binary} --version").read()?;
        let name = binary.display();
        ensure!(version == format!("tabwire {VERSION}"), "{name} is {version}, and the checkout {VERSION}");
        ensure!(!binary.starts_with(&dist), "copy {name} out of {}, which is emptied first", dist.display());
    }

    sh.remove_path(&dist)?;
    sh.create_dir(&dist)?;
    let licenses = [("LICENSE", sh.read_file("LICENSE")?), ("THIRD-PARTY", licenses::of_dependencies(sh)?)];
    image::build(sh, &static_binary, &licenses, &dist)?;
    archive(sh, &binary, &licenses, &dist)?;
    cmd!(sh, "npm pack --silent ./adapter --pack-destination {dist}").run()?;
    cmd!(sh, "helm package deploy/chart --destination {dist}").run()?;

    let sums = checksums(sh, &dist)?;
    sh.write_file(dist.join("SHA256SUMS"), &sums)?;
    print!("\nIn {}:\n{sums}", dist.display());
    Ok(binary)
}

fn archive(sh: &Shell, binary: &Path, licenses: &[(&str, String)], dist: &Path) -> Result<()> {
    let name = format!("tabwire-{VERSION}-{OS}-{ARCH}");
    let temporary = sh.create_temp_dir()?;
    let parent = temporary.path();
    let folder = sh.create_dir(temporary.path().join(&name))?;
    sh.copy_file(binary, folder.join("tabwire"))?;
    for (name, text) in licenses {
        sh.write_file(folder.join(name), text)?;
    }
    for (shell, file) in COMPLETIONS {
        sh.write_file(
            folder.join("completions").join(file),
            cmd!(sh, "{binary} completions {shell}").output()?.stdout,
        )?;
    }
    // With nothing of the machine or the moment in it, the same files give the same archive.
    let plain =
        ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mtime=2020-01-01Z", "--mode=go=rX"];
    Ok(cmd!(sh, "tar {plain...} -czf {dist}/{name}.tar.gz -C {parent} {name}").run()?)
}

/// As `sha256sum --check` reads them.
fn checksums(sh: &Shell, dist: &Path) -> Result<String> {
    let mut sums = String::new();
    for file in sh.read_dir(dist)?.into_iter().filter(|file| file.is_file()) {
        let digest = hex::encode(Sha256::digest(sh.read_binary_file(&file)?));
        writeln!(sums, "{digest}  {}", file.file_name().context("a file has a name")?.display())?;
    }
    Ok(sums)
}
