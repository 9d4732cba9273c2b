//! What the check found, for a terminal and as JUnit XML.

use std::{
    io::{self, Write as _},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use maud::html;
use serde_json::Value;

const MAX_TEXT_CHARS: usize = 1_000;

pub struct Report {
    pub page: String,
    pub cases: Vec<Case>,
    /// How many stops were walked, in what time.
    pub pace: Option<(u32, Duration)>,
}

pub struct Case {
    pub group: &'static str,
    pub name: String,
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
    /// As a data URL.
    pub capture: Option<String>,
    started: Instant,
    took: Duration,
}

impl Case {
    pub fn new(group: &'static str, name: impl Into<String>) -> Self {
        Self {
            group,
            name: name.into(),
            failures: vec![],
            warnings: vec![],
            capture: None,
            started: Instant::now(),
            took: Duration::ZERO,
        }
    }

    pub fn add_title(&mut self, title: &Value) {
        self.name.extend(title.as_str().map(|title| format!(": {title}")));
    }

    pub fn failing(mut self, failure: String) -> Self {
        self.failures.push(failure);
        self
    }

    pub fn with_outcome(mut self, outcome: Result<()>) -> Self {
        self.failures.extend(outcome.err().map(|error| format!("{error:#}")));
        self
    }

    pub fn warning(mut self, warnings: impl IntoIterator<Item: Into<String>>) -> Self {
        self.warnings.extend(warnings.into_iter().map(Into::into));
        self
    }

    pub fn verdict(&self) -> &'static str {
        match (self.failures.is_empty(), self.warnings.is_empty()) {
            (false, _) => "FAIL",
            (true, false) => "warn",
            (true, true) => "ok",
        }
    }
}

impl Report {
    pub fn new(page: String) -> Self {
        Self { page, cases: vec![], pace: None }
    }

    pub fn add(&mut self, case: Case) {
        self.cases.push(Case { took: case.started.elapsed(), ..case });
    }

    pub fn failed(&self) -> usize {
        self.cases.iter().filter(|case| !case.failures.is_empty()).count()
    }

    /// Passes every text through `redact`, and then makes it one short line that is safe in a terminal and in XML.
    pub fn rewrite(&mut self, redact: impl Fn(&str) -> String) {
        let texts = self.cases.iter_mut().flat_map(|Case { name, failures, warnings, .. }| {
            [name].into_iter().chain(failures).chain(warnings)
        });
        texts.chain([&mut self.page]).for_each(|text| *text = one_line(&redact(text)));
    }

    pub fn summary(&self) -> String {
        let all = self.cases.len();
        let failed = self.failed();
        let verdict = if failed == 0 {
            format!("All {all} checks passed.")
        } else {
            format!("{failed} of {all} checks failed.")
        };
        let pace = self.pace.map(|(stops, took)| {
            let seconds = took.as_secs_f64();
            format!(
                " Walked {stops} stops in {seconds:.1} s: {:.0} stops a minute.",
                f64::from(stops) * 60. / seconds
            )
        });
        verdict + &pace.unwrap_or_default()
    }

    pub fn print(&self, folder: &Path) {
        let mut text = format!("Checked {}\n\n", self.page);
        for case in &self.cases {
            text += &format!("{:4}  {}\n", case.verdict(), case.name);
            text.extend(case.failures.iter().chain(&case.warnings).map(|line| format!("        - {line}\n")));
        }
        // A closed pipe must not change the exit status.
        let _ = writeln!(
            io::stdout(),
            "{text}\n{}\nWrote {} and {}",
            self.summary(),
            folder.join("index.html").display(),
            folder.join("junit.xml").display()
        );
    }

    pub fn junit(&self) -> String {
        let seconds = |took: Duration| format!("{:.3}", took.as_secs_f64());
        let took = self.cases.iter().map(|case| case.took).sum();
        let suites = html! {
            testsuites {
                testsuite name={ "tabwire check: " (self.page) } tests=(self.cases.len()) failures=(self.failed()) errors="0" time=(seconds(took)) {
                    @for case in &self.cases {
                        "\n"
                        testcase classname=(case.group) name=(case.name) time=(seconds(case.took)) {
                            @if let Some(first) = case.failures.first() {
                                failure message=(first) { (case.failures.join("\n")) }
                            }
                            @if !case.warnings.is_empty() { system-out { (case.warnings.join("\n")) } }
                        }
                    }
                }
            }
        };
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", suites.into_string())
    }
}

fn one_line(text: &str) -> String {
    let show = |character: char| match character {
        '\n' | '\r' | '\t' => " ".into(),
        '\0'..='\x1f'
        | '\x7f'..='\u{9f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{fffe}'
        | '\u{ffff}' => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    let cut = text.chars().nth(MAX_TEXT_CHARS).map(|_| "…".to_owned());
    text.chars().take(MAX_TEXT_CHARS).map(show).chain(cut).collect()
}
