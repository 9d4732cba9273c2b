//! A PostgreSQL server.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt as _},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context as _, Result, ensure};
use rustix::process::{Signal, geteuid};

use crate::{Process, Server, free_port};

const NOBODY: u32 = 65_534;

/// The folder of the server's programs. Debian keeps them off PATH.
pub fn find() -> Option<PathBuf> {
    let on_path =
        which::which("initdb").ok().and_then(|initdb| Some(initdb.canonicalize().ok()?.parent()?.to_owned()));
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    on_path.or(versions
        .map(|version| version.path().join("bin"))
        .filter(|bin| bin.join("initdb").exists())
        .max())
}

/// Keeps its data in `postgres` within `folder`.
pub fn start(folder: &Path) -> Result<Server> {
    let programs = find().context("PostgreSQL is not installed; `cargo xtask test` installs it")?;
    let data = folder.join("postgres");
    let port = free_port()?.to_string();
    fs::create_dir(&data)?;
    // PostgreSQL refuses to run as root.
    let other_user = if geteuid().is_root() { Some(NOBODY) } else { None };
    chown(&data, other_user, other_user)?;
    let program = |name: &str| {
        let mut command = Command::new(programs.join(name));
        command.current_dir(&data).env("PGDATA", &data).env("LC_ALL", "C");
        if let Some(user) = other_user {
            command.uid(user).gid(user);
        }
        command
    };

    let init = program("initdb")
        .args(["--username=tabwire", "--auth=trust", "--encoding=UTF8", "--no-sync"])
        .output()?;
    ensure!(init.status.success(), "initdb failed: {}", String::from_utf8_lossy(&init.stderr));
    let mut server = program("postgres");
    server.args(["-h", "127.0.0.1", "-p", &port, "-k", ""]);
    let mut process = Process::start(folder, "postgres", server, Signal::INT)?;
    let mut probe = program("pg_isready");
    probe.args(["-q", "-h", "127.0.0.1", "-p", &port, "-U", "tabwire", "-d", "postgres"]);
    process.wait_until(|| probe.status().is_ok_and(|status| status.success()))?;
    Ok(Server { process, url: format!("postgres://tabwire@127.0.0.1:{port}/postgres") })
}
