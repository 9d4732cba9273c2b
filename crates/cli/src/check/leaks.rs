//! Looks for secrets where none should be, and keeps them out of the reports.

use anyhow::Result;
use regex::Regex;

use super::report::Case;

pub const REDACTED: &str = "[secret]";

pub struct Secrets(Vec<(&'static str, Regex)>);

impl Secrets {
    pub fn new(token: &str, codes: &[String], page_tokens: &[String]) -> Result<Self> {
        // The relay takes a code in either case, and without its dash.
        let code = |code: &String| code.split('-').map(regex::escape).collect::<Vec<_>>().join("[- ]?");
        let codes = codes.iter().map(|shown| ("a pairing code", format!("(?i){}", code(shown))));
        let page_tokens = page_tokens.iter().map(|token| ("a page token", regex::escape(token)));
        let others = [
            ("the relay's token", regex::escape(token)),
            ("an agent token", "twa_[0-9a-f]{32}".into()),
            ("an invite link", "/i#[0-9a-f]{32}".into()),
        ];
        let compiled =
            codes.chain(page_tokens).chain(others).map(|(kind, pattern)| Ok((kind, Regex::new(&pattern)?)));
        compiled.collect::<Result<_>>().map(Self)
    }

    /// Each output has a name and a text.
    pub fn search(&self, outputs: &[(&str, &str)]) -> Case {
        let mut case = Case::new("relay", "No token or code leaked");
        for (name, text) in outputs {
            let found = self.0.iter().filter(|(_, secret)| secret.is_match(text));
            case.failures.extend(found.map(|(kind, _)| format!("{kind} leaked into {name}")));
        }
        case.failures.dedup();
        case
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (_, secret)| secret.replace_all(&text, REDACTED).into())
    }
}
