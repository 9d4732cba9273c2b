//! Finds the replica that owns a page, and asks again when it moves or dies.

pub mod calls;
pub mod requests;
pub mod watches;

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::RwLock;
use tabwire_platform::grpc::{Channel, Mux, PeerStream, Peers};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{Caller, Redirect, rooms_client::RoomsClient},
};
use tokio::time::{Instant, sleep};
use tonic::{Response, Status};

use crate::rooms::calls::Calls;

/// How long a request goes on without finding anyone to answer it. It covers a takeover.
pub const PATIENCE: Duration = Duration::from_secs(12);
const FIRST_DELAY: Duration = Duration::from_millis(20);
const MAX_DELAY: Duration = Duration::from_millis(200);
/// Clients give up after 60 s of silence.
pub const PAIR_WAIT: Duration = Duration::from_secs(50);
const MAX_KNOWN_OWNERS: usize = 200_000;

pub struct Rooms {
    pub mux: Arc<Mux<Calls>>,
    /// The replica that last answered, by tenant and page. A wrong entry costs one redirection.
    owners: RwLock<HashMap<[String; 2], String>>,
}

/// The search for one page's owner.
pub struct Search<'a> {
    rooms: &'a Rooms,
    key: [String; 2],
    remembered: Option<String>,
    /// Empty for any replica.
    owner: String,
    misses: u32,
    /// When the current run of misses began.
    lost_since: Option<Instant>,
    asked_at: Instant,
}

impl Search<'_> {
    /// The next replica to ask, or `None` once the owner has been lost for `patience`.
    pub async fn next(&mut self, patience: Duration) -> Option<Arc<PeerStream<Calls>>> {
        loop {
            if self.lost_since.is_some_and(|since| since.elapsed() > patience) {
                return None;
            }
            // The first miss is usually a plain redirection.
            if let Some(more) = self.misses.checked_sub(2) {
                sleep(MAX_DELAY.min(FIRST_DELAY * (more + 1))).await;
            }
            self.asked_at = Instant::now();
            match self.rooms.mux.to(&self.owner).or_else(|| self.rooms.mux.next()) {
                Some(peer_stream) => return Some(peer_stream),
                None => self.missed(Redirect::default()),
            }
        }
    }

    pub fn missed(&mut self, redirect: Redirect) {
        // An owner that had the request for a while was no miss: the search starts over.
        if self.asked_at.elapsed() > PATIENCE / 2 {
            self.lost_since = None;
        }
        metrics::counter!("tabwire_mcp_retries_total").increment(1);
        self.lost_since.get_or_insert_with(Instant::now);
        (self.owner, self.misses) = (redirect.replica, self.misses + 1);
    }

    pub fn found(self, peer_stream: &PeerStream<Calls>) {
        if self.remembered.as_ref() != Some(&peer_stream.replica) && self.rooms.mux.has_a_choice() {
            let mut owners = self.rooms.owners.write();
            if owners.len() >= MAX_KNOWN_OWNERS {
                owners.clear();
            }
            owners.insert(self.key, peer_stream.replica.clone());
        }
    }
}

impl Rooms {
    pub async fn connect(peers: Peers) -> Self {
        Self { mux: Mux::connect(peers).await, owners: RwLock::default() }
    }

    pub fn search(&self, tenant: &str, page_id: &str) -> Search<'_> {
        let key = [tenant.to_owned(), page_id.to_owned()];
        let remembered = self.owners.read().get(&key).cloned();
        let owner = remembered.clone().unwrap_or_default();
        Search { rooms: self, key, remembered, owner, misses: 0, lost_since: None, asked_at: Instant::now() }
    }

    /// Calls a unary method on the page's owner, or on any replica if there is no page.
    /// `method` is told whether an earlier try may have had an effect.
    pub async fn ask<T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        caller: &Caller,
        page_id: Option<&str>,
        method: impl Fn(RoomsClient<Channel>, bool) -> F,
    ) -> Result<T, Refusal> {
        let (mut search, mut repeat) = (self.search(&caller.tenant, page_id.unwrap_or_default()), false);
        while let Some(peer_stream) = search.next(PATIENCE).await {
            match method(RoomsClient::new(peer_stream.channel.clone()), repeat).await {
                Ok(reply) => {
                    if page_id.is_some() {
                        search.found(&peer_stream);
                    }
                    return Ok(reply.into_inner());
                }
                Err(status) => {
                    let redirect = Redirect::from(status);
                    repeat |= redirect.replica.is_empty();
                    search.missed(redirect);
                }
            }
        }
        Err(Reason::RelayUnavailable.into())
    }
}
