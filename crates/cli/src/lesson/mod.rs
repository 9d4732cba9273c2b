//! `tabwire lesson`: simulates a class on the map page, with real clicks and real clients, for a newcomer to watch.

mod guest;

use std::{env, fs, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, ensure};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use clap::Args;
use futures::future::try_join_all;
use regex::Regex;
use serde_json::{Value, json};
use tabwire_browser_harness::{Browser, Screen, Tab, find_chromium};
use tabwire_platform::settings::Settings;
use tokio::time::sleep;

use crate::{
    harness::{Links, PageClient, TempRelay},
    relay::assets::adapter_file,
    terminal::print_line,
};

const STEP_TIMEOUT: Duration = Duration::from_secs(60);
/// How long each step stays on the screen.
const STEP_PAUSE: Duration = Duration::from_secs(4);

#[derive(Args)]
pub struct Flags {
    /// How many guests join
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u8).range(3..=40))]
    guests: u8,
    /// Open no window, and do not pause [default: only without a display]
    #[arg(long)]
    headless: bool,
    /// Where to save the screenshots, the capture and the record
    #[arg(long, value_name = "FOLDER", default_value = "tabwire-lesson")]
    out: PathBuf,
    /// The browser [default: $CHROMIUM, or Chromium or Chrome on PATH]
    #[arg(long, value_name = "FILE")]
    chromium: Option<PathBuf>,
}

struct Lesson<'a> {
    relay: &'a TempRelay,
    tab: &'a Tab,
    settings: Settings,
    teacher: PageClient<'a>,
    screen: Screen,
    out: PathBuf,
}

pub async fn run(Flags { guests, headless, out, chromium }: Flags, settings: Settings) -> Result<()> {
    let chromium = find_chromium(chromium)?;
    fs::create_dir_all(&out)
        .with_context(|| format!("cannot write to {} (choose another folder with --out)", out.display()))?;
    let screen = if has_display() && !headless { Screen::Window } else { Screen::Headless };
    let relay = TempRelay::start(None).await?;
    let url = relay.url("/map/")?;
    let browser = Browser::launch(&chromium, &url, screen).await.map_err(|error| match screen {
        Screen::Window => error.context("cannot open a window (--headless needs none)"),
        Screen::Headless => error,
    })?;
    let links = Links::start(&relay.page_url).await?;
    let tab = Tab::new(browser, adapter_file, &links.url, STEP_TIMEOUT).await?;
    tab.open(&url).await?;
    let teacher = PageClient::connect(&relay, &relay.token, &tab, "tabwire lesson", &settings).await?;

    let mut lesson = Lesson { relay: &relay, tab: &tab, settings, teacher, screen, out };
    lesson.narrate("A relay is running on this machine, and the teacher has opened its map page.").await?;
    lesson.teacher.pair(&links).await?;
    lesson
        .narrate("The teacher pairs their own MCP client with the widget's code, and lets it drive.")
        .await?;
    let walkthrough = lesson.teacher.json("list_walkthroughs", json!({})).await?["walkthroughs"][0].take();
    let link = lesson.start_session(walkthrough["title"].as_str().unwrap_or_default()).await?;
    let guests = lesson.admit(&link, guests).await?;
    lesson.walk(&walkthrough, &guests).await?;
    lesson.capture(&guests[0]).await?;
    lesson.answer_proposals(&guests).await?;
    lesson.end_session(&guests).await?;
    lesson.match_record(&guests).await?;
    print_line(format!("\nThe screenshots, the capture and the record are in {}", lesson.out.display()))
}

fn has_display() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") || cfg!(target_os = "macos") && !is_set("SSH_CONNECTION")
}

impl<'a> Lesson<'a> {
    /// Returns the link that the QR holds.
    async fn start_session(&self, label: &str) -> Result<String> {
        for name in ["Share", "New session"] {
            self.tab.click(name).await?;
        }
        self.tab.fill("Label", label).await?;
        for name in ["Start session", "Show QR"] {
            self.tab.click(name).await?;
        }
        self.narrate("They start a one-hour session, and project its QR.").await?;
        self.tab.wait_for_text(&Regex::new(r"http\S+/i#\w+")?).await
    }

    async fn admit(&self, link: &str, count: u8) -> Result<Vec<PageClient<'a>>> {
        let join = async |number| {
            let token = guest::join(link, &self.teacher.page, &format!("Guest {number}")).await?;
            let mut guest =
                PageClient::connect(self.relay, &token, self.tab, "tabwire lesson", &self.settings).await?;
            guest.page.clone_from(&self.teacher.page);
            anyhow::Ok(guest)
        };
        let guests = try_join_all((1..=count).map(join)).await?;
        self.tab.wait_for_text(&Regex::new(&format!(r"\b{count} joined"))?).await?;
        self.screenshot("1-qr.png").await?;
        self.narrate(&format!("{count} guests open the link, give a name, and connect a client each."))
            .await?;
        for name in ["Close QR", "Collapse"] {
            self.tab.click(name).await?;
        }
        Ok(guests)
    }

    async fn walk(&self, walkthrough: &Value, guests: &[PageClient<'_>]) -> Result<()> {
        print_line("The teacher's client walks the stops. The guests' clients wait on the page's state:")?;
        for index in 0..walkthrough["stopCount"].as_u64().unwrap_or_default() {
            let which = json!({"walkthroughId": walkthrough["id"], "index": index});
            let stop = self.teacher.json("get_stop", which.clone()).await?;
            let is_there =
                |state: &Value| state["walkthrough"] == json!({"id": walkthrough["id"], "stopIndex": index});
            let following = try_join_all(guests.iter().map(|guest| guest.state(STEP_TIMEOUT, is_there)));
            let (states, _) = tokio::try_join!(following, self.teacher.call("go_to_stop", which))?;
            ensure!(states.iter().all(is_there), "not every guest saw the stop {index}");
            if index == 1 {
                self.screenshot("2-stop.png").await?;
            }
            let title = stop["title"].as_str().unwrap_or_default();
            self.narrate(&format!("  {}. {title:32} {} followed", index + 1, states.len())).await?;
        }
        Ok(())
    }

    async fn capture(&self, guest: &PageClient<'_>) -> Result<()> {
        let image = guest.call("capture_view", json!({"maxWidthPx": 800, "format": "jpeg"})).await?.image;
        let data =
            image.as_ref().and_then(|url| url.split_once(',')).context("capture_view gave no image")?.1;
        self.save("capture.jpg", &STANDARD.decode(data)?)?;
        self.narrate("Guest 1 asks what the map shows, and gets an image.").await
    }

    async fn answer_proposals(&self, guests: &[PageClient<'_>]) -> Result<()> {
        let proposals = [
            ("set_layer", json!({"id": "night", "visible": false})),
            ("go_to_stop", json!({"index": 0})),
            ("set_clock", json!({"playing": true})),
        ];
        let mut ids = Vec::new();
        for (guest, (tool, arguments)) in guests.iter().zip(proposals) {
            let answer = guest.call(tool, arguments).await?;
            ids.push(answer.structured["proposal"].clone());
        }
        self.tab.click("Open Tabwire").await?;
        self.tab.wait_for_text(&Regex::new("1 of 3")?).await?;
        self.screenshot("3-proposals.png").await?;
        self.narrate("Guests cannot change the map, so three of them propose changes:").await?;

        let expect = async |guest: usize, pattern: &str| {
            let request = json!({"proposal": ids[guest], "waitMs": 40_000});
            let text = guests[guest].relay_tool("get_proposal", request).await?.text;
            ensure!(Regex::new(pattern)?.is_match(&text), "a proposal ended as {text}");
            Ok(())
        };
        self.tab.click("Accept and run").await?;
        expect(0, "^accepted: .* outcome: ok").await?;
        self.narrate("  Guest 1 wants the night lifted. The teacher accepts, and it runs.").await?;
        self.tab.wait_for_text(&Regex::new("1 of 2")?).await?;
        self.tab.fill("Reason for dismissing", "No time today").await?;
        self.tab.click("Dismiss").await?;
        expect(1, "(?s)^dismissed: .*No time today").await?;
        self.narrate("  Guest 2 wants to start again. The teacher dismisses it, with a reason.").await?;
        guests[2].relay_tool("withdraw_proposal", json!({"proposal": ids[2]})).await?;
        expect(2, "^withdrawn: ").await?;
        self.narrate("  Guest 3 wants the clock to run, but withdraws that.").await
    }

    async fn end_session(&self, guests: &[PageClient<'_>]) -> Result<()> {
        // The widget asks first, with a button of the same name.
        for _ in 0..2 {
            self.tab.click("End session").await?;
        }
        self.tab.wait_for_text(&Regex::new("The session has ended")?).await?;
        for guest in guests {
            let refusal = guest.relay_tool("get_page_state", json!({})).await.err();
            let is_out = refusal.is_some_and(|refusal| refusal.to_string().starts_with("not_attached"));
            ensure!(is_out, "a guest is still in after the session's end");
        }
        self.screenshot("4-ended.png").await?;
        self.narrate(&format!("The teacher ends the session, and all {} guests are out.", guests.len())).await
    }

    async fn match_record(&self, guests: &[PageClient<'_>]) -> Result<()> {
        self.save("record.json", &self.tab.download("Save JSON").await?)?;
        let file = std::path::absolute(self.out.join("record.json"))?;
        // Two of the proposals never ran.
        self.relay
            .audit_log(guests.iter().chain([&self.teacher]).map(PageClient::calls).sum::<usize>() - 2)
            .await?;
        let verdict = self.relay.run_command(&["audit", "match", &file.to_string_lossy()]).await?;
        self.narrate(&format!(
            "They save its record, and run `tabwire audit match` on it:\n  {}",
            verdict.trim()
        ))
        .await
    }

    async fn narrate(&self, line: &str) -> Result<()> {
        print_line(line)?;
        if self.screen == Screen::Window {
            sleep(STEP_PAUSE).await;
        }
        Ok(())
    }

    async fn screenshot(&self, name: &str) -> Result<()> {
        self.save(name, &self.tab.screenshot().await?)
    }

    fn save(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.out.join(name);
        fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))
    }
}
