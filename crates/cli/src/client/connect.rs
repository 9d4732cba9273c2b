//! `tabwire connect`. Nothing that it prints holds a token.

use std::{
    env,
    io::{self, Write as _},
    net::SocketAddr,
};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use tabwire_platform::settings::Settings;

use crate::home::Home;

const PLACEHOLDER: &str = "YOUR_TOKEN";

#[derive(Clone, Copy, ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
}

/// The set-up goes to standard output, and where to put it to standard error.
pub fn print(settings: &Settings, client: Client) -> Result<()> {
    let home = Home(&settings.home);
    let bridge = bridge(settings)?;
    let (instruction, setup) = match (client, &settings.url) {
        (Client::ClaudeCode, None) => {
            let url = home
                .running_relay()
                .unwrap_or(format!("http://{}/mcp", SocketAddr::new(settings.host, settings.port)));
            ("Run this once:", claude_code_line(&home, &url))
        }
        (Client::ClaudeCode, Some(url)) => {
            let server = json!({"type": "http", "url": url, "headers": {"Authorization": format!("Bearer {PLACEHOLDER}")}});
            ("Run this once:", add_to_claude_code(&server))
        }
        (Client::ClaudeDesktop, _) => (
            "Add this to claude_desktop_config.json (Settings, Developer, Edit Config), and restart Claude:",
            format!("{:#}", json!({"mcpServers": {"tabwire": bridge}})),
        ),
        (Client::Cursor, _) => {
            ("Add this to ~/.cursor/mcp.json:", format!("{:#}", json!({"mcpServers": {"tabwire": bridge}})))
        }
        (Client::Vscode, _) => (
            "Add this to the file that the command \"MCP: Open User Configuration\" opens:",
            format!("{:#}", json!({"servers": {"tabwire": bridge}})),
        ),
        (Client::Codex, url) => {
            // JSON's strings and arrays are TOML's too.
            let env = url
                .as_ref()
                .map(|_| format!("\nenv = {{ TABWIRE_TOKEN = \"{PLACEHOLDER}\" }}"))
                .unwrap_or_default();
            let table = format!(
                "[mcp_servers.tabwire]\ncommand = {}\nargs = {}{env}",
                bridge["command"], bridge["args"]
            );
            ("Add this to ~/.codex/config.toml:", table)
        }
    };
    eprintln!("{instruction}\n");
    Ok(writeln!(io::stdout(), "{setup}")?)
}

pub fn claude_code_line(home: &Home, mcp_url: &str) -> String {
    let helper = quoted(&home.headers_script().to_string_lossy());
    add_to_claude_code(&json!({"type": "http", "url": mcp_url, "headersHelper": helper}))
}

/// How to run this program again on the same data folder.
pub fn own_command(home: &Home) -> String {
    let program = if env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "tabwire") {
        "cargo run -q --"
    } else {
        "tabwire"
    };
    if home.0 == Settings::default().home {
        program.into()
    } else {
        format!("{program} --home {}", quoted(&home.0.to_string_lossy()))
    }
}

fn add_to_claude_code(server: &Value) -> String {
    format!("claude mcp add-json --scope user tabwire {}", quoted(&server.to_string()))
}

fn bridge(settings: &Settings) -> Result<Value> {
    let program = env::current_exe()?;
    let command = program.to_string_lossy();
    Ok(match &settings.url {
        Some(url) => {
            json!({"command": command, "args": ["stdio", "--url", url], "env": {"TABWIRE_TOKEN": PLACEHOLDER}})
        }
        None => json!({"command": command, "args": ["stdio", "--home", settings.home.to_string_lossy()]}),
    })
}

/// Neither a path nor JSON can hold the NUL that would fail this.
fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
