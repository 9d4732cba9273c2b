//! The streams to the room service's replicas.

use std::{sync::Arc, time::Duration};

use tabwire_platform::grpc::{Channel, Mux, Outgoing, Peers, StreamMethod};
use tabwire_proto::room::{
    FromPage, ToPage,
    from_page::{Heartbeat, Kind},
    page_links_client::PageLinksClient,
};
use tonic::{Response, Result, Streaming};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

pub struct PageStream;

impl StreamMethod for PageStream {
    type Out = FromPage;
    type In = ToPage;

    async fn open(channel: Channel, outgoing: Outgoing<FromPage>) -> Result<Response<Streaming<ToPage>>> {
        PageLinksClient::new(channel).page_stream(outgoing).await
    }

    fn substream_of(message: &ToPage) -> u64 {
        message.link_id
    }
}

pub async fn connect(rooms: Peers) -> Arc<Mux<PageStream>> {
    let mux = Mux::<PageStream>::connect(rooms).await;
    let replicas = mux.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            for peer_stream in replicas.peer_streams() {
                peer_stream.send(FromPage { link_id: 0, kind: Some(Kind::Heartbeat(Heartbeat {})) });
            }
        }
    });
    mux
}
