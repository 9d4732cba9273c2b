//! What can be asked of a room without changing it.

use tabwire_ids::{CallId, ProposalId, UserId};
use tabwire_proto::{
    link::{Hello, Reason, Refusal},
    room::{self, ProposalView, StateView, ToolListing},
};

use crate::{
    calls::Calls,
    context::Context,
    members::Members,
    page::{Opener, Page},
    published_state::PublishedState,
    revisions::Revision,
    user::User,
};

/// A method that returns `Option<Result<..>>` gives `None` while the answer is not known yet. Ask again after
/// the next round.
#[derive(Clone, Copy)]
pub struct RoomView<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) page: &'a Page,
    pub(crate) state: &'a PublishedState,
    pub(crate) members: &'a Members,
    pub(crate) calls: &'a Calls,
}

impl<'a> RoomView<'a> {
    pub fn origin(self) -> &'a str {
        &self.cx.origin
    }

    /// Whom the page's token names.
    pub fn page_user(self) -> Option<&'a UserId> {
        self.page.user()
    }

    /// Whether it counts toward its tenant's quota: it has a page token, a seat or a request.
    pub fn is_claimed(self) -> bool {
        self.page.user().is_some()
            || !self.members.seats.all().is_empty()
            || !self.members.requests().is_empty()
    }

    pub fn is_asleep(self) -> bool {
        self.page.link().asleep_since().is_some()
    }

    pub fn is_gone(self) -> bool {
        self.page.link().is_gone()
    }

    pub fn is_stored(self, revision: Revision) -> bool {
        self.cx.revisions.is_stored(revision)
    }

    /// Whether the next owner would find all that this one has acknowledged or begun.
    pub fn is_all_stored(self) -> bool {
        self.cx.revisions.is_clean()
    }

    /// Whether the page that says `hello` is this room's own. With another user signed in, it is not.
    pub fn accepts_resume(self, opener: &Opener, hello: &Hello) -> bool {
        opener.origin == self.origin()
            && opener.user.as_ref() == self.page.user()
            && self.page.accepts_resume(hello)
    }

    pub fn has_calls(self) -> bool {
        self.calls.callers().next().is_some()
    }

    /// Each client's call that is not finished, and whether it may have had an effect.
    pub fn open_calls(self) -> impl Iterator<Item = (&'a CallId, bool)> {
        self.calls.open_calls()
    }

    pub fn state(self) -> StateView {
        self.state.view(self.page, self.cx)
    }

    pub fn is_attached(self, user: &UserId) -> bool {
        self.members.role(user).is_some()
    }

    /// `None` for someone who is not attached.
    pub fn page_for(self, user: &UserId) -> Option<room::Page> {
        Some(room::Page {
            role: self.members.role(user)?.into(),
            id: self.cx.key.page_id.to_string(),
            origin: self.origin().to_owned(),
            title: self.page.title().to_owned(),
            state: self.page.link().state().into(),
            tool_count: self.page.catalog().count(),
            ..Default::default()
        })
    }

    /// The answer to the user's last request to join. Someone who is denied another seat keeps the old one.
    pub fn join_outcome(self, user: &UserId) -> Option<Result<room::Page, Refusal>> {
        if self.is_gone() {
            Some(Err(Reason::PageGone.into()))
        } else if self.members.is_waiting(user) {
            None
        } else if self.members.seats.get(user).is_some_and(|seat| !seat.wants_another) {
            self.page_for(user).map(Ok)
        } else {
            Some(Err(Reason::RequestDenied.into()))
        }
    }

    /// The page, if the user is attached and it is awake.
    pub fn awake_page(self, user: &UserId) -> Option<Result<room::Page, Refusal>> {
        let Some(page) = self.page_for(user) else { return Some(Err(Reason::NotAttached.into())) };
        if self.page.link().is_awake() {
            return Some(Ok(page));
        }
        self.page.link().unreachable(self.cx.now).map(|reason| Err(reason.into()))
    }

    pub fn list_tools(self, user: &User) -> Option<Result<ToolListing, Refusal>> {
        Some(self.awake_page(&user.id)?.and_then(|page| {
            // Descriptions can reveal as much about an account as a read does.
            if self.page.paused() == Some(Reason::Held) {
                return Err(Reason::Held.into());
            }
            Ok(self.page.catalog().listing(page, &user.profile, self.page.policy()))
        }))
    }

    /// Only its proposer can see a proposal. `id` is `None` if they named none.
    pub fn proposal(self, user: &UserId, id: Option<&ProposalId>) -> Result<ProposalView, Refusal> {
        match id.and_then(|id| self.calls.proposals.get(user, id)) {
            Some(proposal) => Ok(proposal.to_view(self.origin())),
            None if self.is_attached(user) => Err(Reason::NoSuchProposal.into()),
            None => Err(Reason::NotAttached.into()),
        }
    }

    /// Whether it is pending or running.
    pub fn is_proposal_open(self, user: &UserId, id: &ProposalId) -> bool {
        self.calls.proposals.get(user, id).is_some_and(|proposal| proposal.is_open())
    }
}
