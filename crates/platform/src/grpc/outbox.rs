//! A bounded buffer in front of a long-lived stream.

use futures::{Stream, StreamExt as _, stream::TakeUntil};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::Status;

/// The messages sent to an [`Outbox`], until it closes.
pub type Outgoing<T> = TakeUntil<ReceiverStream<T>, WaitForCancellationFutureOwned>;

/// The sending half of a long-lived stream. Sending never waits: a peer that falls
/// [`Outbox::CAPACITY`] messages behind loses the stream, and so stalls nobody.
pub struct Outbox<T> {
    sender: mpsc::Sender<T>,
    closed: CancellationToken,
}

impl<T: Send + 'static> Outbox<T> {
    pub const CAPACITY: usize = 65_536;

    pub fn new() -> (Self, Outgoing<T>) {
        let (sender, receiver) = mpsc::channel(Self::CAPACITY);
        let closed = CancellationToken::new();
        let stream = ReceiverStream::new(receiver).take_until(closed.clone().cancelled_owned());
        (Self { sender, closed }, stream)
    }

    /// False if the stream has ended.
    pub fn send(&self, message: T) -> bool {
        if self.sender.try_send(message).is_err() {
            self.close();
        }
        !self.is_closed()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.sender.same_channel(&other.sender)
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// The messages that flow the other way, until either direction ends.
    pub fn until_closed<In, S>(&self, incoming: S) -> impl Stream<Item = In> + use<T, In, S>
    where
        S: Stream<Item = Result<In, Status>>,
    {
        let incoming = tokio_stream::StreamExt::map_while(incoming, Result::ok);
        incoming.take_until(self.closed.clone().cancelled_owned())
    }
}

impl<T> Clone for Outbox<T> {
    fn clone(&self) -> Self {
        Self { sender: self.sender.clone(), closed: self.closed.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_peer_that_stops_reading_loses_its_stream() {
        let (outbox, stream) = Outbox::new();
        assert!((0..Outbox::<usize>::CAPACITY).all(|number| outbox.send(number)));
        assert!(!outbox.send(0));
        assert_eq!(stream.count().await, 0);
    }
}
