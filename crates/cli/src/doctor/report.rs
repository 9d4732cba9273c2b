//! What the checks find, printed as they end.

use std::{
    io::{self, Write as _},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use tokio::time::timeout;

const CHECK_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_LINE_CHARS: usize = 400;

pub enum Finding {
    Passed(String),
    Skipped(String),
    /// It works, and will cause problems.
    Warning {
        what: String,
        fix: String,
    },
    Failure {
        what: String,
        fix: String,
    },
}

pub type Checked<T = Finding> = Result<T, Finding>;

pub fn failure(what: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Failure { what: what.into(), fix: fix.into() }
}

pub fn warning(what: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Warning { what: what.into(), fix: fix.into() }
}

pub trait OrFail<T> {
    /// Turns an error into a failed check, with advice on how to fix it.
    fn or_fail(self, advice: &str) -> Checked<T>;
}

impl<T, E: Into<anyhow::Error>> OrFail<T> for Result<T, E> {
    fn or_fail(self, advice: &str) -> Checked<T> {
        self.map_err(|error| {
            // Libraries often repeat their cause in their own message.
            let mut causes: Vec<_> = error.into().chain().map(ToString::to_string).collect();
            causes.dedup_by(|cause, before| before.contains(&*cause));
            failure(causes.join(": "), advice)
        })
    }
}

#[derive(Default)]
pub struct Report {
    failures: usize,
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
            let what = format!("It did not answer within {} s.", CHECK_TIMEOUT.as_secs());
            failure(what, "Check its address, and that no firewall or network policy is in the way.")
        };
        let (finding, found) = match timeout(CHECK_TIMEOUT, check).await.unwrap_or_else(|_| Err(silent())) {
            Ok((finding, found)) => (finding, Some(found)),
            Err(finding) => (finding, None),
        };
        self.add(name, finding);
        found
    }

    pub fn add(&mut self, name: &str, finding: Finding) {
        self.failures += usize::from(matches!(finding, Finding::Failure { .. }));
        self.warnings += usize::from(matches!(finding, Finding::Warning { .. }));
        let (label, what, fix) = match finding {
            Finding::Passed(what) => ("ok", what, None),
            Finding::Skipped(why) => ("skip", why, None),
            Finding::Warning { what, fix } => ("WARN", what, Some(fix)),
            Finding::Failure { what, fix } => ("FAIL", what, Some(fix)),
        };
        let fix = fix.map(|fix| format!("{:19}Fix: {}\n", "", one_line(&fix))).unwrap_or_default();
        // A closed pipe must not change the exit status.
        write!(io::stdout(), "{label:6}{name:13}{}\n{fix}", one_line(&what)).ok();
    }

    pub fn finish(self) -> ExitCode {
        let (summary, status) = match (self.failures, self.warnings) {
            (0, 0) => ("Nothing to fix.".into(), ExitCode::SUCCESS),
            (0, warnings) => (format!("No check failed. Warnings: {warnings}."), ExitCode::SUCCESS),
            (failures, _) => (format!("Failed checks: {failures}. Begin with the first."), ExitCode::FAILURE),
        };
        writeln!(io::stdout(), "\n{summary}").ok();
        status
    }
}

/// The text may quote a server, which must not control the terminal.
fn one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").chars().take(MAX_LINE_CHARS).collect()
}
