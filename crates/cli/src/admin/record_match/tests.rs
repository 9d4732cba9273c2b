use serde_json::{Value, json};

use super::*;

const PAGE: &str = "pg_000000000000";
const HOUR_MS: u64 = 3_600_000;
const NOON_MS: u64 = 12 * HOUR_MS;

/// The second record of a page, which is a session's, and the log that agrees with it.
fn pair(calls: usize) -> (Value, PageLog) {
    let logged = Record { at_ms: NOON_MS, session_record: format!("{PAGE}:2"), ..Record::default() };
    let start = Record { action: "session_started".into(), detail: "ses_1".into(), ..logged.clone() };
    let outcome = |index| Record {
        kind: Kind::Outcome.into(),
        id: format!("call_{index}"),
        user_id: "member-1".into(),
        tool: "add".into(),
        outcome: "ok".into(),
        ..logged.clone()
    };
    let call = |index| {
        json!({"callId": format!("call_{index}"), "at": "1970-01-01T12:00:00Z", "userId": "member-1",
               "tool": "add", "outcome": "ok"})
    };
    let file = json!({
        "format": FORMAT, "v": 1, "pageId": PAGE, "number": 2, "session": {"sessionId": "ses_1"},
        "calls": (0..calls).map(call).collect::<Vec<_>>(), "dropped": {"calls": 0},
    });
    (file, PageLog { records: (0..calls).map(outcome).chain([start]).collect(), gaps_ms: vec![] })
}

fn compare(file: &Value, log: &PageLog) -> Result<Findings> {
    SessionRecord::parse(&file.to_string())?.compare(log)
}

fn faults(file: &Value, log: &PageLog) -> String {
    compare(file, log).map_or_else(|error| error.to_string(), |findings| findings.faults.join("\n"))
}

fn calls(file: &mut Value) -> &mut Vec<Value> {
    file["calls"].as_array_mut().unwrap()
}

#[test]
fn a_record_trimmed_anywhere_fails() {
    let (file, log) = pair(3);
    assert_eq!(faults(&file, &log), "");
    for index in 0..3 {
        let mut file = file.clone();
        calls(&mut file).remove(index);
        assert!(faults(&file, &log).starts_with(&format!("unrecorded  call_{index} ")));
        file["dropped"]["calls"] = json!(1);
        assert!(faults(&file, &log).contains("drops none before 5000"));
    }
}

#[test]
fn each_changed_field_is_named_and_shown_as_text() {
    let fields = [
        ("userId", "user"),
        ("tool", "tool"),
        ("confirmedIn", "confirmation"),
        ("proposalId", "proposal"),
        ("outcome", "outcome"),
    ];
    for (key, word) in fields {
        let (mut file, log) = pair(2);
        file["calls"][1][key] = json!("\u{1b}[2J\u{202e}");
        let faults = faults(&file, &log);
        assert!(
            faults.starts_with("differing   call_1 ") && faults.contains(&format!("{word} is ")),
            "{faults}"
        );
        assert!(faults.is_ascii() && !faults.contains('\u{1b}'), "{faults}");
    }
}

#[test]
fn a_repeated_call_fails() {
    let (mut file, log) = pair(2);
    calls(&mut file).extend_from_within(..1);
    assert!(faults(&file, &log).starts_with("repeated    call_0 "));
}

#[test]
fn a_full_record_may_lack_as_many_calls_as_it_dropped() {
    let (mut file, log) = pair(MAX_CALLS + 2);
    calls(&mut file).truncate(MAX_CALLS);
    file["dropped"]["calls"] = json!(2);
    let findings = compare(&file, &log).unwrap();
    assert_eq!((findings.faults.len(), findings.dropped), (0, 2));
    file["dropped"]["calls"] = json!(1);
    assert!(faults(&file, &log).starts_with("unrecorded"));
}

#[test]
fn an_outcome_that_is_not_this_records_is_compared_in_part() {
    for other in [String::new(), format!("{PAGE}:3")] {
        let (mut file, mut log) = pair(2);
        (log.records[0].session_record, log.records[0].outcome) = (other, "outcome_unknown".into());
        let findings = compare(&file, &log).unwrap();
        assert_eq!((findings.faults.len(), findings.compared_in_part), (0, 1));
        file["calls"][0]["tool"] = json!("wipe");
        assert!(faults(&file, &log).starts_with("differing"));
    }
}

#[test]
fn only_a_gap_at_its_time_excuses_a_call_that_the_log_lacks() {
    let (file, mut log) = pair(2);
    log.records.remove(0);
    assert!(faults(&file, &log).starts_with("missing     call_0 "));
    log.gaps_ms = vec![NOON_MS - HOUR_MS];
    assert!(faults(&file, &log).starts_with("missing"));

    log.gaps_ms = vec![NOON_MS + 2 * HOUR_MS];
    let findings = compare(&file, &log).unwrap();
    assert_eq!((findings.faults.len(), findings.unverified.len()), (0, 1));
    // The log was still at work long after the call.
    log.records[0].at_ms += HOUR_MS;
    assert!(faults(&file, &log).starts_with("missing"));
}

#[test]
fn a_changed_number_or_session_is_refused() {
    let (file, log) = pair(2);
    let own = file["session"].clone();
    for (number, session) in
        [(3, own), (2, json!(null)), (3, json!(null)), (2, json!({"sessionId": "ses_2"}))]
    {
        let mut file = file.clone();
        (file["number"], file["session"]) = (json!(number), session);
        assert!(faults(&file, &log).contains("was changed"), "{file}");
    }
}
