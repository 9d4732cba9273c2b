//! Brings the calls of one gateway's stream to their rooms.

use std::sync::Arc;

use tabwire_platform::{
    clock::now_ms,
    grpc::Outbox,
    rate::{OverLimit, PerMinute},
    trace::Span,
};
use tabwire_proto::{
    link::{Answer, Reason, Refusal},
    room::{
        CallCommand, CallReply, CallRequest, Caller, StateView, WatchRequest, call_command::Kind, call_reply,
    },
};

use crate::{
    clients::substreams::{ReplyTo, Substream},
    host::Host,
    key::RoomKey,
    replica::Replica,
    room::audit,
};

/// By tenant, user and page. A room has one owner, so this count is exact.
pub type CallRate = PerMinute<[String; 3]>;

pub fn rate_limited(reason: Reason, over: OverLimit) -> Refusal {
    Refusal { limit: over.limit, retry_after_ms: over.retry_after_ms, ..reason.into() }
}

#[derive(Clone)]
pub struct CallStream {
    pub replica: Arc<Replica>,
    pub rate: Arc<CallRate>,
    pub replies: Outbox<CallReply>,
}

impl CallStream {
    pub fn obey(&self, command: CallCommand) {
        let substream = Substream { stream: self.replies.clone(), id: command.substream };
        match command.kind {
            Some(Kind::Call(request)) => {
                let span = Span::child("room call", &request.traceparent);
                self.route(request, ReplyTo { substream, span });
            }
            Some(Kind::Cancel(cancel)) => {
                if let Some(host) = self.replica.at_hand(&RoomKey::new(&cancel.tenant, &cancel.page_id)) {
                    host.apply(|room| room.cancel(&cancel.call_id)).ok();
                }
            }
            Some(Kind::Reverified(news)) => {
                if let Some(host) = self.replica.at_hand(&RoomKey::new(&news.tenant, &news.page_id)) {
                    host.apply(|room| room.reverified(&news.call_id, news.verified_at)).ok();
                }
            }
            Some(Kind::Watch(request)) => self.watch(request, substream),
            None => {}
        }
    }

    fn watch(&self, WatchRequest { tenant, page_id, stop }: WatchRequest, substream: Substream) {
        let (replica, key) = (self.replica.clone(), RoomKey { tenant, page_id });
        if stop {
            replica.in_memory(&key).inspect(|host| host.stop_watching(&substream));
            return;
        }
        tokio::spawn(async move {
            match replica
                .find(&key)
                .await
                .and_then(|found| found.map(|host| host.watch(&substream)).transpose())
            {
                Ok(Some(())) => true,
                Ok(None) => substream.send(call_reply::Kind::View(StateView::default()), String::new()),
                Err(redirect) => substream.send(call_reply::Kind::Redirect(redirect), String::new()),
            }
        });
    }

    fn route(&self, mut request: CallRequest, reply_to: ReplyTo) {
        if let Some(refusal) = request.refused.take() {
            return self.turn_away(request, refusal, reply_to);
        }
        let key = RoomKey::new(request.caller.as_ref().map_or("", |caller| &caller.tenant), &request.page_id);
        if let Some(host) = self.replica.at_hand(&key) {
            return self.admit(&host, request, reply_to);
        }
        let this = self.clone();
        tokio::spawn(async move {
            match this.replica.find(&key).await {
                Ok(Some(host)) => this.admit(&host, request, reply_to),
                Ok(None) if request.repeat => this.turn_away(request, Reason::ResultLost.into(), reply_to),
                Ok(None) => this.turn_away(request, Reason::NotAttached.into(), reply_to),
                Err(redirect) => drop(reply_to.redirect(redirect)),
            }
        });
    }

    fn admit(&self, host: &Arc<Host>, request: CallRequest, reply_to: ReplyTo) {
        let user = request.caller.as_ref().map_or("", Caller::user_id);
        let key = || [host.key.tenant.clone(), user.to_owned(), host.key.page_id.clone()];
        // A repeat was counted at its first try.
        match if request.repeat { Ok(()) } else { self.rate.check(key) } {
            // A stranger must not be able to tell this page from one that never existed.
            Err(over) if host.peek(|room| room.is_seated(user)) => {
                self.turn_away(request, rate_limited(Reason::TooManyCallsAMinute, over), reply_to)
            }
            _ => host.call(request, reply_to),
        }
    }

    fn turn_away(&self, request: CallRequest, refusal: Refusal, reply_to: ReplyTo) {
        let answer = Answer::refused(request.id.clone(), refusal);
        self.replica.note(audit::turned_away(request, &answer, now_ms()));
        reply_to.answer(answer, String::new());
    }
}
