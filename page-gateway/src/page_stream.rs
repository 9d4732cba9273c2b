//! The streams to the room service's replicas.

use std::{sync::Arc, time::Duration};

use tabwire_platform::grpc::{Channel, Mux, Outgoing, Peers, StreamMethod};
use tabwire_proto::room::{
    FromPage, ToPage,
    from_page::{Heartbeat, Kind},
    page_links_client::PageLinksClient,
};
use tonic::{Response, Result, Streaming};

const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct PageStream;

impl StreamMethod for PageStream {
    type Out = FromPage;
    type In = ToPage;

    async fn open(link: Channel, outgoing: Outgoing<FromPage>) -> Result<Response<Streaming<ToPage>>> {
        PageLinksClient::new(link).page_stream(outgoing).await
    }

    fn substream_of(message: &ToPage) -> u64 {
        message.link_id
    }
}

pub async fn connect(rooms: Peers) -> Arc<Mux<PageStream>> {
    let mux = Mux::<PageStream>::connect(rooms).await;
    let beating = mux.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            for peer_stream in beating.peer_streams() {
                peer_stream.send(FromPage { link_id: 0, kind: Some(Kind::Heartbeat(Heartbeat {})) });
            }
        }
    });
    mux
}
