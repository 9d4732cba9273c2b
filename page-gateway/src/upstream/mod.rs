//! The way to the room service: one stream to each replica, and one substream for each socket.

mod page_stream;
mod room_link;

pub use self::{
    page_stream::{PageStream, connect},
    room_link::{PageInfo, RoomLink},
};
