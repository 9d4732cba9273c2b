//! Short-lived state that replicas share, all of which can be rebuilt.

pub mod lease;
mod memory;
mod redis;
mod store;

pub use self::{memory::MemoryPresence, redis::RedisPresence, store::Presence};
