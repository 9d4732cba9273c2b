//! One `tabwire serve` process, with its settings in a file beside its log.

use std::{
    fs,
    io::{self, Read as _, Write as _},
    net::TcpStream,
    path::Path,
    process::Command,
};

use anyhow::Result;
use rustix::process::Signal;
use serde_json::Value;
use tabwire_testbed::{Process, free_port};

pub struct Replica {
    pub service: &'static str,
    /// Where it serves HTTP.
    pub port: u16,
    pub operations_port: u16,
    pub process: Process,
}

impl Replica {
    pub fn start(
        folder: &Path,
        binary: &Path,
        service: &'static str,
        number: u32,
        mut settings: Value,
    ) -> Result<Self> {
        let name = format!("{service}-{number}");
        let file = folder.join(&name).with_extension("toml");
        let mut port = free_port()?;
        let operations_port = free_port()?;
        settings["port"] = port.into();
        settings["operations_port"] = operations_port.into();
        if service == "auth-service" {
            port = free_port()?;
            settings["oauth_port"] = port.into();
        }
        write_settings(&file, &settings)?;
        let mut command = Command::new(binary);
        command.args(["serve", service, "--config"]).arg(file);
        Ok(Self {
            service,
            port,
            operations_port,
            process: Process::start(folder, &name, command, Signal::TERM)?,
        })
    }

    pub fn wait_until_ready(&mut self) -> Result<()> {
        let port = self.operations_port;
        self.process.wait_until(|| {
            ask_readiness(port).is_ok_and(|response| response.split(' ').nth(1) == Some("200"))
        })
    }
}

/// JSON's strings and numbers are TOML's too.
pub fn write_settings(file: &Path, settings: &Value) -> io::Result<()> {
    let lines = settings.as_object().into_iter().flatten().map(|(key, value)| format!("{key} = {value}\n"));
    fs::write(file, lines.collect::<String>())
}

fn ask_readiness(port: u16) -> io::Result<String> {
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    let mut response = String::new();
    socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
    socket.read_to_string(&mut response).map(|_| response)
}
