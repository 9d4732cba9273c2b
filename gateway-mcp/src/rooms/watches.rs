//! Page state as it changes. One substream to the room serves all who wait on a page at this replica.

use std::{
    collections::HashMap,
    future::pending,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use tabwire_platform::{grpc::Substream, http::Stopping};
use tabwire_proto::{
    link::Refusal,
    room::{
        CallCommand, Caller, ReadStateRequest, Redirect, StateView, WatchRequest, call_command, call_reply,
    },
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    call::arguments::Wait,
    rooms::{PATIENCE, Rooms, calls::Calls},
    text::render,
};

/// Waiters come back right after each change, so a substream outlasts the last of them.
const LINGER: Duration = Duration::from_secs(5);
const REWATCH_DELAY: Duration = Duration::from_millis(20);
const NO_PAGE_DELAY: Duration = Duration::from_secs(1);

type Changes = watch::Sender<Option<Arc<Change>>>;

pub struct Watches {
    rooms: Arc<Rooms>,
    /// By tenant and page.
    pages: Mutex<HashMap<[String; 2], Changes>>,
}

pub struct Change {
    pub view: StateView,
    /// The answer of every wait that it ends.
    text: OnceLock<String>,
}

/// One reader's end of a watch.
pub struct Watch(watch::Receiver<Option<Arc<Change>>>);

impl Watch {
    /// The next state that may be shown to someone whom ReadState gave `known`, or `None` if they must ask again.
    pub async fn next(&mut self, known: &StateView) -> Option<Arc<Change>> {
        loop {
            let change = self.latest().await;
            if change.view.access != known.access {
                return None;
            }
            if change.view.version > known.version {
                return Some(change);
            }
        }
    }

    pub async fn latest(&mut self) -> Arc<Change> {
        while self.0.changed().await.is_ok() {
            if let Some(change) = self.0.borrow_and_update().clone() {
                return change;
            }
        }
        pending().await
    }
}

impl Watches {
    pub fn new(rooms: Arc<Rooms>) -> Arc<Self> {
        Arc::new(Self { rooms, pages: Mutex::default() })
    }

    /// The text of `wait_for_page_state`. A replica that stops ends the wait early, as unchanged.
    pub async fn wait(
        self: &Arc<Self>,
        caller: &Caller,
        wait: Wait,
        stopping: &Stopping,
    ) -> Result<String, Refusal> {
        let Wait { page, after, timeout_ms } = wait;
        let mut deadline = Instant::now() + timeout_ms.duration();
        let request = ReadStateRequest {
            caller: Some(caller.clone()),
            page_id: page.clone(),
            after: Some(after),
            wait_ms: 0,
            wait_id: rand::random(),
        };
        let (mut place, mut watch) = (Place { rooms: &self.rooms, request, may_be_held: true }, None);
        let text = loop {
            place.request.wait_ms = deadline.saturating_duration_since(Instant::now()).as_millis() as u32;
            let view = self
                .rooms
                .ask_for_state(&place.request)
                .await
                .inspect_err(|_| place.may_be_held = watch.is_some())?;
            if view.version != after || place.request.wait_ms == 0 {
                break render::state(&page, &view, Some(view.version != after));
            }
            let _counted = Waiting::begin();
            tokio::select! {
                biased;
                change = watch.get_or_insert_with(|| self.watch(&caller.tenant, &page)).next(&view) => {
                    if let Some(change) = change {
                        break change.text.get_or_init(|| render::state(&page, &change.view, Some(true))).clone();
                    }
                }
                () = sleep_until(deadline) => {}
                () = stopping.begun() => deadline = Instant::now(),
            }
        };
        place.may_be_held = false;
        Ok(text)
    }

    /// Only for a page that the room has just shown to the caller. It begins with the view that is here already.
    pub fn watch(self: &Arc<Self>, tenant: &str, page_id: &str) -> Watch {
        let start = |key: &[String; 2]| {
            let changes = watch::Sender::default();
            tokio::spawn(self.clone().keep(key.clone(), changes.clone()));
            changes
        };
        let mut changes =
            self.pages.lock().entry([tenant.into(), page_id.into()]).or_insert_with_key(start).subscribe();
        changes.mark_changed();
        Watch(changes)
    }

    async fn keep(self: Arc<Self>, key: [String; 2], changes: Changes) {
        let unwanted = async {
            loop {
                changes.closed().await;
                sleep(LINGER).await;
                let mut pages = self.pages.lock();
                if changes.is_closed() {
                    return pages.remove(&key);
                }
            }
        };
        let follow = async {
            loop {
                sleep(self.follow(&key, &changes).await).await;
            }
        };
        metrics::gauge!("tabwire_mcp_watched_pages").increment(1);
        tokio::select! {
            _ = unwanted => {}
            _ = follow => {}
        }
        metrics::gauge!("tabwire_mcp_watched_pages").decrement(1);
    }

    /// Passes on one owner's views for as long as it has the page. Returns when to look for the next.
    async fn follow(&self, [tenant, page_id]: &[String; 2], changes: &Changes) -> Duration {
        let mut search = self.rooms.search(tenant, page_id);
        let (mut substream, mut view) = loop {
            let Some(peer_stream) = search.next(PATIENCE).await else { return REWATCH_DELAY };
            let request = WatchRequest { tenant: tenant.clone(), page_id: page_id.clone(), stop: false };
            let mut substream = WatchLane::open(peer_stream.open_substream(), request);
            match substream.receive().await {
                Ok(view) => break (substream, view),
                Err(redirect) => search.missed(redirect),
            }
        };
        search.found(&substream.substream.peer_stream);
        loop {
            metrics::counter!("tabwire_mcp_state_views_total").increment(1);
            let exists = view.access != 0;
            changes.send_replace(Some(Arc::new(Change { view, text: OnceLock::new() })));
            if !exists {
                return NO_PAGE_DELAY;
            }
            let Ok(next) = substream.receive().await else { return REWATCH_DELAY };
            view = next;
        }
    }
}

/// Counts in the gauge of open waits until it is dropped.
struct Waiting(metrics::Gauge);

impl Waiting {
    fn begin() -> Self {
        let gauge = metrics::gauge!("tabwire_mcp_state_waits");
        gauge.increment(1);
        Self(gauge)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.decrement(1);
    }
}

/// Tells the room when it is dropped.
struct WatchLane {
    substream: Substream<Calls>,
    request: WatchRequest,
}

impl WatchLane {
    fn open(substream: Substream<Calls>, request: WatchRequest) -> Self {
        let opened = Self { substream, request };
        opened.send(false);
        opened
    }

    fn send(&self, stop: bool) {
        let watch = call_command::Kind::Watch(WatchRequest { stop, ..self.request.clone() });
        self.substream.peer_stream.send(CallCommand { substream: self.substream.id, kind: Some(watch) });
    }

    async fn receive(&mut self) -> Result<StateView, Redirect> {
        match self.substream.receive().await.and_then(|reply| reply.kind) {
            Some(call_reply::Kind::View(view)) => Ok(view),
            Some(call_reply::Kind::Redirect(redirect)) => Err(redirect),
            _ => Err(Redirect::default()),
        }
    }
}

impl Drop for WatchLane {
    fn drop(&mut self) {
        self.send(true);
    }
}

/// One of a user's places to wait. A change or the deadline frees it, and so does leaving early.
struct Place<'a> {
    rooms: &'a Arc<Rooms>,
    request: ReadStateRequest,
    may_be_held: bool,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if self.may_be_held {
            let (rooms, request) =
                (self.rooms.clone(), ReadStateRequest { wait_ms: 0, ..self.request.clone() });
            tokio::spawn(async move { rooms.ask_for_state(&request).await.ok() });
        }
    }
}
