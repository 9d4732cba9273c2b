//! Unauthenticated connections. Anyone can open them, so they are capped, and the oldest is closed first.

use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio_util::sync::CancellationToken;

use super::budget::{Budget, Entry};

/// Room for a whole accept backlog, unless that takes over half of the files that the process may open.
pub fn budget(backlog: u32) -> Arc<Budget> {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    Budget::new((files / 2).min(backlog.into()) as usize, "tabwire_strangers_dropped_total")
}

/// An extension of each request on such a connection.
#[derive(Clone)]
pub struct UnauthenticatedConnection {
    entry: Arc<Mutex<Option<Entry>>>,
    hang_up: CancellationToken,
}

impl UnauthenticatedConnection {
    pub(super) fn new(budget: &Arc<Budget>, hang_up: &CancellationToken) -> Self {
        let entry = budget.enter(1, false, hang_up);
        Self { entry: Arc::new(Mutex::new(Some(entry))), hang_up: hang_up.clone() }
    }

    /// Makes it the newest, so that idle connections are closed before it. `None` once it is authenticated.
    pub(super) fn refresh(&self, budget: &Arc<Budget>) -> Option<Self> {
        let mut entry = self.entry.lock();
        drop(entry.take()?);
        *entry = Some(budget.enter(1, false, &self.hang_up));
        Some(self.clone())
    }

    /// From here on, the connection is not dropped to make room for another.
    pub fn authenticate(&self) {
        self.entry.lock().take();
    }

    /// For a WebSocket, which the server no longer holds and so cannot drop.
    pub async fn evicted(&self) {
        self.hang_up.cancelled().await
    }
}
