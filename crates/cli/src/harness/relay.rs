//! A local relay in a temporary folder. It is a child process, so that its output can be searched for secrets.

use std::{
    env,
    io::{BufRead as _, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tabwire_auth_service::read_token_file;
use tabwire_browser_harness::Process;
use tabwire_platform::retry::backoff;
use tokio::{task::spawn_blocking, time::sleep};
use url::Url;

/// Outcomes reach the log a moment after their answers.
const LOG_RETRIES: usize = 19;
const LOG_PAUSE: Duration = Duration::from_millis(250);

pub struct TempRelay {
    pub mcp_url: String,
    pub page_url: String,
    pub token: String,
    program: PathBuf,
    process: Process,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ready {
    mcp: String,
    page: String,
    token_file: PathBuf,
}

impl TempRelay {
    pub async fn start(page: Option<&Url>) -> Result<Self> {
        let program = env::current_exe()?;
        let origin = page.map(|url| ("TABWIRE_ALLOWED_ORIGINS", url.origin().ascii_serialization()));
        let mut process = Process::start(|home| {
            let mut command = tabwire(&program, home, &["dev", "--json", "--port", "0"]);
            command.envs(origin).stdout(Stdio::piped());
            command
        })?;
        let stdout = process.take_stdout().context("the relay has no output")?;
        let line = spawn_blocking(|| BufReader::new(stdout).lines().next()).await?.transpose()?;
        let Ready { mcp, page, token_file } = serde_json::from_str(&line.unwrap_or_default())
            .ok()
            .with_context(|| format!("the relay did not start: {}", process.output().trim()))?;
        Ok(Self { mcp_url: mcp, page_url: page, token: read_token_file(&token_file)?, program, process })
    }

    /// Of something that it serves.
    pub fn url(&self, path: &str) -> Result<Url> {
        Ok(Url::parse(&self.mcp_url)?.join(path)?)
    }

    pub fn output(&self) -> String {
        self.process.output()
    }

    /// The audit log as lines of JSON, and how many calls have an outcome there. It waits a little for `calls` of them.
    pub async fn audit_log(&self, calls: usize) -> Result<(String, usize)> {
        let mut delays = backoff(LOG_PAUSE, LOG_PAUSE).take(LOG_RETRIES);
        loop {
            let log = self.run_command(&["audit", "list", "--json"]).await?;
            let records = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let logged = records.filter(|record| record["kind"] == "outcome").count();
            match delays.next() {
                Some(delay) if logged < calls => sleep(delay).await,
                _ => return Ok((log, logged)),
            }
        }
    }

    /// Runs another command on its data folder, and returns what that prints.
    pub async fn run_command(&self, args: &[&str]) -> Result<String> {
        let mut command = tabwire(&self.program, self.process.folder(), args);
        let output = spawn_blocking(move || command.output()).await??;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

/// Without the caller's own settings, which could name a real database.
fn tabwire(program: &Path, home: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    let inherited = env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"TABWIRE_"));
    command.args(args).arg("--home").arg(home).env_clear().envs(inherited).stdin(Stdio::null());
    command
}
