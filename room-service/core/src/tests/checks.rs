use tabwire_proto::{
    link::{Reason, Refusal, Role, answer::Outcome},
    room::CallRequest,
};

use super::fixture::{Fixture, request};
use crate::Room;

/// Its tab checks arguments, and `bob` observes.
fn checking() -> Fixture {
    let mut room = Fixture::new();
    room.seat("bob", Role::Observer);
    room.policy.check_arguments = true;
    room.link();
    room
}

fn refusal_with_text(reason: Reason) -> Outcome {
    Outcome::Refusal(Refusal {
        field: "a\n".into(),
        problem: "x".repeat(900),
        retry_after_ms: 7,
        ..reason.into()
    })
}

#[test]
fn nobody_is_asked_about_a_call_until_the_tab_has_checked_it() {
    let mut room = checking();
    room.call("proposal", "bob", "write");
    room.submit(CallRequest { can_confirm: true, ..request("question", "ann", "wipe") });
    assert!(room.sent.len() == 2 && room.sent.iter().all(|call| call.check_only && !call.write));
    assert!(room.stored.proposals.is_empty() && room.questions.is_empty());

    room.tab_answers("proposal");
    room.tab_answers("question");
    assert_eq!((room.stored.proposals.len(), room.questions.len(), room.sent.len()), (1, 1, 2));
    let outcomes: Vec<_> =
        room.audit.iter().map(|record| &*record.outcome).filter(|it| !it.is_empty()).collect();
    assert_eq!(outcomes, ["proposed"]);
}

#[test]
fn a_call_that_runs_at_once_is_sent_once() {
    let mut room = checking();
    room.call("w", "ann", "wipe");
    assert!(room.sent_ids() == ["w"] && !room.sent[0].check_only);
}

#[test]
fn only_a_mismatch_keeps_the_tabs_words() {
    let mut room = checking();
    room.call("mismatch", "bob", "write");
    room.call("other", "ann", "write");
    room.tab_answers_with("mismatch", refusal_with_text(Reason::SchemaMismatch));
    room.tab_answers_with("other", refusal_with_text(Reason::JournalFull));
    let kept =
        |id| (&*room.refusal(id).field, room.refusal(id).problem.len(), room.refusal(id).retry_after_ms);
    assert_eq!([kept("mismatch"), kept("other")], [("a", 500, 7), ("", 0, 7)]);
    assert!(room.stored.proposals.is_empty());
}

#[test]
fn a_check_that_is_lost_has_a_known_outcome() {
    let mut room = checking();
    room.call("unanswered", "bob", "write");
    room.wait(46_000);
    room.call("cut off", "bob", "write");
    room.round(Room::handle_link_lost);
    room.wait(3_000);
    let outcomes = ["unanswered", "cut off"].map(|id| room.outcome(id));
    assert_eq!(outcomes, [Some(Err(Reason::DeadlinePassed)), Some(Err(Reason::PageAsleep))]);
}

#[test]
fn a_check_is_never_sent_to_an_adapter_that_would_run_it() {
    let mut room = checking();
    room.call("w", "bob", "write");
    room.policy.check_arguments = false;
    room.link();
    assert_eq!((room.sent.len(), room.stored.proposals.len()), (1, 1));
}

#[test]
fn a_repeat_asks_the_journal_before_it_is_checked() {
    let mut room = checking();
    room.submit(CallRequest { repeat: true, ..request("w", "bob", "write") });
    room.tab_answers_with("w", Outcome::Refusal(Reason::ObserverCannotWrite.into()));
    let sent: Vec<_> = room.sent.iter().map(|call| (call.refused.is_some(), call.check_only)).collect();
    assert_eq!(sent, [(true, false), (false, true)]);
}
