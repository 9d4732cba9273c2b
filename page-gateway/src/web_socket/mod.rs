//! The server's end of a WebSocket (RFC 6455), which holds no buffer between messages.
//!
//! The libraries keep theirs as large as the largest message so far, so one image would cost what
//! a hundred idle tabs do, for as long as its tab is open. Here tungstenite only reads and writes the headers.

use std::{future::poll_fn, io::Cursor, mem::MaybeUninit, pin::Pin, task::ready};

use bytes::{Buf as _, BufMut as _, Bytes, BytesMut};
use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt as _, ReadBuf};
use tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Control, Data, OpCode},
};

const MAX_MESSAGE_BYTES: usize = 2 << 20;
const MAX_CONTROL_BYTES: usize = 125;
const READ_BYTES: usize = 32 << 10;

pub struct WebSocket<S> {
    stream: S,
    unread: BytesMut,
    unsent: BytesMut,
    /// Of a message whose last fragment has not come.
    fragments: Option<BytesMut>,
}

#[derive(Debug, PartialEq)]
pub enum Message {
    Binary(Bytes),
    PingOrPong,
}

/// Why no more messages will come. Asking again gives the same answer.
#[derive(Debug, PartialEq)]
pub enum End {
    Closed,
    Text,
    TooBig,
    Malformed,
}

impl<S: AsyncRead + AsyncWrite + Unpin> WebSocket<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, unread: BytesMut::new(), unsent: BytesMut::new(), fragments: None }
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> Result<Message, End> {
        // The answer to a ping.
        self.flush().await.map_err(|_| End::Closed)?;
        loop {
            let Some((header, payload)) = self.take_frame()? else {
                self.read_more().await?;
                continue;
            };
            if let OpCode::Control(control) = header.opcode {
                if control == Control::Ping {
                    self.queue(OpCode::Control(Control::Pong), &payload);
                }
                return Ok(Message::PingOrPong);
            }
            let mut message = self.fragments.take().unwrap_or_default();
            message.unsplit(payload);
            if header.is_final {
                return Ok(Message::Binary(message.freeze()));
            }
            self.fragments = Some(message);
        }
    }

    pub async fn send(&mut self, message: Vec<u8>) -> io::Result<()> {
        self.queue(OpCode::Data(Data::Binary), &message);
        self.flush().await
    }

    /// Waits for the peer to close too, however long that takes.
    pub async fn close(mut self, code: u16, reason: &str) {
        let reason = &reason[..reason.floor_char_boundary(MAX_CONTROL_BYTES - size_of_val(&code))];
        self.queue(OpCode::Control(Control::Close), &[&code.to_be_bytes(), reason.as_bytes()].concat());
        // Closing on unread data would reset the connection, and the peer would not learn why.
        let end = loop {
            if let Err(end) = self.receive().await {
                break end;
            }
        };
        if end != End::Closed {
            io::copy(&mut self.stream, &mut io::sink()).await.ok();
        }
    }

    /// `None` until the whole of one has come. A frame that ends the socket is left unread.
    fn take_frame(&mut self) -> Result<Option<(FrameHeader, BytesMut)>, End> {
        let mut cursor = Cursor::new(&self.unread);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(|_| End::Malformed)? else {
            return Ok(None);
        };
        let mask =
            header.mask.filter(|_| !(header.rsv1 || header.rsv2 || header.rsv3)).ok_or(End::Malformed)?;
        let limit = match (header.opcode, &self.fragments) {
            (OpCode::Data(Data::Binary), None) => MAX_MESSAGE_BYTES,
            (OpCode::Data(Data::Continue), Some(fragments)) => MAX_MESSAGE_BYTES - fragments.len(),
            (OpCode::Data(Data::Text), _) => return Err(End::Text),
            (OpCode::Control(_), _) if header.is_final && length <= MAX_CONTROL_BYTES as u64 => {
                MAX_CONTROL_BYTES
            }
            _ => return Err(End::Malformed),
        };
        if length > limit as u64 {
            return Err(End::TooBig);
        } else if length > cursor.remaining() as u64 {
            return Ok(None);
        } else if header.opcode == OpCode::Control(Control::Close) {
            return Err(End::Closed);
        }
        self.unread.advance(cursor.position() as usize);
        let mut payload = self.unread.split_to(length as usize);
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
        }
        unmask(&mut payload, mask);
        Ok(Some((header, payload)))
    }

    /// By way of the stack, so that waiting takes no memory.
    async fn read_more(&mut self) -> Result<(), End> {
        let read = poll_fn(|context| {
            let mut space = [MaybeUninit::uninit(); READ_BYTES];
            let mut chunk = ReadBuf::uninit(&mut space);
            let result = ready!(Pin::new(&mut self.stream).poll_read(context, &mut chunk));
            self.unread.extend_from_slice(chunk.filled());
            (result.is_ok() && !chunk.filled().is_empty()).into()
        });
        if read.await { Ok(()) } else { Err(End::Closed) }
    }

    fn queue(&mut self, opcode: OpCode, payload: &[u8]) {
        let header = FrameHeader { opcode, ..FrameHeader::default() };
        let length = payload.len() as u64;
        self.unsent.reserve(header.len(length) + payload.len());
        header.format(length, &mut (&mut self.unsent).writer()).expect("memory takes any write");
        self.unsent.extend_from_slice(payload);
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.stream.write_all_buf(&mut self.unsent).await?;
        self.unsent = BytesMut::new();
        self.stream.flush().await
    }
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = payload.as_chunks_mut();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    rest.iter_mut().zip(mask).for_each(|(byte, key)| *byte ^= key);
}

#[cfg(test)]
mod tests;
