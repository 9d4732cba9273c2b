//! The cluster's two tenants, and the OpenID provider that both sign in with.

use std::{fs, net::TcpStream, path::Path, process::Command};

use anyhow::Result;
use rustix::process::Signal;
use serde_json::{Value, json};
use tabwire_testbed::{Process, Server, free_port};
use xshell::{Shell, cmd};

/// Each with its path, and the email domain of its members.
const TENANTS: [(&str, &str, &str); 2] =
    [("default", "", "example.com"), ("school", "/t/school", "example.org")];

pub fn start_provider(sh: &Shell, folder: &Path) -> Result<Server> {
    let port = free_port()?;
    let secret = hex::encode(rand::random::<[u8; 32]>());
    fs::write(folder.join("provider.secret"), &secret)?;
    let mut command = Command::new("node");
    command.arg(sh.current_dir().join("tests/testbed/provider.mjs")).args([port.to_string(), secret]);
    let mut process = Process::start(folder, "provider", command, Signal::TERM)?;
    process.wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok())?;
    Ok(Server { process, url: format!("http://127.0.0.1:{port}") })
}

/// Declares the tenants in `tenants.toml`, and returns how to reach each.
pub fn declare(sh: &Shell, binary: &Path, folder: &Path, port: u16, issuer: &str) -> Result<Vec<Value>> {
    let declaration = |(name, _, domain)| {
        format!(
            r#"[[tenant]]
name = "{name}"
title = "Trial {name} tenant"
origins = ["loopback"]
provider = {{ issuer = "{issuer}", client_id = "tabwire", client_secret = "file:provider.secret", domains = ["{domain}"] }}
members = [{{ name = "Admin", email = "admin@{domain}", admin = true }}]

"#
        )
    };
    let admin = folder.join("admin.toml");
    let file = folder.join("tenants.toml");
    fs::write(&file, TENANTS.map(declaration).concat())?;
    cmd!(sh, "{binary} --config {admin} tenant apply {file}").read()?;

    let describe = |(name, path, domain)| {
        let token =
            |user| cmd!(sh, "{binary} --config {admin} token create --tenant {name} --user {user}").read();
        Ok(json!({
            "name": name,
            "mcp": format!("http://127.0.0.1:{port}{path}/mcp"),
            "page": format!("ws://127.0.0.1:{port}{path}/page"),
            "console": format!("http://127.0.0.1:{port}{path}/console"),
            "admin": format!("admin@{domain}"),
            "tokens": [token("member-1")?, token("member-2")?],
        }))
    };
    TENANTS.into_iter().map(describe).collect()
}
