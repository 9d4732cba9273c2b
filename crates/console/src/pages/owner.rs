//! Reaches the one replica of the room service that owns a page.

use std::time::Duration;

use tabwire_platform::{grpc::Peers, retry::pause};
use tabwire_proto::room::{EndRequest, Redirect, oversight_client::OversightClient};
use tokio::time::timeout;
use tonic::{Code, Status};

/// Long enough for a dead owner's rooms to be taken over.
const TAKEOVER_TIMEOUT: Duration = Duration::from_secs(8);
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub async fn end(rooms: &Peers, request: EndRequest) -> Result<(), Status> {
    let search = async {
        let mut channel = rooms.any();
        loop {
            let owner = match OversightClient::new(channel).end(request.clone()).await {
                Err(status) if matches!(status.code(), Code::Aborted | Code::Unavailable) => {
                    Redirect::from(status).replica
                }
                answer => return answer.map(drop),
            };
            // Also before a named owner: during a handover, two replicas may name each other.
            pause(RETRY_DELAY).await;
            channel = rooms.to(&owner).unwrap_or_else(|| rooms.any());
        }
    };
    timeout(TAKEOVER_TIMEOUT, search)
        .await
        .unwrap_or_else(|_| Err(Status::unavailable("no replica owns the page")))
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use tabwire_platform::grpc::Channel;

    use super::*;

    /// Asks a replica that gives these answers in turn, and after them knows no owner.
    async fn end_after(answers: Vec<Status>) -> Code {
        let answers = Arc::new(Mutex::new(answers.into_iter()));
        let channel = Channel::new(tower::service_fn(move |_| {
            let answer = answers.lock().unwrap().next().unwrap_or(Redirect::default().into());
            async { Ok(answer.into_http()) }
        }));
        end(&Peers::only("room-1".into(), channel), EndRequest::default()).await.unwrap_err().code()
    }

    #[tokio::test(start_paused = true)]
    async fn it_asks_until_an_owner_answers() {
        let at = |replica: &str| Redirect { replica: replica.into(), delivered: false }.into();
        let answers =
            vec![at(""), at("unknown"), at("room-1"), Status::unavailable(""), Status::not_found("")];
        assert_eq!(end_after(answers).await, Code::NotFound);
    }

    #[tokio::test(start_paused = true)]
    async fn it_gives_up_on_a_page_without_an_owner() {
        assert_eq!(end_after(vec![]).await, Code::Unavailable);
    }
}
