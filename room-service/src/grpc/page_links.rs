//! The `PageLinks` service, which the page gateway calls.

use std::{collections::HashMap, pin::pin, sync::Arc};

use futures::StreamExt as _;
use tabwire_platform::grpc::{Outbox, ReplyStream};
use tabwire_proto::room::{
    FromPage, Redirect, ToPage,
    from_page::{Kind, Opened},
    page_links_server::PageLinks,
};
use tokio::{
    task::JoinSet,
    time::{Instant, interval},
};
use tonic::{Request, Response, Result, Streaming};

use super::opening::{self, Destination};
use crate::{
    actor::RoomActor,
    connections::{MAX_SILENCE, PageStream, Socket},
    registry::Registry,
    valid_until::ValidUntil,
};

pub struct PageLinksApi(pub Arc<Registry>);

#[tonic::async_trait]
impl PageLinks for PageLinksApi {
    type PageStreamStream = ReplyStream<ToPage>;

    async fn page_stream(
        self: Arc<Self>,
        request: Request<Streaming<FromPage>>,
    ) -> Result<Response<Self::PageStreamStream>> {
        let (outbox, stream) = Outbox::new();
        let page_stream = Arc::new(PageStream { outbox, liveness: ValidUntil::new(MAX_SILENCE) });
        let links =
            Links { registry: self.0.clone(), page_stream, rooms: HashMap::new(), resolving: JoinSet::new() };
        tokio::spawn(links.serve(request.into_inner()));
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }
}

/// The links of one page stream.
struct Links {
    registry: Arc<Registry>,
    page_stream: Arc<PageStream>,
    /// `None` while the link's room is being resolved.
    rooms: HashMap<u64, Option<Arc<RoomActor>>>,
    resolving: JoinSet<(u64, Opened, Resolved)>,
}

type Resolved = Result<Destination, Redirect>;

impl Links {
    async fn serve(mut self, incoming: Streaming<FromPage>) {
        let mut messages = pin!(self.page_stream.outbox.until_closed(incoming));
        let mut check = interval(MAX_SILENCE / 3);
        while self.page_stream.liveness.is_valid() {
            tokio::select! {
                message = messages.next() => match message {
                    Some(FromPage { link_id, kind: Some(kind) }) if self.page_stream.liveness.is_valid() => self.dispatch(link_id, kind),
                    Some(_) => {}
                    None => break,
                },
                Some(Ok((link_id, opened, resolved))) = self.resolving.join_next() => self.link(link_id, opened, resolved),
                _ = check.tick() => {}
            }
        }
        self.page_stream.outbox.close();
        self.resolving.detach_all();
        for link_id in Vec::from_iter(self.rooms.keys().copied()) {
            self.unlink(link_id);
        }
    }

    fn dispatch(&mut self, link_id: u64, kind: Kind) {
        self.page_stream.liveness.confirm(Instant::now());
        match kind {
            Kind::Opened(opened) => {
                self.rooms.insert(link_id, None);
                let registry = self.registry.clone();
                self.resolving.spawn(async move {
                    let resolved = opening::resolve(&registry, &opened).await;
                    (link_id, opened, resolved)
                });
            }
            Kind::Frame(frame) => {
                if let (Some(Some(actor)), Some(frame)) = (self.rooms.get(&link_id), frame.kind) {
                    actor.receive(&self.socket(link_id), frame);
                }
            }
            Kind::Closed(_) => self.unlink(link_id),
            Kind::Heartbeat(_) => {}
        }
    }

    fn link(&mut self, link_id: u64, opened: Opened, resolved: Resolved) {
        let socket = self.socket(link_id);
        let Some(slot) = self.rooms.get_mut(&link_id) else { return };
        match resolved.and_then(|resolved| opening::link(&self.registry, opened, resolved, &socket)) {
            Ok(actor) => *slot = actor,
            Err(redirect) => socket.redirect(redirect),
        }
    }

    fn unlink(&mut self, link_id: u64) {
        if let Some(Some(actor)) = self.rooms.remove(&link_id) {
            actor.unlink(&self.socket(link_id));
        }
    }

    fn socket(&self, link_id: u64) -> Socket {
        Socket { stream: self.page_stream.clone(), link_id }
    }
}
