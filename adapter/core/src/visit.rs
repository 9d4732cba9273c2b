//! Leaving a room and coming back, across a reload, a freeze or the back and forward cache.
//!
//! A page that leaves saves one mark, and the page that wakes takes it away. So a live tab has no
//! mark, and its duplicate starts a new room. The journal travels in the mark: a tab that could
//! not save it cannot resume, and so is never sent an old call.

use prost::Message;
use tabwire_proto::link::{Consent, Resume, State, Visit};

use crate::{
    Hold, Tab,
    journal::{Entry, Journal},
    people::People,
    proposals::{Proposal, Proposals},
};

#[derive(Message)]
struct Mark {
    #[prost(message, optional, tag = "1")]
    room: Option<Resume>,
    #[prost(message, required, tag = "2")]
    visit: Visit,
    #[prost(message, required, tag = "3")]
    consent: Consent,
    #[prost(message, repeated, tag = "4")]
    journal: Vec<Entry>,
    #[prost(message, repeated, tag = "5")]
    proposals: Vec<Proposal>,
    #[prost(message, required, tag = "6")]
    state: State,
    #[prost(string, tag = "7")]
    session_secret: String,
    #[prost(uint32, tag = "8")]
    record: u32,
    #[prost(string, optional, tag = "9")]
    account: Option<String>,
    #[prost(enumeration = "Hold", optional, tag = "10")]
    hold: Option<i32>,
    #[prost(uint32, tag = "11")]
    place: u32,
}

impl Tab {
    /// Starts a visit, and dials. `visit_id` and `seed` are random.
    pub fn wake(&mut self, mark: Option<&[u8]>, visit_id: String, seed: u32) {
        if !self.link.is_suspended() {
            return;
        }
        // A thawed page finds its own mark, and has all of that in memory, with the results too.
        if let Some(mark) =
            mark.and_then(|mark| Mark::decode(mark).ok()).filter(|mark| mark.visit != self.visit)
        {
            (self.room, self.visit) = (mark.room, mark.visit);
            let Consent { paused, grants, invites, time_box, .. } = mark.consent;
            (self.people, self.time_box) = (People::restore(paused, grants, invites), time_box);
            self.people.hold = mark.hold.and_then(|cause| Hold::try_from(cause).ok());
            self.account.name = mark.account;
            (self.page.place.number, self.page.tools_changed_at) = (mark.place, self.now);
            (self.proposals, self.published.sent) = (Proposals(mark.proposals), mark.state);
            (self.session_secret, self.record) = (mark.session_secret, mark.record);
            // The page may have narrowed its policy since.
            self.apply_policy();
            self.sweep_invites();
            self.journal = Journal::restore(mark.journal);
        }
        self.visit = Visit { number: self.visit.number.saturating_add(1), id: visit_id };
        self.account.await_answer();
        self.link.wake(seed, self.now);
    }

    /// Answers from now on go with the leaving. Call [`Tab::suspend`] before any other event from outside.
    pub fn begin_to_suspend(&mut self) {
        self.parting = self.link.is_linked().then(Vec::new);
    }

    /// Ends the visit, and returns the mark to save.
    pub fn suspend(&mut self) -> Option<Vec<u8>> {
        if self.link.is_suspended() || self.link.is_closed() {
            return None;
        }
        self.leave(false);
        self.link.suspend();
        let (room, visit) = (self.room.clone(), self.visit.clone());
        Some(
            Mark {
                room,
                visit,
                consent: Consent { paused: self.people.paused, ..self.consent() },
                journal: self.journal.entries(),
                proposals: self.proposals.0.clone(),
                state: self.published.sent.clone(),
                session_secret: self.session_secret.clone(),
                record: self.record,
                account: self.account.name.clone(),
                hold: self.people.hold.map(Into::into),
                place: self.page.place.number,
            }
            .encode_to_vec(),
        )
    }
}
