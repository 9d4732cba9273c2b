//! A page, and what a person would do at its widget. The adapter's `check.js` is the half that runs in the page.

use std::{fs, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use regex::Regex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use crate::{
    browser::Browser,
    devtools::DevTools,
    events::{self, AdapterFiles, BLANK_PATH, Console, describe},
    process::Process,
    storage_state::StorageState,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a loaded page with tools has to show a widget of its own.
const OWN_WIDGET_TIMEOUT: Duration = Duration::from_secs(3);

/// The one tab of a browser. Dropping it ends the browser.
pub struct Tab {
    step_timeout: Duration,
    devtools: DevTools,
    console: Arc<Mutex<Console>>,
    browser: Process,
}

/// What a loaded page has of the adapter.
#[derive(Clone, Copy, PartialEq)]
pub enum Adapter {
    WithWidget,
    WithoutWidget,
    Absent,
}

/// What `look()` reports from the page.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    /// None without WebMCP.
    tools: Option<u32>,
    path: String,
    is_loaded: bool,
    has_dialled: bool,
    has_widget: bool,
    text: String,
}

/// Where a control is. The widget ignores clicks until it has armed the control.
#[derive(Deserialize, PartialEq)]
struct Control {
    x: f64,
    y: f64,
    armed: bool,
}

impl Tab {
    /// The page's adapter will connect to `relay`, whichever relay the page names.
    pub async fn new(
        browser: Browser,
        adapter: AdapterFiles,
        relay: &str,
        step_timeout: Duration,
    ) -> Result<Self> {
        let Browser { devtools, events, process } = browser;
        let console = Arc::default();
        tokio::spawn(events::handle(events, devtools.clone(), adapter, Arc::clone(&console)));
        let script = adapter("check.js").context("this build lacks check.js. Run `cargo xtask adapter`")?;
        let source = format!("((checkRelay) => {{{script}}})({})", json!(relay));
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Fetch.enable", json!({"patterns": events::intercepted()})),
            // The page's policy names its own relay, not this one.
            ("Page.setBypassCSP", json!({"enabled": true})),
            ("Page.addScriptToEvaluateOnNewDocument", json!({"source": source})),
            ("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
        ] {
            devtools.send(method, params).await?;
        }
        Ok(Self { step_timeout, devtools, console, browser: process })
    }

    /// How long the page may take over one step.
    pub fn step_timeout(&self) -> Duration {
        self.step_timeout
    }

    /// Gives the browser these cookies and this localStorage. It makes no request.
    pub async fn restore(&self, state: &StorageState) -> Result<()> {
        // The browser's own errors may quote what they refuse.
        for (index, cookie) in state.cookies.iter().enumerate() {
            let set = self.send("Network.setCookies", json!({"cookies": [cookie.for_devtools()]})).await;
            ensure!(set.is_ok(), "the browser refuses cookies[{index}]");
        }
        for (index, storage) in state.origins.iter().enumerate() {
            let store = async {
                self.navigate(&storage.origin.join(BLANK_PATH)?).await?;
                self.evaluate::<Value>(&format!("store({})", json!(storage.items()))).await
            };
            ensure!(store.await.is_ok(), "the browser refuses the localStorage of origins[{index}]");
        }
        Ok(())
    }

    /// Loads the page, waits for its tools, and opens its widget.
    pub async fn open(&self, url: &Url) -> Result<Adapter> {
        self.navigate(url).await?;
        let limit = self.step_timeout;
        let page = self.poll("look()", limit, |page| page.is_loaded && page.tools > Some(0)).await;
        match page.tools {
            _ if !page.is_loaded => bail!("the page did not load within {limit:?}"),
            None => bail!("the page has no WebMCP. Add the adapter to it, or use a newer Chromium"),
            Some(0) => bail!(
                "the page, now at {}, registered no WebMCP tool within {limit:?}. \
                 If it needs a sign-in, give a fresh one with --storage-state",
                page.path
            ),
            Some(_) => {}
        }
        Ok(match self.poll("show()", OWN_WIDGET_TIMEOUT, |page| page.has_widget).await {
            Snapshot { has_widget: true, .. } => Adapter::WithWidget,
            Snapshot { has_dialled: true, .. } => Adapter::WithoutWidget,
            _ => Adapter::Absent,
        })
    }

    /// Imports the adapter from the URL `module`, and attaches it to `relay`.
    pub async fn inject(&self, module: &Url, relay: &str) -> Result<()> {
        self.evaluate::<Value>(&format!("inject({}, {})", json!(module), json!(relay))).await.map(drop)
    }

    pub async fn widget_text(&self) -> String {
        self.evaluate::<Snapshot>("look()").await.unwrap_or_default().text
    }

    pub fn console(&self) -> Console {
        self.console.lock().clone()
    }

    /// Until `work` is done, clicks the widget's button of this name whenever it is armed.
    pub async fn clicking<T>(&self, name: &str, work: impl Future<Output = T>) -> T {
        let click = async {
            loop {
                sleep(POLL_INTERVAL).await;
                // A page that is busy or has gone makes `work` fail, with a better message.
                let _ = self.try_click(name).await;
            }
        };
        tokio::select! {
            done = work => done,
            never = click => never,
        }
    }

    /// Clicks the widget's control of this name, once it is there and armed.
    pub async fn click(&self, name: &str) -> Result<()> {
        let deadline = Instant::now() + self.step_timeout;
        while !self.try_click(name).await? {
            ensure!(Instant::now() < deadline, "the widget has no {name:?} to click");
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub async fn fill(&self, label: &str, text: &str) -> Result<()> {
        self.click(label).await?;
        self.send("Input.insertText", json!({"text": text})).await.map(drop)
    }

    /// Clicks a button, and returns the JSON file that it saves.
    pub async fn download(&self, name: &str) -> Result<Vec<u8>> {
        let folder = self.browser.folder().join("downloads");
        fs::create_dir_all(&folder)?;
        self.send(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allow", "downloadPath": folder.to_string_lossy()}),
        )
        .await?;
        self.click(name).await?;
        let deadline = Instant::now() + self.step_timeout;
        loop {
            let mut files = fs::read_dir(&folder)?.flatten().filter_map(|entry| fs::read(entry.path()).ok());
            // The download is complete once it parses.
            if let Some(file) = files.find(|bytes| serde_json::from_slice::<Value>(bytes).is_ok()) {
                return Ok(file);
            }
            ensure!(Instant::now() < deadline, "{name:?} saved no file");
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Waits until the widget shows text that matches, and returns the match.
    pub async fn wait_for_text(&self, pattern: &Regex) -> Result<String> {
        let Snapshot { text, .. } =
            self.poll("look()", self.step_timeout, |page| pattern.is_match(&page.text)).await;
        let found = pattern.find(&text).map(|found| found.as_str().into());
        found.with_context(|| format!("the widget does not show {pattern}. It says: {text:.400}"))
    }

    /// As a PNG file.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let taken = self.send("Page.captureScreenshot", json!({})).await?;
        Ok(STANDARD.decode(taken["data"].as_str().unwrap_or_default())?)
    }

    /// Points at the control, and clicks it if it is armed. Returns whether it did.
    async fn try_click(&self, name: &str) -> Result<bool> {
        let locate = format!("locate({})", json!(name));
        let Some(control) = self.evaluate::<Option<Control>>(&locate).await? else { return Ok(false) };
        let mouse = |kind, button| {
            let event =
                json!({"type": kind, "x": control.x, "y": control.y, "button": button, "clickCount": 1});
            self.send("Input.dispatchMouseEvent", event)
        };
        mouse("mouseMoved", "none").await?;
        // It may have moved before the pointer came. From then on the widget holds it still.
        if !control.armed || self.evaluate::<Option<Control>>(&locate).await?.as_ref() != Some(&control) {
            return Ok(false);
        }
        mouse("mousePressed", "left").await?;
        mouse("mouseReleased", "left").await?;
        Ok(true)
    }

    async fn navigate(&self, url: &Url) -> Result<()> {
        match self.send("Page.navigate", json!({"url": url})).await?["errorText"].as_str() {
            Some(cause) => bail!("cannot load the page: {cause}"),
            None => Ok(()),
        }
    }

    /// Repeats `call` until the page's state satisfies `is_enough`. After `limit`, returns the last state.
    async fn poll(&self, call: &str, limit: Duration, is_enough: impl Fn(&Snapshot) -> bool) -> Snapshot {
        let deadline = Instant::now() + limit;
        loop {
            // It fails while the page is navigating.
            let page = self.evaluate(call).await.unwrap_or_default();
            if is_enough(&page) || Instant::now() >= deadline {
                return page;
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn evaluate<T: DeserializeOwned>(&self, call: &str) -> Result<T> {
        let params = json!({"expression": format!("tabwireCheck.{call}"), "awaitPromise": true, "returnByValue": true});
        let mut answer = self.send("Runtime.evaluate", params).await?;
        if let Some(thrown) = answer.get("exceptionDetails") {
            bail!("the check's script failed in the page: {}", describe(&thrown["exception"]));
        }
        Ok(serde_json::from_value(answer["result"]["value"].take())?)
    }

    async fn send(&self, method: &str, params: Value) -> Result<Value> {
        let answer = timeout(self.step_timeout, self.devtools.send(method, params)).await;
        answer.ok().with_context(|| format!("the page did not answer within {:?}", self.step_timeout))?
    }
}
