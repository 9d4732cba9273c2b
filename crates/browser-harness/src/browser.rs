//! Finds and starts Chromium.

use std::{
    env,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context as _, Result, bail};
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use crate::{
    devtools::{DevTools, Events},
    process::Process,
};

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
/// The widget draws only while Chromium considers it visible. `--test-type` hides the warning about flags.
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

/// A running Chromium with one blank tab.
pub struct Browser {
    pub(crate) devtools: DevTools,
    pub(crate) events: Events,
    pub(crate) process: Process,
}

/// The program that is `named`, or else the one in `$CHROMIUM`, or else the first on PATH.
pub fn find_chromium(named: Option<PathBuf>) -> Result<PathBuf> {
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
        let (ours, theirs) = UnixStream::pair()?;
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
        let (mut devtools, events) = DevTools::connect(ours)?;
        let Ok(Ok(())) = timeout(START_TIMEOUT, devtools.open_tab()).await else {
            bail!("{} did not start as Chromium does. {:.2000}", program.display(), process.output().trim());
        };
        if screen == Screen::Headless {
            let size = json!({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false});
            devtools.send("Emulation.setDeviceMetricsOverride", size).await?;
        }
        Ok(Self { devtools, events, process })
    }
}
