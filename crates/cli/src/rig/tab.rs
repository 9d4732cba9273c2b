//! A page, and the operator's part at its widget. adapter/src/check is the other half.

use std::{fs, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use regex::Regex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep, timeout},
};
use url::Url;

use super::{
    browser::{Browser, DevTools},
    process::Process,
};
use crate::relay::assets::adapter_file;

const POLL: Duration = Duration::from_millis(100);
/// How long a loaded page with tools has to show a widget of its own.
const ADAPTER_GRACE: Duration = Duration::from_secs(3);
const ADAPTER_SCRIPTS: [&str; 6] =
    ["core-js.js", "index.js", "map.js", "register.js", "tabwire.js", "webmcp.js"];
const MAX_CONSOLE_BYTES: usize = 16 << 20;
const MAX_COMPLAINTS: usize = 20;

pub struct Tab {
    /// How long the page may take over one step.
    pub patience: Duration,
    devtools: DevTools,
    console: Arc<Mutex<Console>>,
    codes: Mutex<Vec<String>>,
    browser: Process,
}

#[derive(Clone, Default)]
pub struct Console {
    pub text: String,
    /// Uncaught errors, and the adapter's warnings.
    pub complaints: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Look {
    /// None without WebMCP.
    tools: Option<u32>,
    is_loaded: bool,
    has_dialled: bool,
    has_widget: bool,
    code: Option<String>,
    codes: Vec<String>,
    text: String,
}

#[derive(Deserialize, PartialEq)]
struct Place {
    x: f64,
    y: f64,
    armed: bool,
}

impl Tab {
    pub async fn new(
        Browser { devtools, events, process }: Browser,
        relay: &str,
        patience: Duration,
    ) -> Result<Self> {
        let console = Arc::default();
        tokio::spawn(listen(events, devtools.clone(), Arc::clone(&console)));
        let source = format!("((checkRelay) => {{{}}})({})", built("check.js")?, json!(relay));
        let patterns = ADAPTER_SCRIPTS
            .map(|name| json!({"urlPattern": format!("*/adapter/{name}"), "requestStage": "Response"}));
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Fetch.enable", json!({"patterns": patterns})),
            // The page's policy names its own relay, not this one.
            ("Page.setBypassCSP", json!({"enabled": true})),
            ("Page.addScriptToEvaluateOnNewDocument", json!({"source": source})),
            ("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
        ] {
            devtools.send(method, params).await?;
        }
        Ok(Self { patience, devtools, console, codes: Mutex::default(), browser: process })
    }

    /// Loads the page, and sees to it that it has tools and a widget. If it had no widget, says so.
    pub async fn open(&self, url: &Url) -> Result<Option<&'static str>> {
        let loaded = self.send("Page.navigate", json!({"url": url})).await?;
        if let Some(cause) = loaded["errorText"].as_str() {
            bail!("cannot load the page: {cause}");
        }
        let look = self.until(self.patience, |look| look.is_loaded && look.tools > Some(0)).await;
        match look.tools {
            _ if !look.is_loaded => bail!("the page did not load within {:?}", self.patience),
            None => bail!("the page has no WebMCP. Use a newer Chromium, or load a polyfill in the page"),
            Some(0) => bail!("the page registered no WebMCP tool within {:?}", self.patience),
            Some(_) => {}
        }
        let look = self.until(ADAPTER_GRACE, |look| look.has_widget).await;
        if look.has_widget {
            return Ok(None);
        }
        self.ask::<Value>(&format!("inject({})", json!(built("index.js")?))).await?;
        Ok(Some(match look.has_dialled {
            true => "the page's adapter has no widget, so the built-in one stood in, with its own policy",
            false => "the page has no adapter, so the built-in one stood in",
        }))
    }

    pub async fn pairing_code(&self) -> Result<String> {
        let Look { code, text, .. } = self.until(self.patience, |look| look.code.is_some()).await;
        let code = code.with_context(|| format!("the widget shows no pairing code. It says: {text}"))?;
        self.codes.lock().push(code.clone());
        Ok(code)
    }

    /// Every code that the widget has shown.
    pub async fn codes(&self) -> Vec<String> {
        let shown = self.ask::<Look>("look()").await.unwrap_or_default().codes;
        [shown, self.codes.lock().clone()].concat()
    }

    pub fn console(&self) -> Console {
        self.console.lock().clone()
    }

    /// Until `work` is done, clicks the widget's button of this name whenever it is armed.
    pub async fn clicking<T>(&self, name: &str, work: impl Future<Output = T>) -> T {
        let click = async {
            loop {
                sleep(POLL).await;
                // A page that is busy or has gone makes `work` fail, which says more.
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
        let deadline = Instant::now() + self.patience;
        while !self.try_click(name).await? {
            ensure!(Instant::now() < deadline, "the widget has no {name:?} to click");
            sleep(POLL).await;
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
        let deadline = Instant::now() + self.patience;
        loop {
            let mut files = fs::read_dir(&folder)?.flatten().filter_map(|entry| fs::read(entry.path()).ok());
            // It is whole once it parses.
            if let Some(file) = files.find(|bytes| serde_json::from_slice::<Value>(bytes).is_ok()) {
                return Ok(file);
            }
            ensure!(Instant::now() < deadline, "{name:?} saved no file");
            sleep(POLL).await;
        }
    }

    /// Waits until the widget shows text that matches, and returns the match.
    pub async fn shown(&self, pattern: &Regex) -> Result<String> {
        let Look { text, .. } = self.until(self.patience, |look| pattern.is_match(&look.text)).await;
        let found = pattern.find(&text).map(|found| found.as_str().into());
        found.with_context(|| format!("the widget does not show {pattern}. It says: {text:.400}"))
    }

    /// As a PNG file.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let taken = self.send("Page.captureScreenshot", json!({})).await?;
        Ok(STANDARD.decode(taken["data"].as_str().unwrap_or_default())?)
    }

    /// Points at the control, and clicks it if it is armed. Says whether it did.
    async fn try_click(&self, name: &str) -> Result<bool> {
        let locate = format!("locate({})", json!(name));
        let Some(place) = self.ask::<Option<Place>>(&locate).await? else { return Ok(false) };
        let mouse = |kind, button| {
            let event = json!({"type": kind, "x": place.x, "y": place.y, "button": button, "clickCount": 1});
            self.send("Input.dispatchMouseEvent", event)
        };
        mouse("mouseMoved", "none").await?;
        // It may have moved before the pointer came. From then on the widget holds it still.
        if !place.armed || self.ask::<Option<Place>>(&locate).await?.as_ref() != Some(&place) {
            return Ok(false);
        }
        mouse("mousePressed", "left").await?;
        mouse("mouseReleased", "left").await?;
        Ok(true)
    }

    /// The first look that is enough, or the last.
    async fn until(&self, patience: Duration, is_enough: impl Fn(&Look) -> bool) -> Look {
        let deadline = Instant::now() + patience;
        loop {
            // It fails while the page is navigating.
            let look = self.ask("look()").await.unwrap_or_default();
            if is_enough(&look) || Instant::now() >= deadline {
                return look;
            }
            sleep(POLL).await;
        }
    }

    async fn ask<T: DeserializeOwned>(&self, call: &str) -> Result<T> {
        let params = json!({"expression": format!("tabwireCheck.{call}"), "awaitPromise": true, "returnByValue": true});
        let mut answer = self.send("Runtime.evaluate", params).await?;
        if let Some(thrown) = answer.get("exceptionDetails") {
            bail!("the check's script failed in the page: {}", describe(&thrown["exception"]));
        }
        Ok(serde_json::from_value(answer["result"]["value"].take())?)
    }

    async fn send(&self, method: &str, params: Value) -> Result<Value> {
        let answer = timeout(self.patience, self.devtools.send(method, params)).await;
        answer.ok().with_context(|| format!("the page did not answer within {:?}", self.patience))?
    }
}

fn built(name: &str) -> Result<&'static str> {
    adapter_file(name).with_context(|| format!("this build lacks {name}. Run `cargo xtask adapter`"))
}

async fn listen(mut events: UnboundedReceiver<Value>, devtools: DevTools, console: Arc<Mutex<Console>>) {
    while let Some(event) = events.recv().await {
        let params = &event["params"];
        let (method, reply) = match event["method"].as_str().unwrap_or_default() {
            "Fetch.requestPaused" => supply_adapter(params),
            "Page.javascriptDialogOpening" => ("Page.handleJavaScriptDialog", json!({"accept": false})),
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => {
                console.lock().note(params);
                continue;
            }
            _ => continue,
        };
        // The page may have moved on.
        let _ = devtools.send(method, reply).await;
    }
}

/// A page may take the adapter from a local relay that is not running here.
fn supply_adapter(paused: &Value) -> (&'static str, Value) {
    let name = paused["request"]["url"].as_str().and_then(|url| url.rsplit('/').next());
    let has_failed = paused["responseStatusCode"].as_u64().is_none_or(|status| status >= 400);
    let Some(script) = name.and_then(adapter_file).filter(|_| has_failed) else {
        return ("Fetch.continueRequest", json!({"requestId": paused["requestId"]}));
    };
    let headers = [("Content-Type", "text/javascript; charset=utf-8"), ("Access-Control-Allow-Origin", "*")]
        .map(|(name, value)| json!({"name": name, "value": value}));
    let body = STANDARD.encode(script);
    (
        "Fetch.fulfillRequest",
        json!({"requestId": paused["requestId"], "responseCode": 200, "responseHeaders": headers, "body": body}),
    )
}

impl Console {
    fn note(&mut self, entry: &Value) {
        if self.text.len() < MAX_CONSOLE_BYTES {
            self.text += &entry.to_string();
        }
        let words = entry["args"].as_array().into_iter().flatten().map(describe);
        let warning = words.take(2).find(|word| word.starts_with("Tabwire: "));
        let thrown =
            entry.get("exceptionDetails").map(|it| format!("Uncaught {}", describe(&it["exception"])));
        if let Some(complaint) = thrown.or(warning.map(str::to_owned))
            && self.complaints.len() < MAX_COMPLAINTS
            && !self.complaints.contains(&complaint)
        {
            self.complaints.push(complaint);
        }
    }
}

fn describe(object: &Value) -> &str {
    object["value"].as_str().or(object["description"].as_str()).unwrap_or_default()
}
