//! One long-lived stream to each replica of a service, shared by many substreams.
//!
//! A substream is one call or one socket. Each has its own bounded buffer, so one that is not read
//! stalls no other: it is closed. All of a stream's substreams end when it breaks.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::StreamExt as _;
use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{Response, Status, Streaming};

use super::{Channel, Outbox, Outgoing, Peer, Peers};
use crate::retry;

const OPEN_TIMEOUT: Duration = Duration::from_secs(3);
const REOPEN_DELAY: Duration = Duration::from_millis(200);
const SUBSTREAM_CAPACITY: usize = 1_024;

/// A gRPC method that streams both ways.
pub trait StreamMethod: 'static {
    type Out: Send + 'static;
    type In: Send + 'static;

    fn open(
        channel: Channel,
        outgoing: Outgoing<Self::Out>,
    ) -> impl Future<Output = Result<Response<Streaming<Self::In>>, Status>> + Send;

    fn substream_of(message: &Self::In) -> u64;
}

pub struct Mux<M: StreamMethod> {
    peers: Peers,
    peer_streams: RwLock<Vec<Arc<PeerStream<M>>>>,
    turn: AtomicUsize,
}

/// An open stream to one replica.
pub struct PeerStream<M: StreamMethod> {
    pub replica: String,
    /// For the replica's other methods.
    pub channel: Channel,
    outbox: Outbox<M::Out>,
    /// Boxed, since a channel allocates space for many messages, and most substreams see one.
    substreams: Mutex<HashMap<u64, mpsc::Sender<Box<M::In>>>>,
    last_substream: AtomicU64,
}

pub struct Substream<M: StreamMethod> {
    pub id: u64,
    pub peer_stream: Arc<PeerStream<M>>,
    receiver: mpsc::Receiver<Box<M::In>>,
}

impl<M: StreamMethod> Mux<M> {
    /// Returns once a first stream is open.
    pub async fn connect(peers: Peers) -> Arc<Self> {
        let mux = Arc::new(Self { peers, peer_streams: RwLock::default(), turn: AtomicUsize::new(0) });
        tokio::spawn(mux.clone().follow_peers());
        while mux.peer_streams.read().is_empty() {
            sleep(Duration::from_millis(2)).await;
        }
        mux
    }

    pub fn peer_streams(&self) -> Vec<Arc<PeerStream<M>>> {
        self.peer_streams.read().clone()
    }

    pub fn has_a_choice(&self) -> bool {
        self.peer_streams.read().len() > 1
    }

    pub fn to(&self, replica: &str) -> Option<Arc<PeerStream<M>>> {
        self.peer_streams.read().iter().find(|peer_stream| peer_stream.replica == replica).cloned()
    }

    /// Each replica in turn, and a draining one only if there is no other.
    pub fn next(&self) -> Option<Arc<PeerStream<M>>> {
        let peer_streams = self.peer_streams.read();
        let peers = self.peers.0.borrow();
        let stays = |peer_stream: &&Arc<PeerStream<M>>| {
            peers.iter().any(|peer| peer.id == peer_stream.replica && !peer.draining)
        };
        let staying = peer_streams.iter().filter(stays);
        let turn = self.turn.fetch_add(1, Ordering::Relaxed).checked_rem(staying.clone().count());
        turn.and_then(|turn| staying.clone().nth(turn)).or(peer_streams.first()).cloned()
    }

    async fn follow_peers(self: Arc<Self>) {
        let mut peers = self.peers.0.clone();
        let mut keepers = HashMap::new();
        loop {
            let current = peers.borrow_and_update().clone();
            keepers.retain(|id, _| current.iter().any(|peer| peer.id == *id));
            for peer in current {
                let id = peer.id.clone();
                keepers
                    .entry(id)
                    .or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(self.clone().keep_open(peer))));
            }
            if peers.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    async fn keep_open(self: Arc<Self>, peer: Peer) {
        loop {
            let (outbox, outgoing) = Outbox::new();
            if let Ok(Ok(incoming)) = timeout(OPEN_TIMEOUT, M::open(peer.channel.clone(), outgoing)).await {
                let replica = peer.id.clone();
                let channel = peer.channel.clone();
                let peer_stream = Arc::new(PeerStream {
                    replica,
                    channel,
                    outbox,
                    substreams: Mutex::default(),
                    last_substream: AtomicU64::new(0),
                });
                self.peer_streams.write().push(peer_stream.clone());
                let _listed = Listed { mux: &self, peer_stream: &peer_stream };
                let mut messages = pin!(peer_stream.outbox.until_closed(incoming.into_inner()));
                while let Some(message) = messages.next().await {
                    peer_stream.deliver(message);
                }
                tracing::info!(replica = peer.id, "a stream to a replica has ended");
            }
            retry::pause(REOPEN_DELAY).await;
        }
    }
}

/// Ends a peer stream, whether its stream breaks or its replica loses its lease.
struct Listed<'a, M: StreamMethod> {
    mux: &'a Mux<M>,
    peer_stream: &'a Arc<PeerStream<M>>,
}

impl<M: StreamMethod> Drop for Listed<'_, M> {
    fn drop(&mut self) {
        self.mux.peer_streams.write().retain(|other| !Arc::ptr_eq(other, self.peer_stream));
        self.peer_stream.outbox.close();
        self.peer_stream.substreams.lock().clear();
    }
}

impl<M: StreamMethod> PeerStream<M> {
    pub fn open_substream(self: &Arc<Self>) -> Substream<M> {
        let id = self.last_substream.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, receiver) = mpsc::channel(SUBSTREAM_CAPACITY);
        let mut substreams = self.substreams.lock();
        if !self.outbox.is_closed() {
            substreams.insert(id, sender);
        }
        Substream { id, peer_stream: self.clone(), receiver }
    }

    /// False if the stream has ended.
    pub fn send(&self, message: M::Out) -> bool {
        self.outbox.send(message)
    }

    fn deliver(&self, message: M::In) {
        let id = M::substream_of(&message);
        let mut substreams = self.substreams.lock();
        if substreams.get(&id).is_some_and(|substream| substream.try_send(Box::new(message)).is_err()) {
            substreams.remove(&id);
        }
    }
}

impl<M: StreamMethod> Substream<M> {
    /// `None` once the substream has ended.
    pub async fn receive(&mut self) -> Option<M::In> {
        self.receiver.recv().await.map(|message| *message)
    }
}

impl<M: StreamMethod> Drop for Substream<M> {
    fn drop(&mut self) {
        self.peer_stream.substreams.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Numbers;

    impl StreamMethod for Numbers {
        type Out = ();
        type In = u64;

        async fn open(_: Channel, _: Outgoing<()>) -> Result<Response<Streaming<u64>>, Status> {
            Err(Status::unimplemented(""))
        }

        fn substream_of(message: &u64) -> u64 {
            *message
        }
    }

    #[tokio::test]
    async fn a_substream_that_is_not_read_ends_and_the_others_go_on() {
        let channel = crate::grpc::in_process(Default::default());
        let (outbox, _outgoing) = Outbox::new();
        let peer_stream = PeerStream::<Numbers> {
            replica: String::new(),
            channel,
            outbox,
            substreams: Mutex::default(),
            last_substream: 0.into(),
        };
        let peer_stream = Arc::new(peer_stream);
        let (mut stalled, mut healthy) = (peer_stream.open_substream(), peer_stream.open_substream());
        for _ in 0..SUBSTREAM_CAPACITY * 2 {
            peer_stream.deliver(stalled.id);
            peer_stream.deliver(healthy.id);
            assert_eq!(healthy.receive().await, Some(healthy.id));
        }
        for _ in 0..SUBSTREAM_CAPACITY {
            assert!(stalled.receive().await.is_some());
        }
        assert_eq!(stalled.receive().await, None);
    }
}
