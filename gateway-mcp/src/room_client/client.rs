//! Everything that the gateway asks of a room.

use std::time::Duration;

use tabwire_ids::{PageId, ProposalId, ReplicaId, or_empty};
use tabwire_platform::{
    grpc::{Channel, Peers},
    hex_digest,
};
use tabwire_proto::{
    link::{Reason, Refusal, Role, User},
    room::{
        CallRequest, Caller, FindCodeRequest, FindInviteRequest, ListPagesRequest, Page, PageRequest,
        PairRequest, ProposalReply, ProposalRequest, ProposalView, ReadStateRequest, Redirect, StateView,
        ToolListing, find_code_reply, find_invite_reply, list_tools_reply, pair_reply, proposal_reply,
        read_state_reply, rooms_client::RoomsClient,
    },
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};

use super::{
    calls::{self, CallHooks, Reply},
    routing::{OwnerSearch, PageKey, Replicas, SEARCH_TIMEOUT},
};

/// An open invite, or an agent token.
pub struct Invite {
    pub page_id: PageId,
    pub origin: String,
    /// The page wrote this and the label.
    pub title: String,
    pub label: String,
    pub role: Role,
    pub is_one_use: bool,
    /// The holder of an agent token.
    pub agent: Option<User>,
}

impl Invite {
    fn from_wire(invite: find_invite_reply::Invite) -> Option<Self> {
        let role = invite.role();
        let find_invite_reply::Invite { page_id, origin, title, label, is_one_use, agent, .. } = invite;
        Some(Self { page_id: PageId::parse(&page_id)?, origin, title, label, role, is_one_use, agent })
    }
}

pub struct RoomClient {
    replicas: Replicas,
}

impl RoomClient {
    /// Returns once a replica can be reached.
    pub async fn connect(peers: Peers) -> Self {
        Self { replicas: Replicas::connect(peers).await }
    }

    /// Returns the reply, and the page's origin if the caller may know it.
    pub fn call(
        &self,
        request: &mut CallRequest,
        cancelled: &CancellationToken,
        hooks: &impl CallHooks,
    ) -> impl Future<Output = (Reply, String)> {
        calls::call(&self.replicas, request, cancelled, hooks)
    }

    /// For a call that the gateway itself has refused.
    pub fn audit_refusal(&self, request: &CallRequest, reason: Reason) {
        calls::audit_refusal(&self.replicas, request, reason);
    }

    pub async fn list_pages(&self, caller: &Caller) -> Result<Vec<Page>, Refusal> {
        let request = &ListPagesRequest { caller: Some(caller.clone()) };
        let reply = self.unary(None, |mut rooms, _| async move { rooms.list_pages(request.clone()).await });
        Ok(reply.await?.pages)
    }

    /// An empty code finds the open tab whose page token names the caller.
    pub async fn find_code(&self, caller: &Caller, code: &str) -> Result<PageId, Refusal> {
        let request = &FindCodeRequest { caller: Some(caller.clone()), code: code.into() };
        let reply = self.unary(None, |mut rooms, _| async move { rooms.find_code(request.clone()).await });
        match reply.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            find_code_reply::Outcome::PageId(id) => Ok(PageId::parse(&id).ok_or(Reason::CodeInvalid)?),
            find_code_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    /// `secret` is a link's, or an agent token. `None` if it is unknown, closed or used up.
    pub async fn find_invite(&self, tenant: &str, secret: &str) -> Result<Option<Invite>, Refusal> {
        let request = &FindInviteRequest { tenant: tenant.into(), digest: hex_digest(secret) };
        let reply = self.unary(None, |mut rooms, _| async move { rooms.find_invite(request.clone()).await });
        Ok(reply.await?.invite.and_then(Invite::from_wire))
    }

    /// Asks for a seat, and gives the operator `wait` to answer.
    pub async fn redeem_code(
        &self,
        caller: &Caller,
        page_id: &PageId,
        code: &str,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        self.pair(caller, page_id, PairRequest { code: code.into(), ..PairRequest::default() }, wait).await
    }

    /// The same by an invite. Someone who has a seat, or waits for one, uses nothing up.
    pub async fn redeem_invite(
        &self,
        caller: &Caller,
        page_id: &PageId,
        secret: &str,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        let request = PairRequest { invite_digest: hex_digest(secret), ..PairRequest::default() };
        self.pair(caller, page_id, request, wait).await
    }

    /// What has become of an earlier request for a seat.
    pub async fn poll_seat(
        &self,
        caller: &Caller,
        page_id: &PageId,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        self.pair(caller, page_id, PairRequest { inquire: true, ..PairRequest::default() }, wait).await
    }

    async fn pair(
        &self,
        caller: &Caller,
        page_id: &PageId,
        request: PairRequest,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        let request = &PairRequest { caller: Some(caller.clone()), page_id: page_id.into(), ..request };
        let deadline = Instant::now() + wait;
        let page = PageKey::new(&caller.tenant, page_id.clone());
        let reply = self.unary(Some(page), |mut rooms, repeat| async move {
            rooms.pair(PairRequest { repeat, wait_ms: millis_until(deadline), ..request.clone() }).await
        });
        match reply.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            pair_reply::Outcome::Page(page) => Ok(page),
            pair_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn list_tools(&self, caller: &Caller, page_id: &PageId) -> Result<ToolListing, Refusal> {
        self.request_tools(caller, page_id, false).await
    }

    /// The same, but it does not keep the attachment from idling out.
    pub async fn peek_at_tools(&self, caller: &Caller, page_id: &PageId) -> Result<ToolListing, Refusal> {
        self.request_tools(caller, page_id, true).await
    }

    async fn request_tools(
        &self,
        caller: &Caller,
        page_id: &PageId,
        idle: bool,
    ) -> Result<ToolListing, Refusal> {
        let request = &PageRequest { caller: Some(caller.clone()), page_id: page_id.into(), idle };
        let page = PageKey::new(&caller.tenant, page_id.clone());
        let reply =
            self.unary(Some(page), |mut rooms, _| async move { rooms.list_tools(request.clone()).await });
        match reply.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            list_tools_reply::Outcome::Listing(listing) => Ok(listing),
            list_tools_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn detach(&self, caller: &Caller, page_id: &PageId) -> Result<(), Refusal> {
        let request = &PageRequest { caller: Some(caller.clone()), page_id: page_id.into(), idle: false };
        let page = PageKey::new(&caller.tenant, page_id.clone());
        let reply = self.unary(Some(page), |mut rooms, _| async move { rooms.detach(request.clone()).await });
        reply.await?.refusal.map_or(Ok(()), Err)
    }

    pub async fn read_state(&self, caller: &Caller, page_id: &PageId) -> Result<StateView, Refusal> {
        let request =
            ReadStateRequest { caller: Some(caller.clone()), page_id: page_id.into(), ..Default::default() };
        self.request_state(PageKey::new(&caller.tenant, page_id.clone()), &request).await
    }

    /// Whether the caller is attached to a page that has not gone. It may be asleep.
    pub async fn check_seat(&self, caller: &Caller, page_id: &PageId) -> Result<(), Refusal> {
        match self.read_state(caller, page_id).await {
            Err(refusal) if refusal.reason() != Reason::PageAsleep => Err(refusal),
            _ => Ok(()),
        }
    }

    pub(super) async fn request_state(
        &self,
        page: PageKey,
        request: &ReadStateRequest,
    ) -> Result<StateView, Refusal> {
        let reply =
            self.unary(Some(page), |mut rooms, _| async move { rooms.read_state(request.clone()).await });
        match reply.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            read_state_reply::Outcome::View(view) => Ok(view),
            read_state_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn get_proposal(
        &self,
        caller: &Caller,
        page_id: &PageId,
        id: Option<&ProposalId>,
        wait: Duration,
    ) -> Result<ProposalView, Refusal> {
        let deadline = Instant::now() + wait;
        let page = PageKey::new(&caller.tenant, page_id.clone());
        let reply = self.unary(Some(page), |mut rooms, _| async move {
            rooms.get_proposal(proposal_request(caller, page_id, id, millis_until(deadline))).await
        });
        proposal_of(reply.await?)
    }

    pub async fn withdraw_proposal(
        &self,
        caller: &Caller,
        page_id: &PageId,
        id: Option<&ProposalId>,
    ) -> Result<ProposalView, Refusal> {
        let page = PageKey::new(&caller.tenant, page_id.clone());
        let reply = self.unary(Some(page), |mut rooms, _| async move {
            rooms.withdraw_proposal(proposal_request(caller, page_id, id, 0)).await
        });
        proposal_of(reply.await?)
    }

    pub(super) fn search(&self, page: PageKey) -> OwnerSearch<'_> {
        self.replicas.search(Some(page))
    }

    /// Calls a unary method on the page's owner, or on any replica if there is no page.
    /// `method` is told whether an earlier try may have had an effect.
    async fn unary<T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        page: Option<PageKey>,
        method: impl Fn(RoomsClient<Channel>, bool) -> F,
    ) -> Result<T, Refusal> {
        let mut search = self.replicas.search(page);
        let mut is_repeat = false;
        while let Some(peer_stream) = search.next(SEARCH_TIMEOUT).await {
            match method(RoomsClient::new(peer_stream.channel.clone()), is_repeat).await {
                Ok(reply) => {
                    search.found(&peer_stream);
                    return Ok(reply.into_inner());
                }
                Err(status) => {
                    let owner = ReplicaId::parse(&Redirect::from(status).replica);
                    is_repeat |= owner.is_none();
                    search.missed(owner);
                }
            }
        }
        Err(Reason::RelayUnavailable.into())
    }
}

pub fn millis_until(deadline: Instant) -> u32 {
    deadline.saturating_duration_since(Instant::now()).as_millis() as u32
}

fn proposal_request(
    caller: &Caller,
    page_id: &PageId,
    id: Option<&ProposalId>,
    wait_ms: u32,
) -> ProposalRequest {
    ProposalRequest {
        caller: Some(caller.clone()),
        page_id: page_id.into(),
        proposal_id: or_empty(id),
        wait_ms,
    }
}

fn proposal_of(reply: ProposalReply) -> Result<ProposalView, Refusal> {
    match reply.outcome.ok_or(Reason::RelayUnavailable)? {
        proposal_reply::Outcome::Proposal(view) => Ok(view),
        proposal_reply::Outcome::Refusal(refusal) => Err(refusal),
    }
}
