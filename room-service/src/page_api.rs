//! The `PageLinks` service, which the page gateway calls.

use std::{collections::HashMap, pin::pin, sync::Arc};

use futures::StreamExt as _;
use tabwire_platform::grpc::{Outbox, ReplyStream};
use tabwire_proto::room::{FromPage, ToPage, from_page::Kind, page_links_server::PageLinks};
use tonic::{Request, Response, Result, Streaming};

use crate::{
    host::{Host, Socket},
    replica::Replica,
};

#[tonic::async_trait]
impl PageLinks for Replica {
    type TrunkStream = ReplyStream<ToPage>;

    async fn trunk(
        self: Arc<Self>,
        request: Request<Streaming<FromPage>>,
    ) -> Result<Response<Self::TrunkStream>> {
        let (trunk, stream) = Outbox::new();
        tokio::spawn(serve(self, trunk, request.into_inner()));
        Ok(Response::new(Box::pin(stream.map(Ok))))
    }
}

async fn serve(replica: Arc<Replica>, trunk: Outbox<ToPage>, incoming: Streaming<FromPage>) {
    let trunk_id = rand::random();
    let mut links: HashMap<u64, (Socket, Arc<Host>)> = HashMap::new();
    let mut messages = pin!(trunk.until_closed(incoming));
    while let Some(FromPage { link_id, kind }) = messages.next().await {
        match kind {
            Some(Kind::Opened(opened)) => {
                let socket = Socket { trunk: trunk.clone(), trunk_id, link_id };
                let host =
                    replica.link(&opened.tenant, opened.origin, opened.hello.unwrap_or_default(), &socket);
                links.extend(host.map(|host| (link_id, (socket, host))));
            }
            Some(Kind::Frame(frame)) => {
                if let (Some((socket, host)), Some(frame)) = (links.get(&link_id), frame.kind) {
                    host.receive(socket, frame);
                }
            }
            Some(Kind::Closed(_)) => {
                if let Some((socket, host)) = links.remove(&link_id) {
                    host.unlink(&socket);
                }
            }
            None => {}
        }
    }
    trunk.close();
    links.values().for_each(|(socket, host)| host.unlink(socket));
}
