//! The interface of a presence store.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures::stream::BoxStream;

#[async_trait]
pub trait Presence: Send + Sync {
    async fn put(&self, key: &str, value: &str, ttl: Duration) -> Result<()>;

    async fn get(&self, key: &str) -> Result<Option<String>>;

    /// Keeps `member` in `group` for `ttl` more. False if it was not there.
    async fn renew(&self, group: &str, member: &str, ttl: Duration) -> Result<bool>;

    async fn members(&self, group: &str) -> Result<Vec<String>>;

    /// Reaches those who are subscribed now, at most once.
    async fn publish(&self, topic: &str, message: &str) -> Result<()>;

    /// Continues across outages, and misses what was published during one.
    fn subscribe(&self, topic: &str) -> BoxStream<'static, String>;
}
