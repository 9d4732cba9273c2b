//! One room, as a state machine without I/O.
//!
//! Its owner works in rounds: [`Room::advance`] to the present, any events, then
//! [`Room::take_effects`]. It starts a round by [`Room::next_deadline`] at the latest.

mod admission;
pub mod audit;
mod binding;
mod calls;
mod catalog;
mod first_class;
mod invites;
mod link;
mod notices;
mod oversight;
pub mod pairing;
mod people;
mod proposals;
mod questions;
mod queue;
mod revisions;
mod revocations;
mod roster;
mod schema;
mod state;
pub mod stored;
mod tab;
mod time_box;
mod toolbox;

use rand::rngs::StdRng;
use tabwire_platform::{hex_digest, random};
use tabwire_proto::{
    audit::Record,
    link::{
        Answer, Ceiling, CloseCode, Grant, Policy, Reason, TimeBox, Visit, Warning, Welcome, relay_frame,
    },
    room::Progress,
};
use tabwire_rules::Millis;

use self::{
    binding::Changes, catalog::Catalog, invites::Invites, link::Link, notices::Notices, pairing::Pairing,
    proposals::Proposals, questions::Questions, queue::Queue, revisions::Revisions, roster::Roster,
    state::Published,
};
pub use self::{revisions::Revision, stored::Stored};
pub use crate::key::RoomKey;

/// Longer than a gateway waits between two tries.
const REPEATS_MS: Millis = 300;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub users: usize,
    pub watchers: u32,
    pub queue_depth: usize,
    pub image_bytes: u32,
    pub first_class_tools: bool,
    pub attachment_idle_ms: Millis,
}

#[derive(Debug)]
pub enum Effect {
    /// To the page, if it is linked.
    Send(relay_frame::Kind),
    HangUp(CloseCode, &'static str),
    /// Make the code with this digest lead to this room, then call [`Room::code_published`].
    PublishCode(String),
    /// Store this, then call [`Room::commit_ended`]. One commit runs at a time.
    Commit(Stored),
    /// Commit this to the audit log, then call [`Room::intent_ended`].
    AuditIntent(Record),
    /// Nothing waits for this one.
    Audit(Record),
    /// To the caller.
    Answer(Answer),
    Ask {
        call_id: String,
        question_id: String,
    },
    Progress(String, Progress),
    /// Show [`Room::state_view`] to the gateways that watch it.
    StateChanged,
    /// For these users.
    ToolListsChanged(Vec<String>),
    /// The room is over. Forget it.
    Finish,
}

/// What the gateway found out about a page. It never changes within a room.
#[derive(Default)]
pub struct Opener {
    pub origin: String,
    /// Whom its token names, or empty.
    pub user_id: String,
}

pub struct Room {
    tenant: String,
    id: String,
    origin: String,
    user_id: String,
    limits: Limits,
    rng: StdRng,
    now: Millis,

    secret_digest: String,
    /// A new room's secret, until the page has been told it.
    untold_secret: Option<String>,
    visit: Visit,
    visited_at: Millis,
    /// The page is welcomed only once its link is stored, which also proves that the room has no newer owner.
    link_revision: Revision,

    link: Link,
    title: String,
    asked_policy: Policy,
    ceiling: Ceiling,
    tenant_revision: Option<u64>,
    /// What the page asked for, under the ceiling.
    policy: Policy,
    grants: Box<[Grant]>,
    paused: bool,
    /// Why it is paused.
    held: bool,
    changes: Changes,
    /// About the tools, until the page is welcomed.
    unsent_warnings: Vec<String>,
    catalog: Catalog,
    pairing: Pairing,
    roster: Roster,
    invites: Invites,
    time_box: Option<TimeBox>,
    time_box_revision: Revision,
    proposals: Proposals,
    questions: Questions,
    published: Published,
    queue: Queue,
    /// When the watchers will have their whole budget of calls again.
    watchers_rested_at: Millis,
    notices: Notices,
    revisions: Revisions,
    /// A new owner holds writes until then, so that those of the last one keep their order.
    repeats_due_at: Millis,
    /// A page that has reloaded may still be registering its tools until then.
    tools_due_at: Millis,

    /// Who may do what has changed, so the page needs a roster and waiting calls a second look.
    access_changed: bool,
    finished: bool,
    effects: Vec<Effect>,
}

impl Room {
    /// A new room. Call [`Room::link`] next.
    pub fn new(
        key: RoomKey,
        Opener { origin, user_id }: Opener,
        limits: Limits,
        mut rng: StdRng,
        now: Millis,
    ) -> Self {
        let secret = random::id_from(&mut rng, "", 32);
        let stored = Stored {
            origin,
            user_id,
            visited_at: now,
            secret_digest: hex_digest(&secret),
            ..Stored::default()
        };
        let mut room = Self::restore(key, stored, limits, rng, now);
        (room.untold_secret, room.repeats_due_at) = (Some(secret), 0);
        room
    }

    /// A room that had another owner. One that was awake has just lost its link.
    pub fn restore(key: RoomKey, stored: Stored, limits: Limits, rng: StdRng, now: Millis) -> Self {
        let mut room = Self {
            tenant: key.tenant,
            id: key.page_id,
            origin: stored.origin,
            user_id: stored.user_id,
            limits,
            rng,
            now,
            secret_digest: stored.secret_digest,
            untold_secret: None,
            visit: stored.visit,
            visited_at: stored.visited_at,
            link_revision: 0,
            link: Link::restore(stored.asleep_since, stored.gone_since, now),
            title: stored.title,
            asked_policy: Policy::default(),
            ceiling: Ceiling::default(),
            tenant_revision: Some(0),
            policy: Policy::default(),
            grants: Box::default(),
            paused: false,
            held: false,
            changes: Changes::default(),
            unsent_warnings: Vec::new(),
            catalog: Catalog::unknown(stored.tool_count),
            pairing: Pairing::restore(stored.requests),
            roster: Roster::restore(stored.attachments),
            invites: Invites::restore(stored.invites),
            time_box: stored.time_box,
            time_box_revision: 0,
            proposals: Proposals { all: stored.proposals, changed: false },
            questions: Questions(stored.questions),
            published: Published::default(),
            queue: Queue::default(),
            watchers_rested_at: 0,
            notices: Notices::default(),
            revisions: Revisions::default(),
            repeats_due_at: now + REPEATS_MS,
            tools_due_at: 0,
            access_changed: false,
            finished: false,
            effects: Vec::new(),
        };
        room.resume_proposals();
        room.reset_readers();
        room
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn user_id(&self) -> &str {
        &self.user_id
    }

    /// Whether someone of the tenant has a stake in it: by its token, a seat or a request.
    pub fn is_claimed(&self) -> bool {
        !(self.user_id.is_empty() && self.roster.is_empty() && self.pairing.requests().is_empty())
    }

    pub fn is_asleep(&self) -> bool {
        self.link.asleep_since().is_some()
    }

    pub fn is_gone(&self) -> bool {
        self.link.is_gone()
    }

    pub fn commit_ended(&mut self, succeeded: bool) {
        self.revisions.end_commit(succeeded, self.now);
        if self.roster.admit_stored(self.revisions.committed()) {
            self.access_changed = true;
            self.record_seats("revoked", "");
        }
        self.note_what_is_stored();
        if !succeeded && self.link.is_greeting() && !self.is_stored(self.link_revision) {
            self.effects
                .push(Effect::HangUp(CloseCode::Unavailable, "the relay cannot store the room just now"));
            self.lose_link(false);
        }
    }

    pub fn store_again(&mut self) {
        self.revisions.touch();
    }

    pub fn is_stored(&self, revision: Revision) -> bool {
        revision <= self.revisions.committed()
    }

    /// Whether a next owner would find all that this one has acknowledged or begun.
    pub fn is_all_stored(&self) -> bool {
        self.revisions.is_clean()
    }

    /// Moves the room's clock on, and does all that fell due.
    pub fn advance(&mut self, now: Millis) {
        self.now = now;
        self.access_changed |= self.pairing.expire(now);
        if self.roster.remove(|seat| now >= seat.last_used + self.limits.attachment_idle_ms) {
            self.people_changed();
            self.record_seats("idled_out", "");
        }
        if self.time_box_ends_at().is_some_and(|at| now >= at) {
            self.end_time_box();
        }
        self.close_invites(|invite| now >= invite.terms.expires_at_ms);
        self.expire_proposals();
        if self.link.has_overslept(now) {
            self.end();
        }
        self.expire_calls();
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        let deadlines = [
            self.link.next_deadline(self.now),
            self.pairing.next_deadline(),
            self.roster.next_deadline(self.limits.attachment_idle_ms),
            self.invites.next_deadline(),
            self.time_box_ends_at(),
            self.proposals.next_deadline(),
            self.notices.next_deadline(),
            self.queue.next_deadline(),
            self.revisions.next_deadline(),
            Some(self.repeats_due_at),
            Some(self.tools_due_at),
        ];
        deadlines.into_iter().flatten().filter(|&deadline| deadline > self.now).min()
    }

    /// Draws the consequences of this round's events.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.link.is_greeting() && self.is_stored(self.link_revision) {
            self.link.wake();
            let secret = self.untold_secret.take().unwrap_or_default();
            self.send(relay_frame::Kind::Welcome(Welcome {
                page_id: self.id.clone(),
                secret,
                base_url: String::new(),
                max_watchers: self.limits.watchers,
                max_image_bytes: self.limits.image_bytes,
            }));
            self.send(relay_frame::Kind::Ceiling(self.ceiling));
            (self.access_changed, self.proposals.changed) = (true, true);
        }
        if std::mem::take(&mut self.access_changed) {
            self.notices.roster_is_stale = true;
            self.recheck_calls();
            self.recheck_proposals();
        }
        if self.link.is_awake() {
            std::mem::take(&mut self.unsent_warnings).into_iter().for_each(|text| self.warn(text));
        }
        self.offer_code();
        self.acknowledge_proposals();
        // Before the calls, which the tab checks against these, and again for what the calls then change.
        self.send_notices();
        self.hold_writes();
        self.move_calls();
        self.send_notices();
        self.store_or_finish();
        std::mem::take(&mut self.effects)
    }

    fn store_or_finish(&mut self) {
        if self.finished || self.revisions.is_committing() {
            return;
        }
        let nobody_cares = self.link.is_gone() && self.roster.is_empty() && self.revisions.is_clean();
        if nobody_cares
            || self.link.is_forgotten(self.now)
            || self.untold_secret.is_some() && !self.link.is_greeting()
        {
            self.finished = true;
            self.effects.push(Effect::Finish);
        } else if self.revisions.begin_commit(self.now) {
            self.effects.push(Effect::Commit(Stored {
                origin: self.origin.clone(),
                user_id: self.user_id.clone(),
                visited_at: self.visited_at,
                secret_digest: self.secret_digest.clone(),
                visit: self.visit.clone(),
                title: self.title.clone(),
                tool_count: self.catalog.count(),
                asleep_since: self.link.asleep_since(),
                gone_since: self.link.gone_since(),
                attachments: self.roster.to_stored(),
                invites: self.invites.iter().cloned().collect(),
                time_box: self.time_box.clone(),
                proposals: self.proposals.all.clone(),
                questions: self.questions.0.clone(),
                requests: self.pairing.requests().to_vec(),
            }));
        }
    }

    fn end(&mut self) -> Revision {
        self.link.end(self.now);
        self.pairing = Pairing::default();
        self.end_time_box();
        self.close_invites(|_| true);
        self.recheck_proposals();
        self.refuse_calls(Reason::PageGone, |_| true);
        self.revisions.touch()
    }

    fn warn(&mut self, text: String) {
        self.send(relay_frame::Kind::Warning(Warning { text }));
    }

    fn send(&mut self, frame: relay_frame::Kind) {
        if self.link.is_awake() {
            self.effects.push(Effect::Send(frame));
        }
    }
}

/// A page's text, as one line of bounded length.
fn plain_text(text: &str, max_chars: usize) -> String {
    text.chars().filter(|character| !character.is_control()).take(max_chars).collect()
}

/// For ids that the page makes, and that reach the database and the audit log.
fn is_plain_id(id: &str) -> bool {
    id.len() <= 40 && tabwire_rules::is_tool_name(id)
}
