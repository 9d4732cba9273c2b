//! Chromium, spoken to in the DevTools protocol over a pipe, so that no port is open to others.

use std::{
    collections::HashMap,
    env,
    os::{fd::OwnedFd, unix::net::UnixStream as BlockingStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader},
    net::UnixStream,
    sync::{mpsc, oneshot},
    time::timeout,
};
use url::Url;

use super::process::Process;

const NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FLAGS: [&str; 10] = [
    "--remote-debugging-pipe",
    "--enable-blink-features=WebMCP",
    // A public page may reach the relay on loopback.
    "--disable-features=LocalNetworkAccessChecks,LocalNetworkAccessChecksWebSockets",
    // Containers and hosted runners do not allow the sandbox, and have little shared memory and no GPU.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--use-mock-keychain",
];
const HEADLESS_FLAGS: &[&str] = &["--headless", "--force-prefers-reduced-motion", "about:blank"];
/// The widget draws only while Chromium thinks that it is seen. `--test-type` hides the warning about flags.
const WINDOW_FLAGS: &[&str] = &[
    "--no-startup-window",
    "--window-size=1400,940",
    "--disable-backgrounding-occluded-windows",
    "--password-store=basic",
    "--test-type",
];
/// Chromium takes the protocol on descriptors 3 and 4.
const WITH_PIPE: &str = r#"exec "$0" "$@" 3<&0 4>&0 </dev/null"#;
const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Screen {
    Headless,
    Window,
}

pub struct Browser {
    pub devtools: DevTools,
    /// The one tab's events, as the protocol has them.
    pub events: mpsc::UnboundedReceiver<Value>,
    pub process: Process,
}

/// Sends commands to the one tab.
#[derive(Clone)]
pub struct DevTools {
    commands: mpsc::UnboundedSender<(Value, oneshot::Sender<Value>)>,
    session: Option<Arc<str>>,
}

pub fn find(named: Option<PathBuf>) -> Result<PathBuf> {
    match named.or(env::var_os("CHROMIUM").filter(|name| !name.is_empty()).map(PathBuf::from)) {
        Some(named) => which::which(&named).ok().with_context(|| {
            format!("there is no browser at {}. Correct --chromium or CHROMIUM", named.display())
        }),
        None => NAMES.iter().find_map(|name| which::which(name).ok()).context(
            "this needs Chromium or Chrome, and neither is on PATH. \
             Install one (on Debian: apt-get install chromium), or name it with --chromium",
        ),
    }
}

impl Browser {
    pub async fn launch(program: &Path, page: &Url, screen: Screen) -> Result<Self> {
        let (ours, theirs) = BlockingStream::pair()?;
        let process = Process::start(|folder| {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", WITH_PIPE]).arg(program).args(FLAGS).env("TMPDIR", folder);
            command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
            // WebMCP needs a secure context, and a CI job's service is often plain HTTP.
            command.arg(format!(
                "--unsafely-treat-insecure-origin-as-secure={}",
                page.origin().ascii_serialization()
            ));
            command.args(if screen == Screen::Window { WINDOW_FLAGS } else { HEADLESS_FLAGS });
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
            command
        })?;
        ours.set_nonblocking(true)?;
        let ((commands, to_send), (heard, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        tokio::spawn(converse(UnixStream::from_std(ours)?, to_send, heard));

        let mut devtools = DevTools { commands, session: None };
        let attach = async {
            let tab = devtools.send("Target.createTarget", json!({"url": "about:blank"})).await?;
            devtools
                .send("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}))
                .await
        };
        let Ok(Ok(attached)) = timeout(START_TIMEOUT, attach).await else {
            bail!("{} did not start as Chromium does. {:.2000}", program.display(), process.output().trim());
        };
        devtools.session = attached["sessionId"].as_str().map(Arc::from);
        if screen == Screen::Headless {
            let size = json!({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false});
            devtools.send("Emulation.setDeviceMetricsOverride", size).await?;
        }
        Ok(Self { devtools, events, process })
    }
}

impl DevTools {
    pub async fn send(&self, method: &str, params: Value) -> Result<Value> {
        let mut command = json!({"method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(**session);
        }
        let (answer, answered) = oneshot::channel();
        self.commands.send((command, answer)).ok().context("the browser has ended")?;
        let mut reply = answered.await.ok().context("the browser has ended")?;
        match reply["error"]["message"].as_str() {
            Some(message) => bail!("the browser refused {method}: {message}"),
            None => Ok(reply["result"].take()),
        }
    }
}

/// Each message is JSON, and ends with a NUL.
async fn converse(
    pipe: UnixStream,
    mut commands: mpsc::UnboundedReceiver<(Value, oneshot::Sender<Value>)>,
    events: mpsc::UnboundedSender<Value>,
) -> Result<()> {
    let (reader, mut writer) = pipe.into_split();
    let mut messages = BufReader::new(reader).split(0);
    let (mut waiting, mut last_id) = (HashMap::new(), 0_u64);
    loop {
        tokio::select! {
            command = commands.recv() => {
                let Some((mut command, answer)) = command else { return Ok(()) };
                last_id += 1;
                command["id"] = json!(last_id);
                waiting.insert(last_id, answer);
                writer.write_all(format!("{command}\0").as_bytes()).await?;
            }
            message = messages.next_segment() => {
                let Some(message) = message? else { return Ok(()) };
                // A page can log half of a surrogate pair, which is not JSON to us.
                let Ok(message) = serde_json::from_slice::<Value>(&message) else { continue };
                match message["id"].as_u64().and_then(|id| waiting.remove(&id)) {
                    Some(answer) => drop(answer.send(message)),
                    None => events.send(message)?,
                }
            }
        }
    }
}
