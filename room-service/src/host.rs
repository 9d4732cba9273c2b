//! The shell around one room: its lock, its timer, and the I/O that it asks for.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwire_platform::clock::SteadyClock;
use tabwire_proto::{
    TOOL_LISTS_TOPIC,
    audit::Record,
    link::{CloseCode, Hello, Reason, RelayFrame, answer::Outcome, page_frame, relay_frame},
    room::{CallRequest, Question, Redirect, call_reply, to_page},
};
use tabwire_rules::Millis;
use tokio::{sync::Notify, time::timeout};

use crate::{
    clients::substreams::{ReplyTo, Substream, Watchers},
    key::{RoomKey, code_key},
    pages::socket::Socket,
    replica::Replica,
    room::{Effect, Opener, Revision, Room, Stored, pairing::CODE_TTL_MS},
    store::{Epoch, Written},
};

const COMMIT_WAIT: Duration = Duration::from_secs(5);

pub struct Host {
    pub key: RoomKey,
    pub epoch: Epoch,
    /// Its tenant's, when the room was opened.
    pub generation: u64,
    /// So that setting the system's clock neither stalls the room nor ends its seats.
    clock: SteadyClock,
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
    /// By call id.
    callers: HashMap<String, ReplyTo>,
    watchers: Watchers,
    /// `None` while it is not known what the database holds.
    written: Option<Written>,
    timer_at: Millis,
    has_a_row: bool,
    /// The room has ended or moved, and nothing that it does here counts any more.
    retired: bool,
}

impl Host {
    /// Call [`Host::start_timer`] once the room has had its first event.
    pub fn new(
        replica: Arc<Replica>,
        key: RoomKey,
        epoch: Epoch,
        generation: u64,
        make_room: impl FnOnce(RoomKey, Millis) -> Room,
        written: Option<Written>,
    ) -> Arc<Self> {
        let clock = SteadyClock::start();
        let state = State {
            room: make_room(key.clone(), clock.now_ms()),
            socket: None,
            callers: HashMap::new(),
            watchers: Watchers::default(),
            written,
            timer_at: 0,
            has_a_row: epoch > 1,
            retired: false,
        };
        Arc::new(Self {
            key,
            epoch,
            generation,
            clock,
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
                let sleep = Duration::from_millis(timer_at.saturating_sub(host.clock.now_ms()));
                timeout(sleep, host.reset_timer.notified()).await.ok();
            }
        });
    }

    /// Whether the room in memory can be trusted to have no newer owner.
    pub fn is_current(&self) -> bool {
        self.replica.ownership.holds()
            || self.state.lock().socket.as_ref().is_some_and(|socket| socket.page_stream.heard.holds())
    }

    pub fn has_a_row(&self) -> bool {
        self.state.lock().has_a_row
    }

    pub fn peek<T>(&self, question: impl FnOnce(&Room) -> T) -> T {
        question(&self.state.lock().room)
    }

    /// Runs one round of the room.
    pub fn apply<T>(self: &Arc<Self>, event: impl FnOnce(&mut Room) -> T) -> Result<T, Redirect> {
        self.round(|state| event(&mut state.room))
    }

    /// Asks `question` after each round, until it has an answer or the time is up.
    pub async fn wait_for<T>(
        &self,
        patience: Duration,
        mut question: impl FnMut(&Room) -> Option<T>,
    ) -> Result<Option<T>, Redirect> {
        let answer = async {
            loop {
                let changed = pin!(self.changed.notified());
                match &*self.state.lock() {
                    state if let Some(answer) = question(&state.room) => return Ok(answer),
                    state if state.retired => return Err(Redirect::default()),
                    _ => {}
                }
                changed.await;
            }
        };
        timeout(patience, answer).await.ok().transpose()
    }

    pub fn call(self: &Arc<Self>, request: CallRequest, reply_to: ReplyTo) {
        let mut reply_to = Some(reply_to);
        let taken = self.round(|state| {
            state.callers.extend(reply_to.take().map(|reply_to| (request.id.clone(), reply_to)));
            state.room.call(request);
        });
        if let (Err(redirect), Some(reply_to)) = (taken, reply_to) {
            reply_to.redirect(redirect);
        }
    }

    pub fn watch(self: &Arc<Self>, substream: &Substream) -> Result<(), Redirect> {
        self.round(|state| {
            substream.send(call_reply::Kind::View(state.room.state_view()), String::new());
            state.watchers.add(substream.clone());
        })
    }

    pub fn stop_watching(&self, substream: &Substream) {
        self.state.lock().watchers.remove(substream);
    }

    /// False if the database did not take it in time.
    pub async fn until_stored(&self, revision: Revision) -> Result<bool, Redirect> {
        Ok(self.wait_for(COMMIT_WAIT, |room| room.is_stored(revision).then_some(())).await?.is_some())
    }

    /// Links `socket` to a new room, or to the one that it resumes. If another tab came first, it must look again.
    pub fn link(
        self: &Arc<Self>,
        socket: &Socket,
        hello: Hello,
        resuming: Option<&Opener>,
    ) -> Result<(), Redirect> {
        self.round(|state| {
            if resuming.is_some_and(|opener| !state.room.resumes(opener, &hello)) {
                return Err(Redirect::default());
            }
            self.hang_up(state, CloseCode::Replaced, "a later link resumed this page");
            state.socket = Some(socket.clone());
            state.room.link(hello);
            Ok(())
        })?
    }

    pub fn receive(self: &Arc<Self>, socket: &Socket, frame: page_frame::Kind) {
        let receive = |state: &mut State| {
            if state.socket.as_ref().is_some_and(|current| current.is(socket)) {
                state.room.receive(frame);
            }
        };
        self.round(receive).ok();
    }

    pub fn unlink(self: &Arc<Self>, socket: &Socket) {
        let unlink = |state: &mut State| {
            if state.socket.take_if(|current| current.is(socket)).is_some() {
                state.room.unlink();
            }
        };
        self.round(unlink).ok();
    }

    /// Gives the room up, and sends its tab and its callers to find the next owner.
    /// Returns whether that leaves a call whose outcome nobody will record.
    pub fn release(&self) -> bool {
        let state = &mut *self.state.lock();
        self.retire(state);
        state.socket.take().inspect(|socket| socket.redirect(Redirect::default()));
        let mut redirect = |(id, delivered): (&str, bool)| {
            state
                .callers
                .remove(id)
                .is_some_and(|caller| caller.redirect(Redirect { replica: String::new(), delivered }))
        };
        state.room.open_calls().filter(|&call| !redirect(call)).count() > 0
    }

    /// Returns when to tick again, or `None` for never.
    fn tick(self: &Arc<Self>) -> Option<Millis> {
        self.apply(|_| ()).ok()?;
        let mut state = self.state.lock();
        state.timer_at = state.room.next_deadline().unwrap_or(Millis::MAX);
        Some(state.timer_at)
    }

    /// Effects start under the lock, so that they leave in the order in which the room made them.
    fn round<T>(self: &Arc<Self>, event: impl FnOnce(&mut State) -> T) -> Result<T, Redirect> {
        let state = &mut *self.state.lock();
        if state.retired {
            return Err(Redirect::default());
        }
        state.room.advance(self.clock.now_ms());
        let result = event(state);
        state.room.set_tenant_revision(self.replica.fresh_revision(&self.key.tenant));
        for effect in state.room.take_effects() {
            self.perform(effect, state);
        }
        if state.callers.is_empty() {
            state.callers.shrink_to_fit();
        }
        if state.room.next_deadline().is_some_and(|deadline| deadline < state.timer_at) {
            self.reset_timer.notify_one();
        }
        self.changed.notify_waiters();
        Ok(result)
    }

    fn perform(self: &Arc<Self>, effect: Effect, state: &mut State) {
        let traceparent = |call_id: &str| {
            state.callers.get(call_id).map(|caller| caller.span.traceparent()).unwrap_or_default()
        };
        let dated = |record: Record| Record {
            at_ms: self.clock.to_system(record.at_ms),
            generation: self.generation,
            ..record
        };
        match effect {
            Effect::Send(frame) => {
                let parent = if let relay_frame::Kind::Call(call) = &frame {
                    traceparent(&call.id)
                } else {
                    String::new()
                };
                if let Some(socket) = &state.socket {
                    socket.send(self.epoch, to_page::Kind::Frame(RelayFrame { kind: Some(frame) }), parent);
                }
            }
            Effect::HangUp(code, reason) => self.hang_up(state, code, reason),
            Effect::Answer(answer) => {
                // A stranger must not be able to tell this page from one that never existed.
                let stranger = matches!(&answer.outcome, Some(Outcome::Refusal(refusal)) if refusal.reason() == Reason::NotAttached);
                let origin = if stranger { String::new() } else { state.room.origin().to_owned() };
                if let Some(caller) = state.callers.remove(&answer.call_id) {
                    caller.answer(answer, origin);
                }
            }
            Effect::Ask { call_id, question_id: id } => {
                let question = call_reply::Kind::Question(Question { id });
                state
                    .callers
                    .remove(&call_id)
                    .map(|caller| caller.substream.send(question, state.room.origin().to_owned()));
            }
            Effect::Progress(call_id, progress) => {
                state.callers.get(&call_id).map(|caller| {
                    caller.substream.send(call_reply::Kind::Progress(progress.into()), String::new())
                });
            }
            Effect::StateChanged => state.watchers.tell(|| call_reply::Kind::View(state.room.state_view())),
            Effect::ToolListsChanged(users) => {
                let (presence, news) =
                    (self.replica.presence.clone(), format!("{}\n{}", self.key.tenant, users.join("\n")));
                tokio::spawn(async move { presence.publish(TOOL_LISTS_TOPIC, &news).await });
            }
            Effect::Audit(record) => self.replica.audit.note(dated(record)),
            Effect::AuditIntent(record) => {
                let (host, call_id) = (self.clone(), record.id.clone());
                let commit = self.replica.audit.commit(Some(dated(record)), &traceparent(&call_id));
                tokio::spawn(async move {
                    let committed = commit.await;
                    host.apply(|room| room.intent_ended(&call_id, committed))
                });
            }
            Effect::PublishCode(digest) => drop(tokio::spawn(self.clone().publish_code(digest))),
            Effect::Commit(stored) => drop(tokio::spawn(self.clone().commit(stored, state.written.take()))),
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
        std::mem::take(&mut state.watchers).tell(|| call_reply::Kind::Redirect(Redirect::default()));
        self.replica.forget(self);
        self.reset_timer.notify_one();
        self.changed.notify_waiters();
    }

    async fn publish_code(self: Arc<Self>, digest: String) {
        // The room decides when the code expires. Presence only has to outlast it.
        let (key, ttl) = (code_key(&self.key.tenant, &digest), Duration::from_millis(CODE_TTL_MS + 5_000));
        match self.replica.presence.put(&key, &self.key.page_id, ttl).await {
            Ok(()) => drop(self.apply(|room| room.code_published(&digest))),
            Err(error) => tracing::debug!("cannot publish a pairing code: {error:#}"),
        }
    }

    async fn commit(self: Arc<Self>, mut stored: Stored, before: Option<Written>) {
        // The next owner starts from the system's clock.
        stored.redate(|time| self.clock.to_system(time));
        let commit = self.replica.store.commit(&self.key, self.epoch, self.generation, stored, before).await;
        let succeeded = commit.is_ok();
        match commit {
            Ok(Some(written)) => {
                let state = &mut *self.state.lock();
                (state.has_a_row, state.written) = (true, Some(written));
            }
            Ok(None) => drop(self.release()),
            Err(error) => tracing::error!(page = self.key.page_id, "cannot store a room: {error}"),
        }
        self.apply(|room| room.commit_ended(succeeded)).ok();
    }

    async fn delete(self: Arc<Self>) {
        if let Err(error) = self.replica.store.delete(&self.key, self.epoch).await {
            tracing::error!(page = self.key.page_id, "cannot delete a finished room: {error}");
        }
    }
}
