//! A Redis or Valkey server that takes only TLS, wants a password, and stores nothing.

use std::{
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context as _, Result};
use rustix::process::Signal;

use crate::{Process, Server, certificates::Authority, free_port};

/// Not a secret: the server is on loopback, and this is here to exercise signing in.
const PASSWORD: &str = "only-for-loopback";

pub fn find() -> Option<PathBuf> {
    which::which("redis-server").or_else(|_| which::which("valkey-server")).ok()
}

pub fn start(folder: &Path, authority: &Authority) -> Result<Server> {
    let port = free_port()?;
    let (certificate, key) = authority.issue("redis", "127.0.0.1")?;
    let mut server = Command::new(find().context("Redis is not installed; `cargo xtask test` installs it")?);
    server.current_dir(folder).args(["--bind", "127.0.0.1", "--port", "0", "--tls-port", &port.to_string()]);
    server.args(["--tls-auth-clients", "no", "--requirepass", PASSWORD, "--save", ""]);
    server.arg("--tls-cert-file").arg(certificate).arg("--tls-key-file").arg(key);
    let mut process = Process::start(folder, "redis", server, Signal::TERM)?;
    process.wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok())?;
    Ok(Server { process, url: format!("rediss://:{PASSWORD}@127.0.0.1:{port}") })
}
