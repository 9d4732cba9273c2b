//! `tabwire audit match`: compares a tab's session record with the audit log.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::Read as _,
    ops::RangeInclusive,
    path::Path,
};

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use tabwire_gateway_mcp::resources::is_page_id;
use tabwire_platform::text::trimmed;
use tabwire_proto::audit::{Kind, Record};

const FORMAT: &str = "tabwire.session-record";
const MAX_BYTES: u64 = 16 << 20;
const MAX_CALLS: usize = 5_000;
/// How far a tab's clock may be from the relay's.
const SKEW_MS: u64 = 5 * 60_000;
const LONGEST_CALL_MS: u64 = 10 * 60_000;

/// The parts of a saved record that the log can confirm.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRecord {
    pub page_id: String,
    pub number: u32,
    session: Option<Session>,
    pub calls: Vec<Call>,
    dropped: Dropped,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    session_id: String,
}

#[derive(Deserialize)]
struct Dropped {
    calls: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    call_id: String,
    #[serde(deserialize_with = "time_ms")]
    at: u64,
    user_id: String,
    tool: String,
    confirmed_in: Option<String>,
    proposal_id: Option<String>,
    outcome: String,
}

/// What the log says of one page.
#[derive(Default)]
pub struct PageLog {
    /// Oldest first.
    pub records: Vec<Record>,
    /// When the tenant's gaps were recorded.
    pub gaps_ms: Vec<u64>,
}

#[derive(Default)]
pub struct Findings {
    pub faults: Vec<String>,
    pub unverified: Vec<String>,
    /// Calls whose logged outcome is not this record's, so that only page, user and tool were compared.
    pub compared_in_part: usize,
    pub dropped: usize,
}

impl SessionRecord {
    pub fn read(file: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over 16 MiB, which no session record is");
        let text = str::from_utf8(&bytes).ok().context("it is not UTF-8 text; save it as that")?;
        Self::parse(trimmed(text))
    }

    fn parse(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "it is empty");
        ensure!(!text.starts_with('#'), "it is Markdown; save the record as JSON");
        let json: serde_json::Value = serde_json::from_str(text).context("it is not JSON")?;
        ensure!(json["format"] == FORMAT, "it is not a session record: its `format` is not {FORMAT:?}");
        ensure!(json["v"] == 1, "its `v` is not 1, the version that this Tabwire reads");
        // From the text again, so that an error has its line and a repeated field is refused.
        let saved: Self = serde_json::from_str(text).context("it is not a complete session record")?;
        ensure!(is_page_id(&saved.page_id), "its `pageId` is not a page's id");
        ensure!(saved.number > 0, "its `number` must be 1 or more");
        Ok(saved)
    }

    /// Fails if the file is not the record that it claims to be.
    pub fn compare(&self, log: &PageLog) -> Result<Findings> {
        let name = format!("{}:{}", self.page_id, self.number);
        self.check_number(&name, log)?;
        let outcomes = log.records.iter().filter(|record| record.kind() == Kind::Outcome);
        let by_id = |kind| -> HashMap<_, _> {
            let records = log.records.iter().filter(|record| record.kind() == kind);
            records.map(|record| (record.id.as_str(), record)).collect()
        };
        let ended = by_id(Kind::Outcome);
        let intended = by_id(Kind::Intent);
        let gaps = log.gap_spans();

        let mut findings = Findings::default();
        let mut seen = HashSet::new();
        for call in &self.calls {
            let id = call.call_id.as_str();
            let described = describe(id, &call.user_id, &call.tool);
            if !seen.insert(id) {
                findings.faults.push(format!("repeated    {described}: the file has it more than once"));
                continue;
            }
            let outcome = ended.get(id);
            let is_own = outcome.is_some_and(|outcome| outcome.session_record == name);
            let logged = outcome.or(intended.get(id));
            let differences = logged.map(|logged| call.differences(logged, is_own)).unwrap_or_default();
            if !differences.is_empty() {
                findings.faults.push(format!("differing   {described}: {}", differences.join("; ")));
            } else if outcome.is_some() {
                findings.compared_in_part += usize::from(!is_own);
            } else if gaps.iter().any(|span| span.contains(&logged.map_or(call.at, |intent| intent.at_ms))) {
                findings.unverified.push(format!("unverified  {described}: the log has a gap there"));
            } else {
                findings
                    .faults
                    .push(format!("missing     {described}: the log has no outcome for it on this page"));
            }
        }

        let unrecorded: Vec<_> = outcomes
            .filter(|outcome| outcome.session_record == name && !seen.contains(&*outcome.id))
            .collect();
        if self.dropped.calls > 0 && self.calls.len() != MAX_CALLS {
            findings.faults.push(format!(
                "The file says that it dropped {} calls, but it has {}, and a record drops none before {MAX_CALLS}.",
                self.dropped.calls,
                self.calls.len()
            ));
        } else {
            findings.dropped = self.dropped.calls;
        }
        if unrecorded.len() > findings.dropped {
            findings.faults.extend(unrecorded.iter().map(|Record { id, user_id, tool, .. }| {
                format!("unrecorded  {}: the log has it, and the file does not", describe(id, user_id, tool))
            }));
        }
        Ok(findings)
    }

    /// Under another number a record would be compared with too little.
    fn check_number(&self, name: &str, log: &PageLog) -> Result<()> {
        let number = self.number;
        let claimed = self.session.as_ref().map(|session| session.session_id.as_str());
        let starts = log.records.iter().filter(|record| record.action == "session_started");
        let mut has_started = false;
        for Record { session_record, detail, .. } in starts {
            let is_numbered = session_record == name;
            let is_claimed = claimed == Some(detail);
            ensure!(
                is_numbered == is_claimed,
                "the file's `number` or `session` was changed: the log has the session {} as the record {}",
                detail.escape_debug(),
                session_record.escape_debug()
            );
            has_started |= is_claimed;
        }
        if has_started {
            return Ok(());
        }
        // A crash can lose a start.
        if log.gaps_ms.is_empty()
            && let Some(session) = claimed
        {
            bail!("the log has no session {session:?} on this page");
        }
        let ids: HashSet<_> = self.calls.iter().map(|call| call.call_id.as_str()).collect();
        let mut named = log.records.iter().filter(|record| !record.session_record.is_empty());
        let other = named.clone().find(|record| ids.contains(&*record.id));
        if let Some(other) = other
            && !named.any(|record| record.session_record == name && ids.contains(&*record.id))
        {
            bail!(
                "the file's `number` was changed: it says {number}, and the log has its calls in the record {}",
                other.session_record.escape_debug()
            );
        }
        Ok(())
    }
}

impl Call {
    fn differences(&self, logged: &Record, is_own: bool) -> Vec<String> {
        let fields = [
            ("user", &*self.user_id, &logged.user_id),
            ("tool", &self.tool, &logged.tool),
            ("confirmation", self.confirmed_in.as_deref().unwrap_or_default(), &logged.confirmed_in),
            ("proposal", self.proposal_id.as_deref().unwrap_or_default(), &logged.proposal),
            ("outcome", &self.outcome, &logged.outcome),
        ];
        let compared = fields.into_iter().take(if is_own { usize::MAX } else { 2 });
        compared
            // The log leaves out a tool's name that could be a secret.
            .filter(|(field, saved, logged)| saved != logged && !(*field == "tool" && logged.is_empty()))
            // A record from the 0.1.0 adapter has one name for a no and for no answer.
            .filter(|&(field, saved, logged)| {
                (field, saved, &**logged) != ("outcome", "denied_by_operator", "not_answered")
            })
            .map(|(field, saved, logged)| {
                format!("{field} is {saved:?} in the file and {logged:?} in the log")
            })
            .collect()
    }
}

impl PageLog {
    /// When a call may have begun whose outcome was lost: from the page's last record before a gap, to the gap.
    fn gap_spans(&self) -> Vec<RangeInclusive<u64>> {
        let times = || self.records.iter().map(|record| record.at_ms);
        let span = |&gap_ms: &u64| {
            let last_ms = times().filter(|&at_ms| at_ms < gap_ms).max().unwrap_or(gap_ms);
            last_ms.saturating_sub(LONGEST_CALL_MS + SKEW_MS)..=gap_ms + SKEW_MS
        };
        self.gaps_ms.iter().map(span).collect()
    }
}

/// Control characters are escaped, so that they cannot control the terminal.
fn describe(id: &str, user: &str, tool: &str) -> String {
    let [id, user, tool] = [id, user, tool].map(|text| format!("{text:.200}").escape_debug().to_string());
    format!("{id} ({tool} by {user})")
}

fn time_ms<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let text = String::deserialize(deserializer)?;
    let time = text.parse::<Timestamp>().ok().and_then(|time| time.as_millisecond().try_into().ok());
    time.ok_or_else(|| serde::de::Error::custom("a call's `at` is not a time like 2026-01-31T14:00:00.000Z"))
}

#[cfg(test)]
mod tests;
