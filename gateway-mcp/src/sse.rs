//! Server-sent events, for a reply that takes long or has messages ahead of it.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::to_bytes,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{
    Stream, StreamExt as _,
    future::{BoxFuture, ready},
    stream,
};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::sleep};

/// Clients and proxies give up after 60 s of silence.
const MAX_SILENCE: Duration = Duration::from_secs(10);
const MAX_UNSENT_MESSAGES: usize = 64;

/// Sends the client messages ahead of its request's response. rmcp's own sender would number our
/// requests from zero in each exchange, and cannot begin a stream with only a keep-alive.
#[derive(Clone)]
pub struct SseSender(mpsc::Sender<String>);

impl SseSender {
    /// For a client that takes no stream.
    pub fn closed() -> Self {
        Self(mpsc::channel(1).0)
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn request(&self, id: &str, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    /// A client that does not read misses it.
    fn send(&self, message: Value) {
        self.0.try_send(message.to_string()).ok();
    }
}

/// The response of `serve` as it is, if that comes soon and nothing goes ahead of it. Otherwise a stream that ends with it.
pub async fn respond_or_stream(serve: impl FnOnce(SseSender) -> BoxFuture<'static, Response>) -> Response {
    let (sender, mut messages) = mpsc::channel(MAX_UNSENT_MESSAGES);
    let mut serving = serve(SseSender(sender));
    let first = tokio::select! {
        biased;
        response = &mut serving => return response,
        Some(message) = messages.recv() => Some(message),
        () = sleep(MAX_SILENCE) => None,
    };
    let rest = stream::unfold(Some((serving, messages)), async |open| {
        let (mut serving, mut messages) = open?;
        tokio::select! {
            biased;
            Some(message) = messages.recv() => Some((message, Some((serving, messages)))),
            response = &mut serving => Some((message_of(response).await?, None)),
        }
    });
    events(stream::iter(first).chain(rest))
}

/// A request that was cancelled has none.
async fn message_of(response: Response) -> Option<String> {
    let body = to_bytes(response.into_body(), usize::MAX).await.ok()?;
    if body.is_empty() { None } else { String::from_utf8(body.into()).ok() }
}

/// Server-sent events, with a first byte at once and a comment in each silence.
pub fn events(messages: impl Stream<Item = String> + Send + 'static) -> Response {
    let events = stream::once(ready(Event::DEFAULT_KEEP_ALIVE))
        .chain(messages.map(|message| Event::default().data(message)));
    let sse = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(MAX_SILENCE));
    ([("x-accel-buffering", "no")], sse).into_response()
}

#[cfg(test)]
mod tests {
    use axum::Json;
    use futures::FutureExt as _;

    use super::*;

    async fn answered_after(seconds: u64) -> String {
        let serve = async move {
            sleep(Duration::from_secs(seconds)).await;
            Json(json!({"id": 1})).into_response()
        };
        message_of(respond_or_stream(|_| serve.boxed()).await).await.unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_quick_answer_is_plain_and_a_slow_one_is_kept_alive() {
        assert_eq!(answered_after(9).await, r#"{"id":1}"#);
        assert_eq!(answered_after(365).await, ":\n\n".repeat(36) + "data: {\"id\":1}\n\n");
    }
}
