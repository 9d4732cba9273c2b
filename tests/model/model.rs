//! What must be true, knowing only what the operator, the callers and the handlers saw.

use std::collections::BTreeMap;

use tabwire_proto::link::{Answer, Role, answer::Outcome};
use tabwire_rules::{DEFAULT_TIMEOUT_MS, Millis, outcome_name};

pub type User = &'static str;
pub const USERS: [User; 3] = ["a", "b", "c"];
const KEY_LIFE_MS: Millis = 600_000;
/// A write that never ends loses the lock 5 s after its deadline.
const LOCK_MS: Millis = DEFAULT_TIMEOUT_MS + 5_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Read,
    Write,
    /// A consequential write.
    Wipe,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The approval may yet be lost on its way.
    Approved,
    /// The user has been told that they are in, so only the operator or they can end that.
    Seated,
    Detaching,
}

pub struct Call {
    pub user: User,
    pub tool: Tool,
    pub key: Option<u8>,
    pub made_at: Millis,
    pub audited: bool,
    pub confirmed: bool,
    pub outcome: Option<&'static str>,
    started_at: Option<Millis>,
    is_running: bool,
}

/// A call's id is its place in `calls`.
#[derive(Default)]
pub struct Model {
    pub grants: BTreeMap<String, (Role, Standing)>,
    pub paused: bool,
    pub calls: Vec<Call>,
}

impl Model {
    pub fn made(&mut self, user: User, tool: Tool, key: Option<u8>, made_at: Millis) -> usize {
        let (audited, confirmed, is_running) = (false, false, false);
        self.calls.push(Call {
            user,
            tool,
            key,
            made_at,
            audited,
            confirmed,
            outcome: None,
            started_at: None,
            is_running,
        });
        self.calls.len() - 1
    }

    pub fn started(&mut self, id: usize, now: Millis) {
        let call = &self.calls[id];
        let needed = if call.tool == Tool::Read { Role::Observer } else { Role::Driver };
        assert!(
            self.grants.get(call.user).is_some_and(|(role, _)| *role >= needed),
            "{id} ran without a grant"
        );
        assert!(!self.paused, "{id} ran while the tab was paused");
        assert!(call.tool != Tool::Wipe || call.confirmed, "{id} ran unconfirmed");
        if call.tool != Tool::Read {
            assert!(call.audited, "{id} ran unaudited");
            assert!(call.started_at.is_none(), "{id} ran twice");
            assert!(call.outcome.is_none_or(may_have_run), "{id} ran after {:?}", call.outcome);
            for other in self.calls.iter().filter(|other| other.tool != Tool::Read) {
                assert!(!other.is_running || now >= other.made_at + LOCK_MS, "{id} overlaps a write");
                let holds_the_key = other.started_at.is_some_and(|at| now < at + KEY_LIFE_MS);
                assert!(!(holds_the_key && shares_key(call, other)), "{id} ran under a used key");
            }
        }
        (self.calls[id].started_at, self.calls[id].is_running) = (Some(now), true);
    }

    pub fn ended(&mut self, id: usize) {
        self.calls[id].is_running = false;
    }

    /// A handler's output is the id of the call for which it ran.
    pub fn answered(&mut self, id: usize, answer: &Answer) {
        let (call, outcome) = (&self.calls[id], outcome_name(answer));
        assert_eq!(call.outcome, None, "{id} was answered twice");
        if let Some(Outcome::Output(output)) = &answer.outcome {
            let ran: usize = output.text.parse().expect("a handler's output");
            assert!(ran == id || shares_key(call, &self.calls[ran]), "{id} got the result of {ran}");
        } else if call.tool != Tool::Read && !may_have_run(outcome) {
            assert!(call.started_at.is_none(), "{id} ran, and its caller was told {outcome}");
        }
        self.calls[id].outcome = Some(outcome);
    }

    pub fn assert_all_answered(&self) {
        assert_eq!(self.calls.iter().position(|call| call.outcome.is_none()), None, "a call got no answer");
    }

    /// How a write must end once all is calm, unless that depends on what was lost.
    pub fn outcome_of_a_write(&self, user: User) -> Option<&'static str> {
        match self.grants.get(user) {
            None => Some("not_attached"),
            Some((_, Standing::Approved | Standing::Detaching)) => None,
            Some(_) if self.paused => Some("page_busy"),
            Some((Role::Driver, _)) => Some("ok"),
            Some(_) => Some("role_denied"),
        }
    }
}

/// Any other refusal promises that the write did not run.
fn may_have_run(outcome: &str) -> bool {
    ["outcome_unknown", "cancelled"].contains(&outcome)
}

fn shares_key(call: &Call, other: &Call) -> bool {
    call.key.is_some() && (call.user, call.key) == (other.user, other.key)
}
