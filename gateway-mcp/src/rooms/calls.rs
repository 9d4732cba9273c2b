//! Carries one call to its room. If a hop breaks it goes again under the same id, and the tab's
//! journal answers a repeat without running it.

use std::time::Duration;

use tabwire_platform::grpc::{Channel, Outgoing, StreamMethod, Substream};
use tabwire_proto::{
    link::{Reason, answer::Outcome},
    room::{
        CallCommand, CallReply, CallRequest, CancelRequest, Progress as Phase, Question, Redirect,
        Reverified, call_command, call_reply, rooms_client::RoomsClient,
    },
};
use tabwire_rules::DEFAULT_TIMEOUT_MS;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Result, Streaming};

use crate::{
    admit::open_call::OpenCall,
    call::progress::Progress,
    rooms::{PATIENCE, Rooms},
    text::wording,
};

/// A cancellation can overtake a call whose room is still being found, so it is sent until it is answered.
const CANCEL_AGAIN: Duration = Duration::from_millis(250);

pub struct Calls;

impl StreamMethod for Calls {
    type Out = CallCommand;
    type In = CallReply;

    async fn open(link: Channel, outgoing: Outgoing<CallCommand>) -> Result<Response<Streaming<CallReply>>> {
        RoomsClient::new(link).calls(outgoing).await
    }

    fn substream_of(reply: &CallReply) -> u64 {
        reply.substream
    }
}

pub enum Reply {
    Outcome(Outcome),
    Question(Question),
}

impl Rooms {
    /// Returns the reply and the page's origin.
    pub async fn call(
        &self,
        request: &mut CallRequest,
        open_call: OpenCall<'_>,
        cancelled: &CancellationToken,
        progress: &Progress<'_>,
    ) -> (Reply, String) {
        let tenant = request.caller.as_ref().map(|caller| caller.tenant.clone()).unwrap_or_default();
        request.verified_at = Some(open_call.verified_at());
        let (started, mut search) = (Instant::now(), self.search(&tenant, &request.page_id));
        loop {
            // One that may have run is worth its whole deadline, since only the tab can say how it ended.
            let patience = if request.repeat { Duration::from_millis(DEFAULT_TIMEOUT_MS) } else { PATIENCE };
            let peer_stream = cancelled.run_until_cancelled(search.next(patience)).await.flatten();
            let Some(peer_stream) = peer_stream else { break };
            let mut substream = peer_stream.open_substream();
            request.elapsed_ms = started.elapsed().as_millis() as u32;
            if !send(&substream, call_command::Kind::Call(request.clone())) {
                search.missed(Redirect::default());
                continue;
            }
            let report = |verified_at| {
                let (tenant, page_id, call_id) =
                    (tenant.clone(), request.page_id.clone(), request.id.clone());
                let news =
                    call_command::Kind::Reverified(Reverified { tenant, page_id, call_id, verified_at });
                peer_stream.send(CallCommand { substream: 0, kind: Some(news) });
            };
            let reply = tokio::select! {
                biased;
                reply = cancelled.run_until_cancelled(last_reply(&mut substream, progress)) => reply,
                never = open_call.reverify(report) => match never {},
            };
            let reply = match reply {
                Some(reply) => reply,
                None => cancel(&mut substream, &tenant, request, progress).await,
            };
            let redirect = match reply {
                Some(CallReply { kind: Some(call_reply::Kind::Answer(answer)), origin, .. }) => {
                    search.found(&peer_stream);
                    return (
                        Reply::Outcome(
                            answer.outcome.unwrap_or(Outcome::Refusal(Reason::Unspecified.into())),
                        ),
                        origin,
                    );
                }
                Some(CallReply { kind: Some(call_reply::Kind::Question(question)), origin, .. }) => {
                    search.found(&peer_stream);
                    return (Reply::Question(question), origin);
                }
                Some(CallReply { kind: Some(call_reply::Kind::Redirect(redirect)), .. }) => redirect,
                _ => Redirect { replica: String::new(), delivered: true },
            };
            request.repeat |= redirect.delivered;
            search.missed(redirect);
        }
        let reason = match (request.repeat, cancelled.is_cancelled()) {
            (true, _) => Reason::ResultLost,
            (false, true) => Reason::Cancelled,
            (false, false) => Reason::RelayUnavailable,
        };
        self.audit_refusal(request, reason);
        (Reply::Outcome(Outcome::Refusal(reason.into())), String::new())
    }

    /// Any replica takes a refused call, and puts it in the audit log.
    pub fn audit_refusal(&self, request: &CallRequest, reason: Reason) {
        let request =
            CallRequest { refused: Some(reason.into()), arguments: String::new(), ..request.clone() };
        if let Some(peer_stream) = self.mux.next() {
            peer_stream.send(CallCommand { substream: 0, kind: Some(call_command::Kind::Call(request)) });
        }
    }
}

async fn last_reply(substream: &mut Substream<Calls>, progress: &Progress<'_>) -> Option<CallReply> {
    loop {
        let reply = substream.receive().await?;
        let Some(call_reply::Kind::Progress(phase)) = reply.kind else { return Some(reply) };
        progress.set(wording::phase(Phase::try_from(phase).unwrap_or_default()));
    }
}

fn send(substream: &Substream<Calls>, command: call_command::Kind) -> bool {
    substream.peer_stream.send(CallCommand { substream: substream.id, kind: Some(command) })
}

async fn cancel(
    substream: &mut Substream<Calls>,
    tenant: &str,
    call: &CallRequest,
    progress: &Progress<'_>,
) -> Option<CallReply> {
    let request =
        CancelRequest { tenant: tenant.into(), page_id: call.page_id.clone(), call_id: call.id.clone() };
    loop {
        send(substream, call_command::Kind::Cancel(request.clone()));
        if let Ok(reply) = timeout(CANCEL_AGAIN, last_reply(substream, progress)).await {
            return reply;
        }
    }
}
