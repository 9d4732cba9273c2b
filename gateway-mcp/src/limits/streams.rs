//! How many streams of notifications a user may have open at one replica.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tabwire_ids::{TenantId, UserId};
use tabwire_proto::room::Caller;

const MAX_STREAMS_PER_USER: usize = 32;

type UserKey = (TenantId, Option<UserId>);

/// No count is 0.
#[derive(Default)]
pub struct StreamLimit(Mutex<HashMap<UserKey, usize>>);

/// Counts one stream, until it is dropped.
pub struct StreamPermit {
    limit: Arc<StreamLimit>,
    user: UserKey,
}

impl StreamLimit {
    /// The error is a message for the client.
    pub fn acquire(self: &Arc<Self>, caller: &Caller) -> Result<StreamPermit, String> {
        let user = (TenantId::new(&caller.tenant), UserId::parse(caller.user_id()));
        let mut counts = self.0.lock();
        let count = counts.entry(user.clone()).or_default();
        if *count >= MAX_STREAMS_PER_USER {
            return Err(format!(
                "rate_limited: You have {MAX_STREAMS_PER_USER} streams open, which is the limit. Close one first."
            ));
        }
        *count += 1;
        metrics::gauge!("tabwire_mcp_streams").increment(1);
        Ok(StreamPermit { limit: self.clone(), user })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        metrics::gauge!("tabwire_mcp_streams").decrement(1);
        let mut counts = self.limit.0.lock();
        if let Some(count @ 2..) = counts.remove(&self.user) {
            counts.insert(self.user.clone(), count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_stream_makes_room_for_another() {
        let limit = Arc::new(StreamLimit::default());
        let open = |tenant: &str| limit.acquire(&Caller { tenant: tenant.into(), ..Caller::default() });
        let mut permits: Vec<_> = (0..MAX_STREAMS_PER_USER).map(|_| open("a").unwrap()).collect();
        assert!(open("a").is_err() && open("b").is_ok());
        permits.pop();
        assert!(open("a").is_ok());
        permits.clear();
        assert!(limit.0.lock().is_empty());
    }
}
