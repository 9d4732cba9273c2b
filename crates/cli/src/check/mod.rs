//! `tabwire check`: tries a page's tools through a relay and a browser of its own.

mod audit;
mod compare;
mod html;
mod leaks;
mod lint;
mod map;
mod report;
mod stored_values;
mod target;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, Result};
use clap::Args;
use tabwire_browser_harness::{Adapter, Browser, Screen, StorageState, Tab, find_chromium};
use tabwire_platform::{settings::Settings, text::without_bom};
use url::Url;

use self::{
    leaks::Secrets,
    report::{Case, Report},
    stored_values::StoredValues,
};
use crate::{
    harness::{Links, PageClient, TempRelay},
    relay::assets::adapter_file,
};

#[derive(Args)]
pub struct Flags {
    /// The page's URL, a folder of static files, or an HTML file [default: the built-in map page]
    page: Option<String>,
    /// Sign in first, with the cookies and localStorage of a Playwright storage state
    #[arg(long, value_name = "FILE")]
    storage_state: Option<PathBuf>,
    /// Where to write junit.xml and index.html
    #[arg(long, value_name = "FOLDER", default_value = "tabwire-check")]
    out: PathBuf,
    /// The browser [default: $CHROMIUM, or Chromium or Chrome on PATH]
    #[arg(long, value_name = "FILE")]
    chromium: Option<PathBuf>,
    /// How long the page may take to load, to connect, or to publish its state
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    timeout: u64,
}

/// The ways into the relay. Each adapter has its own, so that their pairing codes are told apart.
struct Adapters {
    own: Links,
    /// For a page with no widget.
    built_in: Links,
}

pub async fn run(flags: Flags, settings: Settings) -> Result<ExitCode> {
    let Flags { page, storage_state, out, chromium, timeout } = flags;
    let sign_in = storage_state.as_deref().map(read_storage_state).transpose()?;
    let chromium = find_chromium(chromium)?;
    let url = match &page {
        Some(page) => Some(target::locate(page).await?),
        None => None,
    };
    let unwritable = || format!("cannot write to {} (choose another folder with --out)", out.display());
    fs::create_dir_all(&out).with_context(unwritable)?;
    let relay = TempRelay::start(url.as_ref()).await?;
    let url = url.map_or_else(|| relay.url("/map/"), Ok)?;
    let adapters = Adapters {
        own: Links::start(&relay.page_url).await?,
        built_in: Links::start(&relay.page_url).await?,
    };
    let browser = Browser::launch(&chromium, &url, Screen::Headless).await?;
    let tab = Tab::new(browser, adapter_file, &adapters.own.url, Duration::from_secs(timeout)).await?;
    let mut client = PageClient::connect(&relay, &relay.token, &tab, "tabwire check", &settings).await?;

    let mut report = Report::new(target::title(page.as_deref()));
    if let Some(state) = &sign_in {
        let case = Case::new("page", "Takes the storage state").warning(state.doubts(&url));
        tab.restore(state).await.context("cannot use the storage state")?;
        report.add(case);
    }
    if let Err(error) = exercise(&mut client, &relay, &adapters, &url, &mut report).await {
        report.add(Case::new("page", "The check runs to its end").failing(format!("{error:#}")));
    }
    let (audit, log) = audit::verify(&relay, client.calls()).await;
    report.add(audit);
    let console = tab.console();
    report.add(Case::new("page", "The page's console").warning(console.problems));

    let codes = [adapters.own.codes(), adapters.built_in.codes()].concat();
    let secrets = Secrets::new(&relay.token, &codes, &adapters.own.page_tokens())?;
    report.add(secrets.search(&[
        ("the tools' answers or the published state", &client.answers()),
        ("the page's console", &console.text),
        ("the relay's output", &relay.output()),
        ("the audit log", &log),
    ]));
    let stored = StoredValues::of(&sign_in.unwrap_or_default());
    report.rewrite(|text| stored.redact(&secrets.redact(text)));

    fs::write(out.join("junit.xml"), report.junit()).with_context(unwritable)?;
    fs::write(out.join("index.html"), html::render(&report)).with_context(unwritable)?;
    report.print(&out);
    Ok(if report.failed() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read_storage_state(file: &Path) -> Result<StorageState> {
    let read = || StorageState::parse(without_bom(&fs::read_to_string(file)?));
    read().with_context(|| format!("cannot read the storage state {}", file.display()))
}

async fn exercise(
    client: &mut PageClient<'_>,
    relay: &TempRelay,
    adapters: &Adapters,
    url: &Url,
    report: &mut Report,
) -> Result<()> {
    let pairing = Case::new("page", "Pairs through the widget");
    let warning = match client.tab.open(url).await? {
        Adapter::WithWidget => None,
        Adapter::WithoutWidget => {
            Some("the page's adapter has no widget, so the built-in one stood in, with its own policy")
        }
        Adapter::Absent => Some("the page has no adapter, so the built-in one stood in"),
    };
    let uses_own_adapter = warning.is_none();
    if uses_own_adapter {
        client.pair(&adapters.own).await?;
    } else {
        client.tab.inject(&relay.url("/adapter/index.js")?, &adapters.built_in.url).await?;
        client.pair(&adapters.built_in).await?;
    }
    report.add(pairing.warning(warning));

    let listing = client.tools().await?;
    lint::lint(&listing, report);
    if map::is_map(client, &listing).await {
        map::walk(client, &listing, uses_own_adapter, report).await
    } else {
        lint::call_readers(client, &listing, report).await;
        Ok(())
    }
}
