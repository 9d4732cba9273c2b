//! `tabwire check`: tries a page's tools through a relay and a browser of its own.

mod audit;
mod compare;
mod leaks;
mod lint;
mod map;
mod report;
mod sheet;
mod site;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result};
use clap::Args;
use tabwire_platform::settings::Settings;

use self::{
    leaks::Secrets,
    report::{Case, Report},
};
use crate::rig::{
    agent::Agent,
    browser::{self, Browser, Screen},
    relay::Relay,
    tab::Tab,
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
    /// How long the page may take to load, to link, or to publish its state
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    timeout: u64,
}

pub async fn run(Flags { page, out, chromium, timeout }: Flags, settings: Settings) -> Result<ExitCode> {
    let chromium = browser::find(chromium)?;
    let url = match &page {
        Some(page) => Some(site::locate(page).await?),
        None => None,
    };
    let unwritable = || format!("cannot write to {} (choose another folder with --out)", out.display());
    fs::create_dir_all(&out).with_context(unwritable)?;
    let relay = Relay::start(url.as_ref()).await?;
    let url = url.map_or_else(|| relay.map_page(), Ok)?;
    let browser = Browser::launch(&chromium, &url, Screen::Headless).await?;
    let tab = Tab::new(browser, &relay.page_url, std::time::Duration::from_secs(timeout)).await?;
    let mut agent = Agent::connect(&relay, &relay.token, &tab, "tabwire check", &settings).await?;

    let mut report = Report::new(site::title(page.as_deref()));
    if let Err(error) = exercise(&mut agent, &url, &mut report).await {
        report.add(Case::new("page", "The check runs to its end").failing(format!("{error:#}")));
    }
    let (audit, log) = audit::verify(&relay, agent.calls()).await;
    report.add(audit);
    let console = tab.console();
    report.add(Case::new("page", "The page's console").warning(console.complaints));

    let secrets = Secrets::new(relay.token.clone(), tab.codes().await)?;
    report.add(secrets.search(&[
        ("the tools' answers or the published state", &agent.answers()),
        ("the page's console", &console.text),
        ("the relay's output", &relay.output()),
        ("the audit log", &log),
    ]));
    report.rewrite(|text| secrets.redact(text));

    fs::write(out.join("junit.xml"), report.junit()).with_context(unwritable)?;
    fs::write(out.join("index.html"), sheet::render(&report)).with_context(unwritable)?;
    report.print(&out);
    Ok(if report.failed() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn exercise(agent: &mut Agent<'_>, url: &url::Url, report: &mut Report) -> Result<()> {
    let pairing = Case::new("page", "Pairs through the widget");
    let remark = agent.tab.open(url).await?;
    let can_publish = remark.is_none();
    agent.pair().await?;
    report.add(pairing.warning(remark));

    let listing = agent.tools().await?;
    lint::lint(&listing, report);
    if map::is_map(agent, &listing).await {
        map::walk(agent, &listing, can_publish, report).await
    } else {
        lint::call_readers(agent, &listing, report).await;
        Ok(())
    }
}
