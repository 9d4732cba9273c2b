//! The commands that act as, or set up, an MCP client.

pub mod connect;
pub mod connection;
mod lines;
mod listing;
mod notifications;
mod output;
mod stdio;

use std::{
    io::{self, IsTerminal as _},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use rmcp::model::Implementation;
use serde_json::{Value, json};
use tabwire_gateway_mcp::{json::parse, resources::is_page_id};
use tabwire_platform::settings::Settings;

use self::{
    connection::{Connection, Text, notes_of, text_of},
    output::{indented, keep_images, print, print_note},
};

#[derive(Args)]
pub struct Relay {
    /// A hosted relay's MCP URL, with the token in TABWIRE_TOKEN [default: the local relay]
    #[arg(long)]
    url: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the set-up for an MCP client
    Connect {
        #[arg(ignore_case = true)]
        client: connect::Client,
        #[command(flatten)]
        relay: Relay,
    },
    /// Serve MCP on standard input and output, for a client that cannot use HTTP
    Stdio(Relay),
    /// Attach to a tab by the code in its widget, or a one-use invite link
    Pair {
        /// Not needed for a tab whose page token names you
        code: Vec<String>,
        #[command(flatten)]
        relay: Relay,
    },
    /// List the tabs that you are attached to
    Pages(Relay),
    /// List a tab's tools
    Tools {
        /// [default: the tab last in front]
        page: Option<String>,
        #[command(flatten)]
        relay: Relay,
    },
    /// Call a tab's tool
    #[command(override_usage = "tabwire call [OPTIONS] [PAGE] <TOOL> [JSON]")]
    Call {
        /// The page (not needed when you have one live page), the tool, and its arguments as JSON
        #[arg(required = true, num_args = 1..=3, value_name = "WORDS")]
        words: Vec<String>,
        /// Makes a write safe to repeat for 10 minutes
        #[arg(long, value_name = "TEXT")]
        idempotency_key: Option<String>,
        /// Where to save the result's image. Further ones get -2, -3 and so on in their names
        #[arg(long, value_name = "FILE")]
        save_image: Option<PathBuf>,
        #[command(flatten)]
        relay: Relay,
    },
}

impl Command {
    pub async fn run(self, mut settings: Settings) -> Result<ExitCode> {
        let (Self::Connect { relay, .. }
        | Self::Stdio(relay)
        | Self::Pair { relay, .. }
        | Self::Pages(relay)
        | Self::Tools { relay, .. }
        | Self::Call { relay, .. }) = &self;
        settings.url = relay.url.clone().or(settings.url);
        settings.url.as_deref().map(connection::origin_of).transpose()?;
        let open = || Connection::open(&settings, Implementation::new("tabwire", env!("CARGO_PKG_VERSION")));

        let result = match self {
            Self::Connect { client, .. } => {
                return connect::print(&settings, client).map(|()| ExitCode::SUCCESS);
            }
            Self::Stdio(_) => return stdio::bridge(settings).await.map(|()| ExitCode::SUCCESS),
            Self::Pair { code, .. } => {
                let relay = open().await?;
                if io::stderr().is_terminal() {
                    eprintln!("Asking the tab. Click \"Allow\" in its widget.");
                }
                call(&relay, "pair_page", json!({"code": code.concat()})).await?
            }
            Self::Pages(_) => indented(call(&open().await?, "list_pages", json!({})).await?),
            Self::Tools { page, .. } => indented(open().await?.list_tools(page.as_deref()).await?),
            Self::Call { words, idempotency_key, save_image, .. } => {
                let (page, tool, arguments) = read_call(words)?;
                let relay = open().await?;
                let request = json!({"page": page, "tool": tool, "arguments": arguments, "idempotencyKey": idempotency_key});
                let result = relay.tool("call_page_tool", request).await?;
                // The tool has run, so its text is printed even if the image cannot be saved.
                let status = print(text_of(&result))?;
                notes_of(&result).try_for_each(print_note)?;
                return keep_images(&result, save_image.as_deref()).map(|()| status);
            }
        };
        print(result)
    }
}

async fn call(relay: &Connection, tool: &'static str, arguments: Value) -> Result<Text> {
    Ok(text_of(&relay.tool(tool, arguments).await?))
}

fn read_call(mut words: Vec<String>) -> Result<(Option<String>, String, Value)> {
    let names_page = words.len() == 3 || words.len() == 2 && is_page_id(&words[0].to_lowercase());
    let page = names_page.then(|| words.remove(0));
    let arguments = words.get(1).map_or(Ok(json!({})), |json| parse(json));
    let arguments =
        arguments.context("the arguments are not JSON; quote them like '{\"label\":\"Hello\"}'")?;
    Ok((page, words.remove(0), arguments))
}
