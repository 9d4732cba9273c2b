//! A request names the replica that it is for. A dead replica's lease takes time to expire, and its successor
//! may have the same address. Without the name, the successor would answer as both.

use axum::{
    extract::Request,
    http::HeaderValue,
    middleware::{self, Next},
};
use tonic::{Status, body::Body, service::Routes};
use tower::ServiceExt as _;

use super::Channel;

const HEADER: &str = "tabwire-replica";

pub fn addressed_to(replica: &str, channel: Channel) -> anyhow::Result<Channel> {
    let replica = HeaderValue::from_str(replica)?;
    Ok(Channel::new(channel.map_request(move |mut request: Request<Body>| {
        request.headers_mut().insert(HEADER, replica.clone());
        request
    })))
}

/// Refuses a request that names another replica.
pub fn answering_as(replica: String, routes: Routes) -> Routes {
    let check = move |request: Request, next: Next| {
        let is_mine = request.headers().get(HEADER).is_none_or(|named| *named == replica);
        async move {
            if is_mine {
                next.run(request).await
            } else {
                Status::unavailable("that replica has ended").into_http()
            }
        }
    };
    routes.into_axum_router().layer(middleware::from_fn(check)).into()
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;
    use crate::grpc::in_process;

    #[tokio::test]
    async fn a_successor_does_not_answer_for_the_dead() {
        let successor = in_process(answering_as("new".into(), Routes::default()));
        let ask = async |replica| {
            let response =
                addressed_to(replica, successor.clone()).unwrap().oneshot(Request::default()).await;
            Status::from_header_map(response.unwrap().headers()).unwrap().code()
        };
        assert_eq!((ask("old").await, ask("new").await), (Code::Unavailable, Code::Unimplemented));
    }
}
