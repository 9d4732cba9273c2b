//! The `Rooms` service, which the MCP gateway calls.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt as _;
use tabwire_platform::{
    clock::now_ms,
    grpc::{Outbox, ReplyStream, unavailable},
    rate::PerMinute,
};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{
        CallCommand, CallReply, Caller, DetachReply, FindCodeReply, FindCodeRequest, FindInviteReply,
        FindInviteRequest, ListPagesReply, ListPagesRequest, ListToolsReply, Page, PageRequest, PairReply,
        PairRequest, ProposalReply, ProposalRequest, ProposalView, ReadStateReply, ReadStateRequest,
        Redirect, StateView, ToolListing, find_code_reply, find_invite_reply, list_tools_reply, pair_reply,
        proposal_reply, read_state_reply, rooms_server::Rooms,
    },
};
use tonic::{Request, Response, Result, Streaming};

use crate::{
    clients::call_stream::{CallRate, CallStream, rate_limited},
    host::Host,
    key::{RoomKey, code_key},
    replica::Replica,
    room::{Revision, Room, pairing::code_digest},
};

const MAX_WAIT: Duration = Duration::from_secs(60);
const WAKE_WAIT: Duration = Duration::from_secs(10);
const CODES_PER_MINUTE: u32 = 60;

pub struct ClientApi {
    replica: Arc<Replica>,
    call_rate: Arc<CallRate>,
    /// By tenant and user.
    guess_rate: PerMinute<[String; 2]>,
}

/// Why a request about a page has no answer from here.
enum Miss {
    Refused(Refusal),
    Redirect(Redirect),
}

impl<R: Into<Refusal>> From<R> for Miss {
    fn from(refusal: R) -> Self {
        Self::Refused(refusal.into())
    }
}

fn patience(wait_ms: u32) -> Duration {
    Duration::from_millis(wait_ms.into()).min(MAX_WAIT)
}

/// For a store that is down. The gateway asks again.
fn try_again<E>(_: E) -> Miss {
    Miss::Redirect(Redirect::default())
}

async fn stored(host: &Host, revision: Revision) -> Result<(), Miss> {
    let is_stored = host.until_stored(revision).await.map_err(Miss::Redirect)?;
    if is_stored { Ok(()) } else { Err(Reason::RelayUnavailable.into()) }
}

/// Keeps a refusal for the reply, and turns a redirection into a status.
fn settle<T>(attempt: Result<T, Miss>) -> Result<Result<T, Refusal>> {
    match attempt {
        Ok(value) => Ok(Ok(value)),
        Err(Miss::Refused(refusal)) => Ok(Err(refusal)),
        Err(Miss::Redirect(redirect)) => Err(redirect.into()),
    }
}

impl ClientApi {
    pub fn new(replica: Arc<Replica>, calls_per_minute: u32) -> Self {
        let call_rate = Arc::new(PerMinute::new(calls_per_minute));
        Self { replica, call_rate, guess_rate: PerMinute::new(CODES_PER_MINUTE) }
    }

    async fn room(&self, caller: &Caller, page_id: &str, if_none: Reason) -> Result<Arc<Host>, Miss> {
        let found =
            self.replica.find(&RoomKey::new(&caller.tenant, page_id)).await.map_err(Miss::Redirect)?;
        Ok(found.ok_or(if_none)?)
    }

    async fn try_find_code(&self, caller: &Caller, code: &str) -> Result<String, Miss> {
        if caller.is_guest() {
            return Err(Reason::InviteRequired.into());
        }
        let (page_id, if_none) = if code.is_empty() {
            (
                self.replica.store.own_page(&caller.tenant, caller.user_id()).await.map_err(try_again)?,
                Reason::NoOwnPage,
            )
        } else {
            let key = code_key(&caller.tenant, &code_digest(code).ok_or(Reason::CodeInvalid)?);
            (self.replica.presence.get(&key).await.map_err(try_again)?, Reason::CodeInvalid)
        };
        // Counted after the look-up, so that waiting for presence to return uses up no guesses.
        let key = || [caller.tenant.clone(), caller.user_id().to_owned()];
        self.guess_rate.check(key).map_err(|over| rate_limited(Reason::TooManyGuesses, over))?;
        Ok(page_id.ok_or(if_none)?)
    }

    async fn make_request(&self, caller: &Caller, request: &PairRequest) -> Result<Arc<Host>, Miss> {
        let if_none = match (&*request.invite_digest, &*request.code) {
            ("", "") => Reason::NoOwnPage,
            ("", _) => Reason::CodeInvalid,
            _ => Reason::InviteInvalid,
        };
        let host = self.room(caller, &request.page_id, if_none).await?;
        if !host.peek(Room::is_claimed)
            && let Some(quota) = self.replica.full_quota(&host.key).await.map_err(try_again)?
        {
            return Err(Refusal::at_limit(Reason::OverPageQuota, quota as usize).into());
        }
        let asked = host.apply(|room| {
            if !request.invite_digest.is_empty() {
                room.redeem_invite(&request.invite_digest, caller)
            } else if request.repeat && room.is_waiting(caller) {
                Ok(())
            } else if request.code.is_empty() {
                room.ask_as_own_user(caller)
            } else {
                match room.redeem(&code_digest(&request.code).unwrap_or_default(), caller) {
                    // An earlier try used the code up, and has been answered since.
                    Err(refusal)
                        if refusal.reason() == Reason::CodeInvalid
                            && request.repeat
                            && room.is_seated(caller.user_id()) =>
                    {
                        Ok(())
                    }
                    asked => asked,
                }
            }
        });
        asked.map_err(Miss::Redirect)??;
        Ok(host)
    }

    async fn try_pair(&self, mut request: PairRequest) -> Result<Page, Miss> {
        let caller = &request.caller.take().unwrap_or_default();
        let host = match request.inquire {
            true => self.room(caller, &request.page_id, Reason::RequestDenied).await?,
            false => self.make_request(caller, &request).await?,
        };
        let outcome = |room: &Room| room.pairing_outcome(caller);
        let outcome = host.wait_for(patience(request.wait_ms), outcome).await.map_err(Miss::Redirect)?;
        Ok(outcome.ok_or(Reason::RequestPending)??)
    }

    async fn try_list_tools(&self, request: PageRequest) -> Result<ToolListing, Miss> {
        let caller = &request.caller.unwrap_or_default();
        let host = self.room(caller, &request.page_id, Reason::NotAttached).await?;
        host.apply(|room| !request.idle && room.note_use(caller)).map_err(Miss::Redirect)?;
        let listing =
            host.wait_for(WAKE_WAIT, |room| room.list_tools(caller)).await.map_err(Miss::Redirect)?;
        Ok(listing.ok_or(Reason::PageAsleep)??)
    }

    async fn try_detach(&self, caller: &Caller, page_id: &str) -> Result<(), Miss> {
        let host = self.room(caller, page_id, Reason::NotAttached).await?;
        let revision = host.apply(|room| room.detach(caller)).map_err(Miss::Redirect)??;
        stored(&host, revision).await
    }

    async fn try_read_state(&self, mut request: ReadStateRequest) -> Result<StateView, Miss> {
        let caller = &request.caller.take().unwrap_or_default();
        let host = self.room(caller, &request.page_id, Reason::NotAttached).await?;
        host.wait_for(WAKE_WAIT, |room| room.reach(caller)).await.map_err(Miss::Redirect)?;
        Ok(host.apply(|room| room.read_state(caller, &request)).map_err(Miss::Redirect)??)
    }

    async fn proposal(&self, request: ProposalRequest, withdraw: bool) -> Result<Response<ProposalReply>> {
        use proposal_reply::Outcome;
        let found = settle(self.try_proposal(request, withdraw).await)?;
        Ok(Response::new(ProposalReply {
            outcome: Some(found.map_or_else(Outcome::Refusal, Outcome::Proposal)),
        }))
    }

    async fn try_proposal(&self, request: ProposalRequest, withdraw: bool) -> Result<ProposalView, Miss> {
        let (caller, id) = (&request.caller.unwrap_or_default(), &request.proposal_id);
        let host = self.room(caller, &request.page_id, Reason::NotAttached).await?;
        if withdraw {
            stored(&host, host.apply(|room| room.withdraw_proposal(caller, id)).map_err(Miss::Redirect)??)
                .await?;
        }
        let has_ended = |room: &Room| (!matches!(room.proposal(caller, id), Ok((_, true)))).then_some(());
        host.wait_for(patience(request.wait_ms), has_ended).await.map_err(Miss::Redirect)?;
        Ok(host.peek(|room| room.proposal(caller, id))?.0)
    }
}

#[tonic::async_trait]
impl Rooms for ClientApi {
    type CallsStream = ReplyStream<CallReply>;

    async fn calls(
        self: Arc<Self>,
        request: Request<Streaming<CallCommand>>,
    ) -> Result<Response<Self::CallsStream>> {
        let (replies, stream) = Outbox::new();
        tokio::spawn(async move {
            let mut commands = pin!(replies.until_closed(request.into_inner()));
            let calls = CallStream {
                replica: self.replica.clone(),
                rate: self.call_rate.clone(),
                replies: replies.clone(),
            };
            while let Some(command) = commands.next().await {
                calls.obey(command);
            }
            replies.close();
        });
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }

    async fn find_code(
        self: Arc<Self>,
        request: Request<FindCodeRequest>,
    ) -> Result<Response<FindCodeReply>> {
        use find_code_reply::Outcome;
        let FindCodeRequest { caller, code } = request.into_inner();
        let found = settle(self.try_find_code(&caller.unwrap_or_default(), &code).await)?;
        Ok(Response::new(FindCodeReply {
            outcome: Some(found.map_or_else(Outcome::Refusal, Outcome::PageId)),
        }))
    }

    async fn find_invite(
        self: Arc<Self>,
        request: Request<FindInviteRequest>,
    ) -> Result<Response<FindInviteReply>> {
        let FindInviteRequest { tenant, digest } = request.into_inner();
        let found = self.replica.store.invite(&tenant, &digest).await.map_err(unavailable)?;
        let invite = found.filter(|(_, invite)| invite.is_live(now_ms())).map(|(page, invite)| {
            find_invite_reply::Invite {
                page_id: page.id,
                origin: page.origin,
                title: page.title,
                agent: invite.agent(),
                label: invite.terms.label,
                role: invite.terms.role,
                is_one_use: invite.terms.uses == 1,
            }
        });
        Ok(Response::new(FindInviteReply { invite }))
    }

    async fn read_state(
        self: Arc<Self>,
        request: Request<ReadStateRequest>,
    ) -> Result<Response<ReadStateReply>> {
        use read_state_reply::Outcome;
        let read = settle(self.try_read_state(request.into_inner()).await)?;
        Ok(Response::new(ReadStateReply { outcome: Some(read.map_or_else(Outcome::Refusal, Outcome::View)) }))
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

    async fn pair(self: Arc<Self>, request: Request<PairRequest>) -> Result<Response<PairReply>> {
        use pair_reply::Outcome;
        let paired = settle(self.try_pair(request.into_inner()).await)?;
        Ok(Response::new(PairReply { outcome: Some(paired.map_or_else(Outcome::Refusal, Outcome::Page)) }))
    }

    async fn list_pages(
        self: Arc<Self>,
        request: Request<ListPagesRequest>,
    ) -> Result<Response<ListPagesReply>> {
        let caller = request.into_inner().caller.unwrap_or_default();
        let stored =
            self.replica.store.pages_of(&caller.tenant, caller.user_id()).await.map_err(unavailable)?;
        let freshest = |stored: Page| {
            let host = self.replica.at_hand(&RoomKey::new(&caller.tenant, &stored.id));
            host.and_then(|host| host.apply(|room| room.page(&caller)).ok()).unwrap_or(Some(stored))
        };
        Ok(Response::new(ListPagesReply { pages: stored.into_iter().filter_map(freshest).collect() }))
    }

    async fn list_tools(self: Arc<Self>, request: Request<PageRequest>) -> Result<Response<ListToolsReply>> {
        use list_tools_reply::Outcome;
        let listed = settle(self.try_list_tools(request.into_inner()).await)?;
        Ok(Response::new(ListToolsReply {
            outcome: Some(listed.map_or_else(Outcome::Refusal, Outcome::Listing)),
        }))
    }

    async fn detach(self: Arc<Self>, request: Request<PageRequest>) -> Result<Response<DetachReply>> {
        let PageRequest { caller, page_id, .. } = request.into_inner();
        let detached = settle(self.try_detach(&caller.unwrap_or_default(), &page_id).await)?;
        Ok(Response::new(DetachReply { refusal: detached.err() }))
    }
}
