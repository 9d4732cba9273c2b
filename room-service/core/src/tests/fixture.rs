use rand::{SeedableRng as _, rngs::StdRng};
use tabwire_ids::UserId;
use tabwire_proto::{
    audit::Record,
    link::{
        self, Answer, Consent, Grant, Hello, Output, Policy, Reason, Role, Roster, Tool, ToolList,
        answer::Outcome,
        page_frame,
        policy::{Invites, Proposers},
        relay_frame,
    },
    room::{self, CallRequest},
};
use tabwire_rules::Millis;

use crate::{Caller, Credential, Effect, Limits, Opener, Room, RoomKey, Snapshot, ToolCall};

pub const LIMITS: Limits = Limits {
    users: 4,
    watchers: 2,
    queue_depth: 4,
    image_bytes: 0,
    first_class_tools: false,
    attachment_idle_ms: 7_200_000,
};

/// A linked room, with the tools `read`, `write` and `wipe`, and the driver `ann`. Commits succeed at once.
pub struct Fixture {
    pub room: Room,
    pub now: Millis,
    pub policy: Policy,
    pub consent: Consent,
    pub is_audit_log_up: bool,
    pub stored: Snapshot,
    pub code: String,
    pub roster: Roster,
    /// The calls that the tab was sent.
    pub sent: Vec<link::Call>,
    pub answers: Vec<Answer>,
    pub questions: Vec<String>,
    pub audit: Vec<Record>,
    pub is_finished: bool,
}

/// A name that starts with `guest` is a guest's.
fn wire_caller(name: &str) -> room::Caller {
    let user = link::User { id: name.into(), guest: name.starts_with("guest"), ..Default::default() };
    room::Caller { user: Some(user), ..Default::default() }
}

pub fn request(id: &str, user: &str, tool: &str) -> CallRequest {
    let caller = Some(wire_caller(user));
    CallRequest { id: id.into(), caller, tool: tool.into(), arguments: "{}".into(), ..Default::default() }
}

fn key() -> RoomKey {
    RoomKey::parse("default", "pg_000000000000").unwrap()
}

impl Fixture {
    pub fn new() -> Self {
        let now = 1_000_000;
        let opener = Opener { origin: "https://page.test".into(), user: None };
        let mut fixture = Self {
            room: Room::new(key(), opener, LIMITS, StdRng::seed_from_u64(0), now),
            now,
            policy: Policy {
                max_drivers: 2,
                confirm_in_client: true,
                invites: Invites::All.into(),
                proposals: Proposers::Members.into(),
                ..Policy::default()
            },
            consent: Consent::default(),
            is_audit_log_up: true,
            stored: Snapshot::default(),
            code: String::new(),
            roster: Roster::default(),
            sent: Vec::new(),
            answers: Vec::new(),
            questions: Vec::new(),
            audit: Vec::new(),
            is_finished: false,
        };
        fixture.link();
        fixture.seat("ann", Role::Driver);
        fixture
    }

    /// Runs a round, and those that its effects lead to.
    pub fn round<T>(&mut self, event: impl FnOnce(&mut Room) -> T) -> T {
        self.room.handle_time(self.now);
        let result = event(&mut self.room);
        self.room.handle_tenant_revision(Some(1));
        let mut effects = self.room.poll_effects();
        while !effects.is_empty() {
            effects.into_iter().for_each(|effect| self.perform(effect));
            effects = self.room.poll_effects();
        }
        result
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Send(relay_frame::Kind::Call(call)) => self.sent.push(call),
            Effect::Send(relay_frame::Kind::Roster(roster)) => self.roster = roster,
            Effect::Send(relay_frame::Kind::PairingCode(code)) => self.code = code.code,
            Effect::PublishCode(digest) => self.room.handle_code_published(&digest),
            Effect::Commit(snapshot) => {
                self.stored = snapshot;
                self.room.handle_commit_result(true);
            }
            Effect::AuditIntent(id, _) => self.room.handle_intent_result(&id, self.is_audit_log_up),
            Effect::Audit(record) => self.audit.push(record),
            Effect::Answer(answer, _) => self.answers.push(answer),
            Effect::Ask { question_id, .. } => self.questions.push(question_id),
            Effect::Finish => self.is_finished = true,
            _ => {}
        }
    }

    /// Runs a round only at the deadlines that the room names, so a missing one fails the test.
    pub fn wait(&mut self, millis: Millis) {
        let end = self.now + millis;
        while let Some(deadline) = self.room.poll_timeout().filter(|&deadline| deadline <= end) {
            self.now = deadline;
            self.round(|_| ());
        }
        self.now = end;
    }

    pub fn link(&mut self) {
        let tool = |name: &str| Tool {
            name: name.into(),
            read_only_hint: name == "read",
            consequential_hint: name == "wipe",
            ..Tool::default()
        };
        let hello = Hello {
            policy: Some(self.policy.clone()),
            tools: Some(ToolList {
                tools: ["read", "write", "wipe"].map(tool).into(),
                ..ToolList::default()
            }),
            consent: Some(self.consent.clone()),
            ..Hello::default()
        };
        self.round(|room| room.handle_hello(hello));
    }

    /// A new owner restores the room. The tab has yet to link to it.
    pub fn take_over(&mut self) {
        self.room = Room::restore(key(), self.stored.clone(), LIMITS, StdRng::seed_from_u64(1), self.now);
        self.round(|_| ());
    }

    pub fn receive(&mut self, frame: page_frame::Kind) {
        self.round(|room| room.handle_frame(frame));
    }

    pub fn change_consent(&mut self, change: impl FnOnce(&mut Consent)) {
        change(&mut self.consent);
        self.receive(page_frame::Kind::Consent(self.consent.clone()));
    }

    pub fn join(&mut self, user: &str, credential: Credential) -> Result<(), Reason> {
        let caller = Caller::parse(wire_caller(user)).unwrap();
        self.round(|room| room.handle_join(&caller, credential, false)).map_err(|refusal| refusal.reason())
    }

    pub fn pair(&mut self, user: &str) -> Result<(), Reason> {
        let code = self.code.clone();
        self.join(user, Credential::Code(&code))
    }

    /// Approves the latest request.
    pub fn approve(&mut self, role: Role) {
        let request = self.roster.requests.last().unwrap().clone();
        let user_id = request.user.unwrap().id;
        let grant =
            Grant { user_id, role: role.into(), request_id: request.id, invite_id: request.invite_id };
        self.change_consent(|consent| consent.grants.push(grant));
    }

    pub fn seat(&mut self, user: &str, role: Role) {
        self.pair(user).unwrap();
        self.approve(role);
    }

    pub fn role(&self, user: &str) -> Option<Role> {
        self.room.view().page_for(&UserId::new(user)).map(|page| page.role())
    }

    pub fn submit(&mut self, request: CallRequest) {
        self.round(|room| room.handle_call(ToolCall::parse(request).unwrap()));
    }

    pub fn call(&mut self, id: &str, user: &str, tool: &str) {
        self.submit(request(id, user, tool));
    }

    pub fn tab_answers(&mut self, id: &str) {
        let outcome = Some(Outcome::Output(Output::default()));
        self.receive(page_frame::Kind::Answer(Answer { call_id: id.into(), outcome, ..Answer::default() }));
    }

    pub fn sent_ids(&self) -> Vec<&str> {
        self.sent.iter().map(|call| call.id.as_str()).collect()
    }

    /// `None` until the call is answered. It must not be answered twice.
    pub fn outcome(&self, id: &str) -> Option<Result<(), Reason>> {
        let mut answers = self.answers.iter().filter(|answer| answer.call_id == id);
        let answer = answers.next()?;
        assert_eq!(answers.next(), None);
        Some(if let Some(Outcome::Refusal(refusal)) = &answer.outcome {
            Err(refusal.reason())
        } else {
            Ok(())
        })
    }

    pub fn has_audited(&self, action: &str, user: &str) -> bool {
        self.audit.iter().any(|record| record.action == action && record.user_id == user)
    }
}
