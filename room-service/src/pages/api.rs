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

use crate::{
    host::Host,
    pages::{
        opening::Destination,
        socket::{MAX_SILENCE, PageStream, Socket},
    },
    replica::{Replica, recency::Recency},
};

#[tonic::async_trait]
impl PageLinks for Replica {
    type PageStreamStream = ReplyStream<ToPage>;

    async fn page_stream(
        self: Arc<Self>,
        request: Request<Streaming<FromPage>>,
    ) -> Result<Response<Self::PageStreamStream>> {
        let (outbox, stream) = Outbox::new();
        let page_stream = Arc::new(PageStream { outbox, heard: Recency::new(MAX_SILENCE) });
        let links = Links { replica: self, page_stream, hosts: HashMap::new(), finding: JoinSet::new() };
        tokio::spawn(links.serve(request.into_inner()));
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }
}

/// The links of one page stream.
struct Links {
    replica: Arc<Replica>,
    page_stream: Arc<PageStream>,
    /// `None` while the link's room is being found.
    hosts: HashMap<u64, Option<Arc<Host>>>,
    finding: JoinSet<(u64, Opened, Found)>,
}

type Found = Result<Destination, Redirect>;

impl Links {
    async fn serve(mut self, incoming: Streaming<FromPage>) {
        let mut messages = pin!(self.page_stream.outbox.until_closed(incoming));
        let mut check = interval(MAX_SILENCE / 3);
        while self.page_stream.heard.holds() {
            tokio::select! {
                message = messages.next() => match message {
                    Some(FromPage { link_id, kind: Some(kind) }) if self.page_stream.heard.holds() => self.take(link_id, kind),
                    Some(_) => {}
                    None => break,
                },
                Some(Ok((link_id, opened, found))) = self.finding.join_next() => self.link(link_id, opened, found),
                _ = check.tick() => {}
            }
        }
        self.page_stream.outbox.close();
        self.finding.detach_all();
        self.hosts.keys().copied().collect::<Vec<_>>().into_iter().for_each(|link_id| self.unlink(link_id));
    }

    fn take(&mut self, link_id: u64, kind: Kind) {
        self.page_stream.heard.confirm(Instant::now());
        match kind {
            Kind::Opened(opened) => {
                self.hosts.insert(link_id, None);
                let replica = self.replica.clone();
                self.finding.spawn(async move {
                    let found = replica.destination(&opened).await;
                    (link_id, opened, found)
                });
            }
            Kind::Frame(frame) => {
                if let (Some(Some(host)), Some(frame)) = (self.hosts.get(&link_id), frame.kind) {
                    host.receive(&self.socket(link_id), frame);
                }
            }
            Kind::Closed(_) => self.unlink(link_id),
            Kind::Heartbeat(_) => {}
        }
    }

    fn link(&mut self, link_id: u64, opened: Opened, found: Found) {
        let socket = self.socket(link_id);
        let Some(slot) = self.hosts.get_mut(&link_id) else { return };
        match found.and_then(|found| self.replica.link(opened, found, &socket)) {
            Ok(host) => *slot = host,
            Err(redirect) => socket.redirect(redirect),
        }
    }

    fn unlink(&mut self, link_id: u64) {
        if let Some(Some(host)) = self.hosts.remove(&link_id) {
            host.unlink(&self.socket(link_id));
        }
    }

    fn socket(&self, link_id: u64) -> Socket {
        Socket { page_stream: self.page_stream.clone(), link_id }
    }
}
