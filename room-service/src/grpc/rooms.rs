//! The `Rooms` service, which the MCP gateway calls.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt as _;
use tabwire_ids::{ProposalId, TenantId, UserId};
use tabwire_platform::{
    clock::now_ms,
    grpc::{Outbox, ReplyStream, unavailable},
    rate::PerMinute,
};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{
        self, CallCommand, CallReply, DetachReply, FindCodeReply, FindCodeRequest, FindInviteReply,
        FindInviteRequest, ListPagesReply, ListPagesRequest, ListToolsReply, Page, PageRequest, PairReply,
        PairRequest, ProposalReply, ProposalRequest, ProposalView, ReadStateReply, ReadStateRequest,
        Redirect, StateView, ToolListing, find_code_reply, find_invite_reply, list_tools_reply, pair_reply,
        proposal_reply, read_state_reply, rooms_server::Rooms,
    },
};
use tabwire_room_core::{Caller, Credential, Invite, Revision, RoomKey, code_digest};
use tonic::{Request, Response, Result, Streaming};

use super::call_stream::{CallRate, CallStream, rate_limited};
use crate::{actor::RoomActor, registry::Registry};

const MAX_WAIT: Duration = Duration::from_secs(60);
/// For a page that is expected back.
const WAKE_TIMEOUT: Duration = Duration::from_secs(10);
const CODES_PER_MINUTE: u32 = 60;

pub struct RoomsApi {
    registry: Arc<Registry>,
    call_rate: Arc<CallRate>,
    guess_rate: PerMinute<(TenantId, UserId)>,
}

/// Why a request about a page has no answer from here.
enum Failure {
    Refused(Refusal),
    Redirect(Redirect),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self::Refused(reason.into())
    }
}

impl From<Redirect> for Failure {
    fn from(redirect: Redirect) -> Self {
        Self::Redirect(redirect)
    }
}

/// For a store that is down. The gateway asks again.
fn try_again<E>(_: E) -> Failure {
    Redirect::default().into()
}

/// A refusal goes in the reply, and a redirect becomes a status.
fn to_outcome<T, O>(result: Result<T, Failure>, ok: fn(T) -> O, refused: fn(Refusal) -> O) -> Result<O> {
    match result {
        Ok(value) => Ok(ok(value)),
        Err(Failure::Refused(refusal)) => Ok(refused(refusal)),
        Err(Failure::Redirect(redirect)) => Err(redirect.into()),
    }
}

fn parse_caller(caller: Option<room::Caller>) -> Option<(TenantId, Caller)> {
    let caller = caller?;
    Some((TenantId::parse(&caller.tenant)?, Caller::parse(caller)?))
}

fn wait_limit(wait_ms: u32) -> Duration {
    Duration::from_millis(wait_ms.into()).min(MAX_WAIT)
}

async fn wait_until_stored(actor: &RoomActor, revision: Revision) -> Result<(), Failure> {
    if actor.wait_until_stored(revision).await? { Ok(()) } else { Err(Reason::RelayUnavailable.into()) }
}

impl RoomsApi {
    pub fn new(registry: Arc<Registry>, calls_per_minute: u32) -> Self {
        let call_rate = Arc::new(PerMinute::new(calls_per_minute));
        Self { registry, call_rate, guess_rate: PerMinute::new(CODES_PER_MINUTE) }
    }

    async fn find_room(
        &self,
        caller: Option<room::Caller>,
        page_id: &str,
        if_none: Reason,
    ) -> Result<(Arc<RoomActor>, Caller), Failure> {
        let (tenant, caller) = parse_caller(caller).ok_or(if_none)?;
        let key = RoomKey::parse(&tenant, page_id).ok_or(if_none)?;
        Ok((self.registry.find(&key).await?.ok_or(if_none)?, caller))
    }

    async fn try_find_code(&self, request: FindCodeRequest) -> Result<String, Failure> {
        let if_none = if request.code.is_empty() { Reason::NoOwnPage } else { Reason::CodeInvalid };
        let (tenant, caller) = parse_caller(request.caller).ok_or(if_none)?;
        if caller.user.profile.guest {
            return Err(Reason::InviteRequired.into());
        }
        let services = &self.registry.services;
        let page_id = if request.code.is_empty() {
            services.store.listings.own_page(&tenant, caller.id()).await.map_err(try_again)?
        } else {
            let digest = code_digest(&request.code).ok_or(if_none)?;
            services.find_code(&tenant, &digest).await.map_err(try_again)?
        };
        // Counted after the look-up, so that waiting for presence to return uses up no guesses.
        let within_limit = self.guess_rate.check(|| (tenant, caller.user.id));
        within_limit.map_err(|over| rate_limited(Reason::TooManyGuesses, over))?;
        Ok(page_id.ok_or(if_none)?.to_string())
    }

    async fn try_pair(&self, request: PairRequest) -> Result<Page, Failure> {
        let (credential, if_none) = match (&*request.invite_digest, &*request.code) {
            _ if request.inquire => (None, Reason::RequestDenied),
            ("", "") => (Some(Credential::PageToken), Reason::NoOwnPage),
            ("", code) => (Some(Credential::Code(code)), Reason::CodeInvalid),
            (digest, _) => (Some(Credential::Invite(digest)), Reason::InviteInvalid),
        };
        let (actor, caller) = self.find_room(request.caller, &request.page_id, if_none).await?;
        if let Some(credential) = credential {
            if !actor.query(|room| room.is_claimed())
                && let Some(quota) =
                    self.registry.services.exhausted_quota(&actor.claim.key).await.map_err(try_again)?
            {
                return Err(Refusal::at_limit(Reason::OverPageQuota, quota as usize).into());
            }
            actor.apply(|room| room.handle_join(&caller, credential, request.repeat))??;
        }
        let outcome =
            actor.wait_for(wait_limit(request.wait_ms), |room| room.join_outcome(caller.id())).await?;
        Ok(outcome.ok_or(Reason::RequestPending)??)
    }

    async fn try_list_tools(&self, request: PageRequest) -> Result<ToolListing, Failure> {
        let (actor, caller) = self.find_room(request.caller, &request.page_id, Reason::NotAttached).await?;
        actor.apply(|room| {
            if !request.idle {
                room.handle_activity(&caller);
            }
        })?;
        let listing = actor.wait_for(WAKE_TIMEOUT, |room| room.list_tools(&caller.user)).await?;
        Ok(listing.ok_or(Reason::PageAsleep)??)
    }

    async fn try_detach(&self, request: PageRequest) -> Result<(), Failure> {
        let (actor, caller) = self.find_room(request.caller, &request.page_id, Reason::NotAttached).await?;
        let revision = actor.apply(|room| room.handle_detach(caller.id()))??;
        wait_until_stored(&actor, revision).await
    }

    async fn try_read_state(&self, mut request: ReadStateRequest) -> Result<StateView, Failure> {
        let (actor, caller) =
            self.find_room(request.caller.take(), &request.page_id, Reason::NotAttached).await?;
        actor.wait_for(WAKE_TIMEOUT, |room| room.awake_page(caller.id())).await?;
        Ok(actor.apply(|room| room.handle_read_state(&caller, &request))??)
    }

    async fn proposal(&self, request: ProposalRequest, withdraw: bool) -> Result<Response<ProposalReply>> {
        use proposal_reply::Outcome;
        let outcome =
            to_outcome(self.try_proposal(request, withdraw).await, Outcome::Proposal, Outcome::Refusal)?;
        Ok(Response::new(ProposalReply { outcome: Some(outcome) }))
    }

    async fn try_proposal(&self, request: ProposalRequest, withdraw: bool) -> Result<ProposalView, Failure> {
        let (actor, caller) = self.find_room(request.caller, &request.page_id, Reason::NotAttached).await?;
        let id = ProposalId::parse(&request.proposal_id);
        if let Some(id) = &id {
            if withdraw {
                let revision = actor.apply(|room| room.handle_withdraw(caller.id(), id))??;
                wait_until_stored(&actor, revision).await?;
            }
            let limit = wait_limit(request.wait_ms);
            actor.wait_until(limit, |room| !room.is_proposal_open(caller.id(), id)).await?;
        }
        Ok(actor.query(|room| room.proposal(caller.id(), id.as_ref()))?)
    }
}

#[tonic::async_trait]
impl Rooms for RoomsApi {
    async fn reserve_code(
        self: Arc<Self>,
        _: Request<room::ReserveCodeRequest>,
    ) -> Result<Response<room::ReserveCodeReply>> {
        Err(tonic::Status::unimplemented("ReserveCode"))
    }

    async fn withdraw_request(
        self: Arc<Self>,
        _: Request<PageRequest>,
    ) -> Result<Response<room::WithdrawRequestReply>> {
        Err(tonic::Status::unimplemented("WithdrawRequest"))
    }

    type CallsStream = ReplyStream<CallReply>;

    async fn calls(
        self: Arc<Self>,
        request: Request<Streaming<CallCommand>>,
    ) -> Result<Response<Self::CallsStream>> {
        let (replies, stream) = Outbox::new();
        let calls = CallStream { registry: self.registry.clone(), rate: self.call_rate.clone(), replies };
        tokio::spawn(async move {
            let mut commands = pin!(calls.replies.until_closed(request.into_inner()));
            while let Some(command) = commands.next().await {
                calls.dispatch(command);
            }
            calls.replies.close();
        });
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }

    async fn find_code(
        self: Arc<Self>,
        request: Request<FindCodeRequest>,
    ) -> Result<Response<FindCodeReply>> {
        use find_code_reply::Outcome;
        let outcome =
            to_outcome(self.try_find_code(request.into_inner()).await, Outcome::PageId, Outcome::Refusal)?;
        Ok(Response::new(FindCodeReply { outcome: Some(outcome) }))
    }

    async fn find_invite(
        self: Arc<Self>,
        request: Request<FindInviteRequest>,
    ) -> Result<Response<FindInviteReply>> {
        let FindInviteRequest { tenant, digest } = request.into_inner();
        let Some(tenant) = TenantId::parse(&tenant) else {
            return Ok(Response::new(FindInviteReply::default()));
        };
        let found =
            self.registry.services.store.listings.invite(&tenant, &digest).await.map_err(unavailable)?;
        let invite = match found.map(|(page, stored)| (page, Invite::from(stored))) {
            Some((page, invite)) if invite.is_usable(now_ms()) => Some(find_invite_reply::Invite {
                page_id: page.id,
                origin: page.origin,
                title: page.title,
                agent: invite.agent(),
                label: invite.terms.label,
                role: invite.terms.role,
                is_one_use: invite.terms.uses == 1,
            }),
            _ => None,
        };
        Ok(Response::new(FindInviteReply { invite }))
    }

    async fn pair(self: Arc<Self>, request: Request<PairRequest>) -> Result<Response<PairReply>> {
        use pair_reply::Outcome;
        let outcome = to_outcome(self.try_pair(request.into_inner()).await, Outcome::Page, Outcome::Refusal)?;
        Ok(Response::new(PairReply { outcome: Some(outcome) }))
    }

    async fn list_pages(
        self: Arc<Self>,
        request: Request<ListPagesRequest>,
    ) -> Result<Response<ListPagesReply>> {
        let Some((tenant, caller)) = parse_caller(request.into_inner().caller) else {
            return Ok(Response::new(ListPagesReply::default()));
        };
        let listings = &self.registry.services.store.listings;
        let stored = listings.pages_of(&tenant, caller.id()).await.map_err(unavailable)?;
        let freshest = |stored: Page| {
            let actor = RoomKey::parse(&tenant, &stored.id).and_then(|key| self.registry.get_current(&key));
            let live = actor.and_then(|actor| actor.apply(|room| room.view().page_for(caller.id())).ok());
            live.unwrap_or(Some(stored))
        };
        Ok(Response::new(ListPagesReply { pages: stored.into_iter().filter_map(freshest).collect() }))
    }

    async fn list_tools(self: Arc<Self>, request: Request<PageRequest>) -> Result<Response<ListToolsReply>> {
        use list_tools_reply::Outcome;
        let outcome =
            to_outcome(self.try_list_tools(request.into_inner()).await, Outcome::Listing, Outcome::Refusal)?;
        Ok(Response::new(ListToolsReply { outcome: Some(outcome) }))
    }

    async fn detach(self: Arc<Self>, request: Request<PageRequest>) -> Result<Response<DetachReply>> {
        let refusal = to_outcome(self.try_detach(request.into_inner()).await, |()| None, Some)?;
        Ok(Response::new(DetachReply { refusal, ..Default::default() }))
    }

    async fn read_state(
        self: Arc<Self>,
        request: Request<ReadStateRequest>,
    ) -> Result<Response<ReadStateReply>> {
        use read_state_reply::Outcome;
        let outcome =
            to_outcome(self.try_read_state(request.into_inner()).await, Outcome::View, Outcome::Refusal)?;
        Ok(Response::new(ReadStateReply { outcome: Some(outcome) }))
    }

    async fn get_proposal(
        self: Arc<Self>,
        request: Request<ProposalRequest>,
    ) -> Result<Response<ProposalReply>> {
        self.proposal(request.into_inner(), false).await
    }

    async fn withdraw_proposal(
        self: Arc<Self>,
        request: Request<ProposalRequest>,
    ) -> Result<Response<ProposalReply>> {
        self.proposal(request.into_inner(), true).await
    }
}
