//! What the checks find, printed as they end.

use std::{
    io::{self, Write as _},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(15);
const MAX_LINE_CHARS: usize = 400;

pub enum Finding {
    Fine(String),
    Skipped(String),
    /// It works, and will cause trouble.
    Warning {
        what: String,
        mend: String,
    },
    Fault {
        what: String,
        mend: String,
    },
}

pub type Checked<T = Finding> = Result<T, Finding>;

pub fn fault(what: impl Into<String>, mend: impl Into<String>) -> Finding {
    Finding::Fault { what: what.into(), mend: mend.into() }
}

pub fn warning(what: impl Into<String>, mend: impl Into<String>) -> Finding {
    Finding::Warning { what: what.into(), mend: mend.into() }
}

pub trait Mend<T> {
    /// Makes an error a fault, with what to do about it.
    fn mend(self, advice: &str) -> Checked<T>;
}

impl<T, E: Into<anyhow::Error>> Mend<T> for Result<T, E> {
    fn mend(self, advice: &str) -> Checked<T> {
        self.map_err(|error| {
            // Libraries often repeat their cause in their own message.
            let mut causes: Vec<_> = error.into().chain().map(ToString::to_string).collect();
            causes.dedup_by(|cause, before| before.contains(&*cause));
            fault(causes.join(": "), advice)
        })
    }
}

#[derive(Default)]
pub struct Report {
    faults: usize,
    warnings: usize,
}

impl Report {
    pub async fn check(&mut self, name: &str, check: impl Future<Output = Checked>) {
        self.check_for(name, async { Ok((check.await?, ())) }).await;
    }

    /// For a check that finds something which later ones need.
    pub async fn check_for<T>(
        &mut self,
        name: &str,
        check: impl Future<Output = Checked<(Finding, T)>>,
    ) -> Option<T> {
        let silent = || {
            let what = format!("It did not answer within {} s.", PATIENCE.as_secs());
            fault(what, "Check its address, and that no firewall or network policy is in the way.")
        };
        let (finding, found) = match timeout(PATIENCE, check).await.unwrap_or_else(|_| Err(silent())) {
            Ok((finding, found)) => (finding, Some(found)),
            Err(finding) => (finding, None),
        };
        self.add(name, finding);
        found
    }

    pub fn add(&mut self, name: &str, finding: Finding) {
        self.faults += usize::from(matches!(finding, Finding::Fault { .. }));
        self.warnings += usize::from(matches!(finding, Finding::Warning { .. }));
        let (mark, what, mend) = match finding {
            Finding::Fine(what) => ("ok", what, None),
            Finding::Skipped(why) => ("skip", why, None),
            Finding::Warning { what, mend } => ("WARN", what, Some(mend)),
            Finding::Fault { what, mend } => ("FAIL", what, Some(mend)),
        };
        let mend = mend.map(|mend| format!("{:19}Mend: {}\n", "", one_line(&mend))).unwrap_or_default();
        // With no reader left, the exit status still tells.
        write!(io::stdout(), "{mark:6}{name:13}{}\n{mend}", one_line(&what)).ok();
    }

    pub fn finish(self) -> ExitCode {
        let (summary, status) = match (self.faults, self.warnings) {
            (0, 0) => ("Nothing to mend.".into(), ExitCode::SUCCESS),
            (0, warnings) => (format!("No check failed. Warnings: {warnings}."), ExitCode::SUCCESS),
            (faults, _) => (format!("Failed checks: {faults}. Begin with the first."), ExitCode::FAILURE),
        };
        writeln!(io::stdout(), "\n{summary}").ok();
        status
    }
}

/// The text may quote a server, which must not steer the terminal.
fn one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").chars().take(MAX_LINE_CHARS).collect()
}
