//! What of a room outlives its owner. The tab sends the rest again when it links.
//!
//! The messages are kept in the database as they are encoded here, so a tag is never given a new meaning.

use prost::Message;
use tabwire_proto::link::{
    self, Answer, Binding, Client, Idempotency, Role, User, Via, Visit, proposal::Status,
};
use tabwire_rules::Millis;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub origin: String,
    pub user_id: String,
    pub secret_digest: String,
    pub visit: Visit,
    pub visited_at: Millis,
    pub title: String,
    pub tool_count: u32,
    pub asleep_since: Option<Millis>,
    pub gone_since: Option<Millis>,
    pub attachments: Vec<Attachment>,
    pub requests: Vec<Request>,
    pub invites: Vec<Invite>,
    /// With its start on the relay's clock.
    pub time_box: Option<link::TimeBox>,
    pub proposals: Vec<Proposal>,
    pub questions: Vec<Question>,
}

impl Stored {
    /// See [`super::Room::is_claimed`].
    pub fn is_claimed(&self) -> bool {
        !(self.user_id.is_empty() && self.attachments.is_empty() && self.requests.is_empty())
    }

    /// Puts each of its times on another clock.
    pub fn redate(&mut self, on_other_clock: impl Fn(Millis) -> Millis) {
        let mut times = vec![&mut self.visited_at];
        times.extend(self.asleep_since.iter_mut().chain(&mut self.gone_since));
        times.extend(self.attachments.iter_mut().map(|it| &mut it.last_used));
        times.extend(self.requests.iter_mut().map(|it| &mut it.expires_at));
        times.extend(self.invites.iter_mut().flat_map(|it| [&mut it.made_at, &mut it.terms.expires_at_ms]));
        times.extend(self.time_box.iter_mut().map(|it| &mut it.started_at_ms));
        times.extend(self.proposals.iter_mut().flat_map(|it| [&mut it.made_at, &mut it.changed_at]));
        times.extend(self.questions.iter_mut().map(|it| &mut it.expires_at));
        times.into_iter().for_each(|time| *time = on_other_clock(*time));
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Attachment {
    #[prost(message, required, tag = "1")]
    pub user: User,
    #[prost(enumeration = "Role", tag = "2")]
    pub role: i32,
    #[prost(uint64, tag = "3")]
    pub last_used: Millis,
    /// Rises in the order of arrival.
    #[prost(uint64, tag = "4")]
    pub position: u64,
    #[prost(message, optional, tag = "5")]
    pub pass: Option<Pass>,
    /// They last asked for another seat than this one, and have not been given it.
    #[prost(bool, tag = "6")]
    pub wants_another: bool,
}

/// What someone keeps of the invite that they came by, which may close before they leave.
#[derive(Clone, PartialEq, Message)]
pub struct Pass {
    #[prost(string, tag = "1")]
    pub invite_id: String,
    #[prost(string, tag = "2")]
    pub sponsor: String,
    /// They have a watching seat, and not one of the people's.
    #[prost(bool, tag = "3")]
    pub watching: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Request {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, required, tag = "2")]
    pub user: User,
    #[prost(message, optional, tag = "3")]
    pub client: Option<Client>,
    #[prost(enumeration = "Via", tag = "4")]
    pub via: i32,
    #[prost(uint64, tag = "5")]
    pub expires_at: Millis,
    #[prost(message, optional, tag = "6")]
    pub pass: Option<Pass>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Invite {
    /// With its expiry on the relay's clock.
    #[prost(message, required, tag = "1")]
    pub terms: link::Invite,
    #[prost(string, tag = "2")]
    pub sponsor: String,
    #[prost(uint64, tag = "3")]
    pub made_at: Millis,
}

#[derive(Clone, PartialEq, Message)]
pub struct Proposal {
    #[prost(string, tag = "1")]
    pub id: String,
    /// Of the call that made it.
    #[prost(string, tag = "2")]
    pub call_id: String,
    #[prost(message, optional, tag = "3")]
    pub idempotency: Option<Idempotency>,
    #[prost(message, required, tag = "4")]
    pub user: User,
    #[prost(message, optional, tag = "5")]
    pub client: Option<Client>,
    #[prost(string, tag = "6")]
    pub tool: String,
    /// Empty once it can no longer run.
    #[prost(string, tag = "7")]
    pub arguments: String,
    #[prost(enumeration = "Status", tag = "8")]
    pub status: i32,
    #[prost(uint64, tag = "9")]
    pub made_at: Millis,
    /// When it was made, answered, or had its outcome.
    #[prost(uint64, tag = "10")]
    pub changed_at: Millis,
    #[prost(string, tag = "11")]
    pub reason: String,
    #[prost(message, optional, tag = "12")]
    pub answer: Option<Answer>,
    #[prost(message, optional, tag = "13")]
    pub binding: Option<Binding>,
}

/// A confirmation that a caller's client was asked for.
#[derive(Clone, PartialEq, Message)]
pub struct Question {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub user_id: String,
    /// A digest of the client, the tool and the arguments.
    #[prost(bytes, tag = "3")]
    pub subject: Vec<u8>,
    #[prost(uint64, tag = "4")]
    pub expires_at: Millis,
    /// The call that brought its yes, which may come again as a repeat.
    #[prost(string, tag = "5")]
    pub used_by: String,
    #[prost(message, optional, tag = "6")]
    pub binding: Option<Binding>,
}
