//! How someone stands with a page, and the words for that.

use axum::http::StatusCode;
use tabwire_proto::{
    link::{Absence, Role},
    room::{GetSeatReply, PageState, get_seat_reply::Standing},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Waiting,
    Seated(Tab),
    Out(Cause),
}

/// Of a page on which they have a seat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tab {
    Ready,
    Paused,
    Closed,
    Navigated,
    Disconnected,
}

/// Why they have no seat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    PageGone,
    Denied,
    Unanswered,
    Left,
    Revoked,
    SessionEnded,
    IdledOut,
    Unknown,
}

impl Status {
    pub fn of(seat: &GetSeatReply) -> Self {
        let Some(page) = seat.page.as_ref().filter(|page| page.state() != PageState::Gone) else {
            return Self::Out(Cause::PageGone);
        };
        match seat.standing() {
            Standing::Waiting => Self::Waiting,
            _ if page.role() != Role::Unspecified => Self::Seated(Tab::of(seat)),
            Standing::Denied => Self::Out(Cause::Denied),
            Standing::Unanswered => Self::Out(Cause::Unanswered),
            Standing::Left => Self::Out(Cause::Left),
            Standing::Revoked => Self::Out(Cause::Revoked),
            Standing::SessionEnded => Self::Out(Cause::SessionEnded),
            Standing::IdledOut => Self::Out(Cause::IdledOut),
            Standing::Unknown | Standing::Seated => Self::Out(Cause::Unknown),
        }
    }
}

impl Tab {
    pub fn of(seat: &GetSeatReply) -> Self {
        match seat.page.as_ref().map(|page| (page.state(), page.absence())) {
            Some((PageState::Awake, _)) if seat.paused => Self::Paused,
            Some((PageState::Awake, _)) => Self::Ready,
            Some((_, Absence::Closed)) => Self::Closed,
            Some((_, Absence::Navigated)) => Self::Navigated,
            _ => Self::Disconnected,
        }
    }

    pub fn is_connected(self) -> bool {
        matches!(self, Self::Ready | Self::Paused)
    }

    /// A heading and a sentence.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Ready => {
                ("You are in", "Your MCP clients can use this page now. Ask one to list your pages.")
            }
            Self::Paused => (
                "You are in",
                "The page is paused. Your MCP clients can use it once the person there resumes.",
            ),
            Self::Closed => (
                "The tab has closed",
                "Your MCP clients cannot use this page. If the tab is restored in the next few minutes, you keep your place.",
            ),
            Self::Navigated => (
                "The tab has left this page",
                "Your MCP clients cannot use it. If the tab comes back in the next few minutes, you keep your place.",
            ),
            Self::Disconnected => (
                "The tab is not connected",
                "It may be closed, asleep or offline, so your MCP clients cannot use it. If it comes back, you keep your place.",
            ),
        }
    }
}

impl Cause {
    /// A heading and a sentence.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::PageGone => (
                "The page is no longer shared",
                "The tab has closed, or its sharing was ended. Ask the person there to share it again.",
            ),
            Self::Denied => ("You were not let in", "The tab did not let you in."),
            Self::Unanswered => ("Nobody answered", "Nobody at the tab answered your request in time."),
            Self::Left => ("You have left", "Your MCP clients can no longer use the page."),
            Self::Revoked => (
                "You were removed",
                "Your place on the page was taken back, so your MCP clients can no longer use it.",
            ),
            Self::SessionEnded => ("The session has ended", "Your MCP clients can no longer use the page."),
            Self::IdledOut => {
                ("Your place has lapsed", "Your MCP clients had not used the page for a long time.")
            }
            Self::Unknown => {
                ("You are not on this page", "Your place there has ended, or you have not joined it.")
            }
        }
    }

    pub fn http_status(self) -> StatusCode {
        match self {
            Self::Left => StatusCode::OK,
            Self::PageGone | Self::SessionEnded => StatusCode::GONE,
            _ => StatusCode::FORBIDDEN,
        }
    }

    /// Whether the invite that they came by is of no more use to them.
    pub fn closes_invite(self) -> bool {
        matches!(self, Self::PageGone | Self::SessionEnded | Self::Revoked)
    }
}

/// What someone in this role can do there.
pub fn ability(role: Role, may_propose: bool) -> &'static str {
    match role {
        Role::Driver => "control it",
        _ if may_propose => "watch, and propose changes for the person there to accept",
        _ => "watch",
    }
}
