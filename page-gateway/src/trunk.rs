//! The streams to the room service's replicas.

use std::{sync::Arc, time::Duration};

use tabwire_platform::grpc::{Link, Mux, Outgoing, Peers, StreamMethod};
use tabwire_proto::room::{
    FromPage, ToPage,
    from_page::{Heartbeat, Kind},
    page_links_client::PageLinksClient,
};
use tonic::{Response, Result, Streaming};

const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Trunk;

impl StreamMethod for Trunk {
    type Out = FromPage;
    type In = ToPage;

    async fn open(link: Link, outgoing: Outgoing<FromPage>) -> Result<Response<Streaming<ToPage>>> {
        PageLinksClient::new(link).trunk(outgoing).await
    }

    fn lane_of(message: &ToPage) -> u64 {
        message.link_id
    }
}

pub async fn connect(rooms: Peers) -> Arc<Mux<Trunk>> {
    let mux = Mux::<Trunk>::connect(rooms).await;
    let beating = mux.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            for wire in beating.wires() {
                wire.send(FromPage { link_id: 0, kind: Some(Kind::Heartbeat(Heartbeat {})) });
            }
        }
    });
    mux
}
