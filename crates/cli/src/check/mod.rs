//! `tabwire check`: tries a page's tools through a relay and a browser of its own.

mod audit;
mod compare;
mod html;
mod leaks;
mod lint;
mod map;
mod report;
mod target;

use std::{fs, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context as _, Result};
use clap::Args;
use tabwire_browser_harness::{Browser, Screen, Tab, find_chromium};
use tabwire_platform::settings::Settings;

use self::{
    leaks::Secrets,
    report::{Case, Report},
};
use crate::{
    harness::{PageClient, TempRelay},
    relay::assets::adapter_file,
};

#[derive(Args)]
pub struct Flags {
    /// The page's URL, a folder of static files, or an HTML file [default: the built-in map page]
    page: Option<String>,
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

pub async fn run(Flags { page, out, chromium, timeout }: Flags, settings: Settings) -> Result<ExitCode> {
    let chromium = find_chromium(chromium)?;
    let url = match &page {
        Some(page) => Some(target::locate(page).await?),
        None => None,
    };
    let unwritable = || format!("cannot write to {} (choose another folder with --out)", out.display());
    fs::create_dir_all(&out).with_context(unwritable)?;
    let relay = TempRelay::start(url.as_ref()).await?;
    let url = url.map_or_else(|| relay.map_page(), Ok)?;
    let browser = Browser::launch(&chromium, &url, Screen::Headless).await?;
    let tab = Tab::new(browser, adapter_file, &relay.page_url, Duration::from_secs(timeout)).await?;
    let mut client = PageClient::connect(&relay, &relay.token, &tab, "tabwire check", &settings).await?;

    let mut report = Report::new(target::title(page.as_deref()));
    if let Err(error) = exercise(&mut client, &url, &mut report).await {
        report.add(Case::new("page", "The check runs to its end").failing(format!("{error:#}")));
    }
    let (audit, log) = audit::verify(&relay, client.calls()).await;
    report.add(audit);
    let console = tab.console();
    report.add(Case::new("page", "The page's console").warning(console.problems));

    let secrets = Secrets::new(relay.token.clone(), tab.codes().await)?;
    report.add(secrets.search(&[
        ("the tools' answers or the published state", &client.answers()),
        ("the page's console", &console.text),
        ("the relay's output", &relay.output()),
        ("the audit log", &log),
    ]));
    report.rewrite(|text| secrets.redact(text));

    fs::write(out.join("junit.xml"), report.junit()).with_context(unwritable)?;
    fs::write(out.join("index.html"), html::render(&report)).with_context(unwritable)?;
    report.print(&out);
    Ok(if report.failed() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn exercise(client: &mut PageClient<'_>, url: &url::Url, report: &mut Report) -> Result<()> {
    let pairing = Case::new("page", "Pairs through the widget");
    let warning = client.tab.open(url).await?;
    let can_publish = warning.is_none();
    client.pair().await?;
    report.add(pairing.warning(warning));

    let listing = client.tools().await?;
    lint::lint(&listing, report);
    if map::is_map(client, &listing).await {
        map::walk(client, &listing, can_publish, report).await
    } else {
        lint::call_readers(client, &listing, report).await;
        Ok(())
    }
}
