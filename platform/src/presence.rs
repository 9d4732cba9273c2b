//! Short-lived facts that replicas share, all of which can be rebuilt.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;

#[async_trait]
pub trait Presence: Send + Sync {
    async fn put(&self, key: &str, value: &str, ttl: Duration) -> Result<()>;

    /// Removes a value and returns it. Of several callers at once, one gets it.
    async fn take(&self, key: &str) -> Result<Option<String>>;
}

/// Presence for services that share one process.
#[derive(Default)]
pub struct MemoryPresence(Mutex<HashMap<String, (String, Instant)>>);

#[async_trait]
impl Presence for MemoryPresence {
    async fn put(&self, key: &str, value: &str, ttl: Duration) -> Result<()> {
        let (mut entries, now) = (self.0.lock(), Instant::now());
        // Sweeping just before the map would grow costs a constant amount for each entry.
        if entries.len() == entries.capacity() {
            entries.retain(|_, (_, expires_at)| *expires_at > now);
            let live = entries.len();
            entries.reserve(live);
        }
        entries.insert(key.to_owned(), (value.to_owned(), now + ttl));
        Ok(())
    }

    async fn take(&self, key: &str) -> Result<Option<String>> {
        let entry = self.0.lock().remove(key);
        Ok(entry.filter(|(_, expires_at)| *expires_at > Instant::now()).map(|(value, _)| value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_value_is_taken_once_and_only_in_time() {
        let presence = MemoryPresence::default();
        presence.put("early", "1", Duration::from_secs(1)).await.unwrap();
        presence.put("late", "2", Duration::from_secs(3)).await.unwrap();
        tokio::time::advance(Duration::from_secs(2)).await;

        assert_eq!(presence.take("early").await.unwrap(), None);
        assert_eq!(presence.take("late").await.unwrap().as_deref(), Some("2"));
        assert_eq!(presence.take("late").await.unwrap(), None);
    }
}
