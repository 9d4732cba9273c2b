//! The `Rooms` service, which the MCP gateway calls.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt as _;
use tabwire_platform::{
    clock::now_ms,
    grpc::{Outbox, ReplyStream, unavailable},
    rate::{OverLimit, PerMinute},
};
use tabwire_proto::{
    link::{Answer, Reason, Refusal},
    room::{
        CallCommand, CallReply, CallRequest, Caller, DetachReply, ListPagesReply, ListPagesRequest,
        ListToolsReply, Page, PageRequest, PairReply, PairRequest, ToolListing, call_command,
        list_tools_reply, pair_reply, rooms_server::Rooms,
    },
};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    host::{COMMIT_TIMEOUT, Host},
    key::{code_key, is_page_id},
    replica::Replica,
    room::{audit, pairing::code_digest, user_id},
};

/// Clients give up after 60 s of silence.
const PAIR_WAIT: Duration = Duration::from_secs(50);
const WAKE_WAIT: Duration = Duration::from_secs(10);
const CODES_PER_MINUTE: u32 = 60;

pub struct ClientApi {
    replica: Arc<Replica>,
    /// By tenant, user and page.
    call_rate: PerMinute<[String; 3]>,
    /// By tenant and user.
    guess_rate: PerMinute<[String; 2]>,
}

impl ClientApi {
    pub fn new(replica: Arc<Replica>, calls_per_minute: u32) -> Self {
        Self {
            replica,
            call_rate: PerMinute::new(calls_per_minute),
            guess_rate: PerMinute::new(CODES_PER_MINUTE),
        }
    }

    fn room(&self, caller: &Caller, page_id: &str) -> Result<Arc<Host>, Refusal> {
        self.replica.room(&caller.tenant, page_id).ok_or(Reason::NotAttached.into())
    }

    fn room_for(&self, request: &CallRequest) -> Result<Arc<Host>, Refusal> {
        if let Some(refusal) = &request.refused {
            return Err(refusal.clone());
        }
        let caller =
            request.caller.as_ref().filter(|_| is_page_id(&request.page_id)).ok_or(Reason::NotAttached)?;
        let key = || [caller.tenant.clone(), user_id(caller).to_owned(), request.page_id.clone()];
        self.call_rate.check(key).map_err(|over| rate_limited(Reason::TooManyCallsAMinute, over))?;
        self.room(caller, &request.page_id)
    }

    fn obey(&self, command: call_command::Kind, replies: &Outbox<CallReply>) {
        match command {
            call_command::Kind::Call(request) => match self.room_for(&request) {
                Ok(host) => host.call(request, replies.clone()),
                Err(refusal) => {
                    let answer = Answer::refused(request.id.clone(), refusal);
                    self.replica.audit.note(audit::turned_away(request, &answer, now_ms()));
                    replies.send(CallReply { answer: Some(answer), origin: String::new() });
                }
            },
            call_command::Kind::Cancel(cancel) => {
                if let Some(host) = self.replica.room(&cancel.tenant, &cancel.page_id) {
                    host.apply(|room| room.cancel(&cancel.call_id));
                }
            }
        }
    }

    async fn try_pair(&self, caller: &Caller, code: &str) -> Result<Page, Refusal> {
        let key = || [caller.tenant.clone(), user_id(caller).to_owned()];
        self.guess_rate.check(key).map_err(|over| rate_limited(Reason::TooManyGuesses, over))?;
        let digest = code_digest(code).ok_or(Reason::CodeInvalid)?;
        let page_id = self.replica.presence.take(&code_key(&caller.tenant, &digest)).await;
        let page_id = page_id.map_err(|_| Reason::RelayUnavailable)?.ok_or(Reason::CodeInvalid)?;
        let host = self.replica.room(&caller.tenant, &page_id).ok_or(Reason::CodeInvalid)?;
        host.apply(|room| room.redeem(&digest, caller))?;
        host.wait_for(PAIR_WAIT, |room| room.pairing_outcome(caller)).await.ok_or(Reason::RequestPending)?
    }

    async fn try_list_tools(&self, caller: &Caller, page_id: &str) -> Result<ToolListing, Refusal> {
        let host = self.room(caller, page_id)?;
        host.apply(|room| room.note_use(caller));
        host.wait_for(WAKE_WAIT, |room| room.list_tools(caller)).await.ok_or(Reason::PageAsleep)?
    }

    async fn try_detach(&self, caller: &Caller, page_id: &str) -> Result<(), Refusal> {
        let host = self.room(caller, page_id)?;
        let revision = host.apply(|room| room.detach(caller))?;
        let stored = host.wait_for(COMMIT_TIMEOUT, |room| room.is_stored(revision).then_some(())).await;
        stored.ok_or(Reason::RelayUnavailable.into())
    }
}

fn rate_limited(reason: Reason, over: OverLimit) -> Refusal {
    Refusal { limit: over.limit, retry_after_ms: over.retry_after_ms, ..reason.into() }
}

#[tonic::async_trait]
impl Rooms for ClientApi {
    type CallsStream = ReplyStream<CallReply>;

    async fn calls(
        self: Arc<Self>,
        request: Request<Streaming<CallCommand>>,
    ) -> Result<Response<Self::CallsStream>, Status> {
        let (replies, stream) = Outbox::new();
        tokio::spawn(async move {
            let mut commands = pin!(replies.until_closed(request.into_inner()));
            while let Some(command) = commands.next().await {
                command.kind.into_iter().for_each(|command| self.obey(command, &replies));
            }
            replies.close();
        });
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }

    async fn pair(self: Arc<Self>, request: Request<PairRequest>) -> Result<Response<PairReply>, Status> {
        let PairRequest { caller, code } = request.into_inner();
        let paired = self.try_pair(&caller.unwrap_or_default(), &code).await;
        let outcome = paired.map_or_else(pair_reply::Outcome::Refusal, pair_reply::Outcome::Page);
        Ok(Response::new(PairReply { outcome: Some(outcome) }))
    }

    async fn list_pages(
        self: Arc<Self>,
        request: Request<ListPagesRequest>,
    ) -> Result<Response<ListPagesReply>, Status> {
        let caller = request.into_inner().caller.unwrap_or_default();
        let ids = self.replica.store.pages_of(&caller.tenant, user_id(&caller)).await.map_err(unavailable)?;
        let pages = ids.iter().filter_map(|id| self.room(&caller, id).ok()?.apply(|room| room.page(&caller)));
        Ok(Response::new(ListPagesReply { pages: pages.collect() }))
    }

    async fn list_tools(
        self: Arc<Self>,
        request: Request<PageRequest>,
    ) -> Result<Response<ListToolsReply>, Status> {
        let PageRequest { caller, page_id } = request.into_inner();
        let listed = self.try_list_tools(&caller.unwrap_or_default(), &page_id).await;
        let outcome =
            listed.map_or_else(list_tools_reply::Outcome::Refusal, list_tools_reply::Outcome::Listing);
        Ok(Response::new(ListToolsReply { outcome: Some(outcome) }))
    }

    async fn detach(self: Arc<Self>, request: Request<PageRequest>) -> Result<Response<DetachReply>, Status> {
        let PageRequest { caller, page_id } = request.into_inner();
        Ok(Response::new(DetachReply {
            refusal: self.try_detach(&caller.unwrap_or_default(), &page_id).await.err(),
        }))
    }
}
