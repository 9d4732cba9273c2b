//! The shell around one room: its lock, its timer, and the I/O that it asks for.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwire_platform::{clock::now_ms, grpc::Outbox};
use tabwire_proto::{
    link::{CloseCode, Hello, Reason, RelayFrame, answer::Outcome, page_frame},
    room::{CallReply, CallRequest, ToPage, to_page},
};
use tabwire_rules::Millis;
use tokio::{sync::Notify, time::timeout};

use crate::{
    key::{RoomKey, code_key},
    replica::Replica,
    room::{Effect, Room, Stored, pairing::CODE_TTL_MS},
    store::{Commit, Epoch},
};

pub const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);

/// One socket of one page gateway.
#[derive(Clone)]
pub struct Socket {
    pub trunk: Outbox<ToPage>,
    pub trunk_id: u64,
    pub link_id: u64,
}

impl Socket {
    pub fn close(&self, epoch: Epoch, code: CloseCode, reason: &str) {
        self.send(epoch, to_page::Kind::Close(to_page::Close { code: code.into(), reason: reason.into() }));
    }

    fn send(&self, epoch: Epoch, kind: to_page::Kind) {
        self.trunk.send(ToPage { link_id: self.link_id, epoch, kind: Some(kind) });
    }

    fn is(&self, other: &Self) -> bool {
        (self.trunk_id, self.link_id) == (other.trunk_id, other.link_id)
    }
}

pub struct Host {
    key: RoomKey,
    epoch: Epoch,
    replica: Arc<Replica>,
    state: Mutex<State>,
    /// Fires after each round.
    changed: Notify,
    /// The timer sleeps past the next deadline, or is not needed any more.
    reset_timer: Notify,
}

struct State {
    room: Room,
    socket: Option<Socket>,
    /// Where each open call's answer goes.
    callers: HashMap<String, Outbox<CallReply>>,
    timer_at: Millis,
    retired: bool,
}

impl Host {
    /// Call [`Host::start_timer`] once the room has had its first event.
    pub fn new(replica: Arc<Replica>, key: RoomKey, epoch: Epoch, room: Room) -> Arc<Self> {
        let state = State { room, socket: None, callers: HashMap::new(), timer_at: 0, retired: false };
        Arc::new(Self {
            key,
            epoch,
            replica,
            state: Mutex::new(state),
            changed: Notify::new(),
            reset_timer: Notify::new(),
        })
    }

    pub fn start_timer(self: &Arc<Self>) {
        let host = self.clone();
        tokio::spawn(async move {
            while let Some(timer_at) = host.tick() {
                let sleep = Duration::from_millis(timer_at.saturating_sub(now_ms()));
                timeout(sleep, host.reset_timer.notified()).await.ok();
            }
        });
    }

    /// Runs one round of the room.
    pub fn apply<T>(self: &Arc<Self>, event: impl FnOnce(&mut Room) -> T) -> T {
        self.round(|state| event(&mut state.room))
    }

    /// Asks `question` after each round, until it has an answer or the time is up.
    pub async fn wait_for<T>(
        self: &Arc<Self>,
        patience: Duration,
        mut question: impl FnMut(&Room) -> Option<T>,
    ) -> Option<T> {
        let answer = async {
            loop {
                let changed = pin!(self.changed.notified());
                if let Some(answer) = question(&self.state.lock().room) {
                    return answer;
                }
                changed.await;
            }
        };
        timeout(patience, answer).await.ok()
    }

    pub fn call(self: &Arc<Self>, request: CallRequest, replies: Outbox<CallReply>) {
        self.round(|state| {
            state.callers.insert(request.id.clone(), replies);
            state.room.call(request);
        });
    }

    /// Links `socket`, if the room is new or `resuming_from` is the origin of its own page. Otherwise gives `hello` back.
    pub fn link(
        self: &Arc<Self>,
        socket: &Socket,
        hello: Hello,
        resuming_from: Option<&str>,
    ) -> Option<Hello> {
        self.round(|state| {
            if resuming_from.is_some_and(|origin| !state.room.resumes(origin, &hello)) {
                return Some(hello);
            }
            if let Some(old) = state.socket.replace(socket.clone()) {
                old.close(self.epoch, CloseCode::Replaced, "a later link resumed this page");
            }
            state.room.link(hello);
            None
        })
    }

    pub fn receive(self: &Arc<Self>, socket: &Socket, frame: page_frame::Kind) {
        self.round(|state| {
            if state.socket.as_ref().is_some_and(|current| current.is(socket)) {
                state.room.receive(frame);
            }
        });
    }

    pub fn unlink(self: &Arc<Self>, socket: &Socket) {
        self.round(|state| {
            if state.socket.take_if(|current| current.is(socket)).is_some() {
                state.room.unlink();
            }
        });
    }

    fn tick(self: &Arc<Self>) -> Option<Millis> {
        self.apply(|_| ());
        let mut state = self.state.lock();
        state.timer_at = state.room.next_deadline().unwrap_or(Millis::MAX);
        (!state.retired).then_some(state.timer_at)
    }

    /// Effects start under the lock, so that they leave in the order in which the room made them.
    fn round<T>(self: &Arc<Self>, event: impl FnOnce(&mut State) -> T) -> T {
        let state = &mut *self.state.lock();
        state.room.advance(now_ms());
        let result = event(state);
        for effect in state.room.take_effects() {
            self.perform(effect, state);
        }
        if state.retired || state.room.next_deadline().is_some_and(|deadline| deadline < state.timer_at) {
            self.reset_timer.notify_one();
        }
        self.changed.notify_waiters();
        result
    }

    fn perform(self: &Arc<Self>, effect: Effect, state: &mut State) {
        match effect {
            Effect::Send(frame) => {
                if let Some(socket) = &state.socket {
                    socket.send(self.epoch, to_page::Kind::Frame(RelayFrame { kind: Some(frame) }));
                }
            }
            Effect::HangUp(code, reason) => self.hang_up(state, code, reason),
            Effect::Answer(answer) => {
                // A stranger must not be able to tell this page from one that never existed.
                let stranger = matches!(&answer.outcome, Some(Outcome::Refusal(refusal)) if refusal.reason() == Reason::NotAttached);
                let origin = if stranger { String::new() } else { state.room.origin().to_owned() };
                if let Some(replies) = state.callers.remove(&answer.call_id) {
                    replies.send(CallReply { answer: Some(answer), origin });
                }
            }
            Effect::AuditOutcome(record) => self.replica.audit.note(record),
            Effect::AuditIntent(record) => {
                let (host, call_id) = (self.clone(), record.id.clone());
                let commit = self.replica.audit.commit(Some(record));
                tokio::spawn(async move {
                    let committed = commit.await;
                    host.apply(|room| room.intent_ended(&call_id, committed));
                });
            }
            Effect::PublishCode(digest) => drop(tokio::spawn(self.clone().publish_code(digest))),
            Effect::Commit(stored) => drop(tokio::spawn(self.clone().commit(stored))),
            Effect::Finish => {
                self.retire(state);
                tokio::spawn(self.clone().delete());
            }
        }
    }

    fn hang_up(&self, state: &mut State, code: CloseCode, reason: &str) {
        if let Some(socket) = state.socket.take() {
            socket.close(self.epoch, code, reason);
        }
    }

    fn retire(&self, state: &mut State) {
        state.retired = true;
        self.replica.forget(&self.key);
    }

    async fn publish_code(self: Arc<Self>, digest: String) {
        // The room decides when the code expires. Presence only has to outlast it.
        let (key, ttl) = (code_key(&self.key.tenant, &digest), Duration::from_millis(CODE_TTL_MS + 5_000));
        match self.replica.presence.put(&key, &self.key.page_id, ttl).await {
            Ok(()) => self.apply(|room| room.code_published(&digest)),
            Err(error) => tracing::warn!("cannot publish a pairing code: {error:#}"),
        }
    }

    async fn commit(self: Arc<Self>, stored: Stored) {
        match self.replica.store.commit(&self.key, self.epoch, &stored).await {
            Ok(Commit::Done) => self.apply(|room| room.commit_ended(true)),
            Ok(Commit::Fenced) => self.round(|state| {
                self.hang_up(state, CloseCode::Unavailable, "the room has moved");
                state.room.unlink();
                self.retire(state);
            }),
            Err(error) => {
                tracing::error!(page = self.key.page_id, "cannot store a room: {error}");
                self.apply(|room| room.commit_ended(false));
            }
        }
    }

    async fn delete(self: Arc<Self>) {
        if let Err(error) = self.replica.store.delete(&self.key, self.epoch).await {
            tracing::error!(page = self.key.page_id, "cannot delete a finished room: {error}");
        }
    }
}
