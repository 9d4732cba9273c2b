//! What the gateway asks of a room, other than a call.

use std::time::Duration;

use tabwire_platform::{grpc::Channel, hex_digest};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{
        Caller, FindCodeRequest, FindInviteRequest, ListPagesRequest, Page, PageRequest, PairRequest,
        ProposalReply, ProposalRequest, ProposalView, ReadStateRequest, StateView, ToolListing,
        find_code_reply, find_invite_reply::Invite, list_tools_reply, pair_reply, proposal_reply,
        read_state_reply, rooms_client::RoomsClient,
    },
};
use tokio::time::Instant;

use crate::rooms::{PAIR_WAIT, Rooms};

impl Rooms {
    pub async fn list_pages(&self, caller: &Caller) -> Result<Vec<Page>, Refusal> {
        let request = &ListPagesRequest { caller: Some(caller.clone()) };
        Ok(self
            .ask(caller, None, |mut rooms, _| async move { rooms.list_pages(request.clone()).await })
            .await?
            .pages)
    }

    pub async fn pair(&self, caller: &Caller, code: &str) -> Result<Page, Refusal> {
        let (started, page_id) = (Instant::now(), self.find_code(caller, code).await?);
        self.request_seat(caller, &page_id, code, PAIR_WAIT.saturating_sub(started.elapsed())).await
    }

    /// A link for several people is redeemed in a browser, where each gets an identity of their own.
    pub async fn pair_by_invite(&self, caller: &Caller, secret: &str) -> Result<Page, Refusal> {
        let (started, invite) = (Instant::now(), self.find_invite(&caller.tenant, secret).await?);
        match invite {
            Invite { agent: Some(_), .. } => Err(Reason::InviteInvalid.into()),
            Invite { is_one_use: false, .. } => Err(Reason::InviteNeedsABrowser.into()),
            Invite { page_id, .. } => {
                self.redeem_invite(caller, &page_id, secret, PAIR_WAIT.saturating_sub(started.elapsed()))
                    .await
            }
        }
    }

    pub async fn find_code(&self, caller: &Caller, code: &str) -> Result<String, Refusal> {
        let request = &FindCodeRequest { caller: Some(caller.clone()), code: code.into() };
        let found = self
            .ask(caller, None, |mut rooms, _| async move { rooms.find_code(request.clone()).await })
            .await?;
        match found.outcome.ok_or(Reason::RelayUnavailable)? {
            find_code_reply::Outcome::PageId(page_id) => Ok(page_id),
            find_code_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn request_seat(
        &self,
        caller: &Caller,
        page_id: &str,
        code: &str,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        self.await_seat(
            caller,
            PairRequest { page_id: page_id.into(), code: code.into(), ..PairRequest::default() },
            wait,
        )
        .await
    }

    /// `secret` is a link's, or an agent token.
    pub async fn find_invite(&self, tenant: &str, secret: &str) -> Result<Invite, Refusal> {
        let request = &FindInviteRequest { tenant: tenant.into(), digest: hex_digest(secret) };
        let nobody = Caller { tenant: tenant.into(), ..Caller::default() };
        let found =
            self.ask(&nobody, None, |mut rooms, _| async move { rooms.find_invite(request.clone()).await });
        Ok(found.await?.invite.ok_or(Reason::InviteInvalid)?)
    }

    /// Someone who has a seat, or waits for one, uses nothing up.
    pub async fn redeem_invite(
        &self,
        caller: &Caller,
        page_id: &str,
        secret: &str,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        self.await_seat(
            caller,
            PairRequest {
                page_id: page_id.into(),
                invite_digest: hex_digest(secret),
                ..PairRequest::default()
            },
            wait,
        )
        .await
    }

    /// What has become of an earlier request.
    pub async fn inquire(&self, caller: &Caller, page_id: &str, wait: Duration) -> Result<Page, Refusal> {
        self.await_seat(
            caller,
            PairRequest { page_id: page_id.into(), inquire: true, ..PairRequest::default() },
            wait,
        )
        .await
    }

    async fn await_seat(
        &self,
        caller: &Caller,
        request: PairRequest,
        wait: Duration,
    ) -> Result<Page, Refusal> {
        let (request, deadline) =
            (&PairRequest { caller: Some(caller.clone()), ..request }, Instant::now() + wait);
        let pair = |mut rooms: RoomsClient<Channel>, repeat| async move {
            let wait_ms = deadline.saturating_duration_since(Instant::now()).as_millis() as u32;
            rooms.pair(PairRequest { repeat, wait_ms, ..request.clone() }).await
        };
        match self.ask(caller, Some(&request.page_id), pair).await?.outcome.ok_or(Reason::RelayUnavailable)? {
            pair_reply::Outcome::Page(page) => Ok(page),
            pair_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn list_tools(&self, caller: &Caller, page_id: &str) -> Result<ToolListing, Refusal> {
        self.ask_for_tools(caller, page_id, false).await
    }

    /// The same, but it does not keep the attachment from idling out.
    pub async fn peek_at_tools(&self, caller: &Caller, page_id: &str) -> Result<ToolListing, Refusal> {
        self.ask_for_tools(caller, page_id, true).await
    }

    async fn ask_for_tools(
        &self,
        caller: &Caller,
        page_id: &str,
        idle: bool,
    ) -> Result<ToolListing, Refusal> {
        let request = &PageRequest { caller: Some(caller.clone()), page_id: page_id.into(), idle };
        let listed =
            self.ask(
                caller,
                Some(page_id),
                |mut rooms, _| async move { rooms.list_tools(request.clone()).await },
            );
        match listed.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            list_tools_reply::Outcome::Listing(listing) => Ok(listing),
            list_tools_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn detach(&self, caller: &Caller, page_id: &str) -> Result<(), Refusal> {
        let request = &PageRequest { caller: Some(caller.clone()), page_id: page_id.into(), idle: false };
        let detached = self
            .ask(caller, Some(page_id), |mut rooms, _| async move { rooms.detach(request.clone()).await });
        detached.await?.refusal.map_or(Ok(()), Err)
    }

    pub async fn read_state(&self, caller: &Caller, page_id: &str) -> Result<StateView, Refusal> {
        self.ask_for_state(&ReadStateRequest {
            caller: Some(caller.clone()),
            page_id: page_id.into(),
            ..ReadStateRequest::default()
        })
        .await
    }

    /// Whether the caller is attached to a page that has not gone. It may be asleep.
    pub async fn check_seat(&self, caller: &Caller, page_id: &str) -> Result<(), Refusal> {
        match self.read_state(caller, page_id).await {
            Err(refusal) if refusal.reason() != Reason::PageAsleep => Err(refusal),
            _ => Ok(()),
        }
    }

    pub async fn ask_for_state(&self, request: &ReadStateRequest) -> Result<StateView, Refusal> {
        let caller = request.caller.as_ref().ok_or(Reason::NotAttached)?;
        let read = self.ask(caller, Some(&request.page_id), |mut rooms, _| async move {
            rooms.read_state(request.clone()).await
        });
        match read.await?.outcome.ok_or(Reason::RelayUnavailable)? {
            read_state_reply::Outcome::View(view) => Ok(view),
            read_state_reply::Outcome::Refusal(refusal) => Err(refusal),
        }
    }

    pub async fn get_proposal(
        &self,
        caller: &Caller,
        page_id: &str,
        id: &str,
        wait: Duration,
    ) -> Result<ProposalView, Refusal> {
        let deadline = Instant::now() + wait;
        let get = |mut rooms: RoomsClient<Channel>, _| async move {
            let wait_ms = deadline.saturating_duration_since(Instant::now()).as_millis() as u32;
            rooms.get_proposal(ProposalRequest { wait_ms, ..about_proposal(caller, page_id, id) }).await
        };
        proposal_of(self.ask(caller, Some(page_id), get).await?)
    }

    pub async fn withdraw_proposal(
        &self,
        caller: &Caller,
        page_id: &str,
        id: &str,
    ) -> Result<ProposalView, Refusal> {
        let withdraw = |mut rooms: RoomsClient<Channel>, _| async move {
            rooms.withdraw_proposal(about_proposal(caller, page_id, id)).await
        };
        proposal_of(self.ask(caller, Some(page_id), withdraw).await?)
    }
}

fn about_proposal(caller: &Caller, page_id: &str, id: &str) -> ProposalRequest {
    ProposalRequest {
        caller: Some(caller.clone()),
        page_id: page_id.into(),
        proposal_id: id.into(),
        wait_ms: 0,
    }
}

fn proposal_of(reply: ProposalReply) -> Result<ProposalView, Refusal> {
    match reply.outcome.ok_or(Reason::RelayUnavailable)? {
        proposal_reply::Outcome::Proposal(view) => Ok(view),
        proposal_reply::Outcome::Refusal(refusal) => Err(refusal),
    }
}
