//! What a page saves to resume its room after a reload, a freeze or the back and forward cache.

use prost::Message;
use tabwire_proto::link::{Consent, Resume, State, Visit};

use crate::{account::Hold, calls::JournalEntry, room::Proposal};

/// A page saves one as it leaves, and the page that wakes removes it. So a live tab has none, and its
/// duplicate starts a new room. The journal is part of it: a tab that could not save that cannot
/// resume, and so is never sent an old call.
///
/// Pages of earlier versions have saved these, so the tags must stay.
#[derive(Message)]
pub struct ResumeSnapshot {
    #[prost(message, optional, tag = "1")]
    pub credentials: Option<Resume>,
    #[prost(message, required, tag = "2")]
    pub visit: Visit,
    #[prost(message, required, tag = "3")]
    pub consent: Consent,
    #[prost(message, repeated, tag = "4")]
    pub journal: Vec<JournalEntry>,
    #[prost(message, repeated, tag = "5")]
    pub proposals: Vec<Proposal>,
    #[prost(message, required, tag = "6")]
    pub state: State,
    #[prost(string, tag = "7")]
    pub session_secret: String,
    #[prost(uint32, tag = "8")]
    pub record: u32,
    #[prost(string, optional, tag = "9")]
    pub account: Option<String>,
    #[prost(enumeration = "Hold", optional, tag = "10")]
    pub hold: Option<i32>,
    #[prost(uint32, tag = "11")]
    pub moves: u32,
}
