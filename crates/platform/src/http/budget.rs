//! A limit on something that connections hold, such as bytes. Past it, the oldest holders lose their connections.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// In the order of dropping: whether it is worth keeping, and then its number.
type Rank = (bool, u64);

pub struct Budget {
    limit: usize,
    /// Counts the connections that are dropped.
    metric: &'static str,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// Each with its size and what ends its connection.
    entries: BTreeMap<Rank, (usize, CancellationToken)>,
    last_number: u64,
    total: usize,
}

/// Leaves the budget when it is dropped.
pub struct Entry {
    rank: Rank,
    budget: Arc<Budget>,
}

impl Budget {
    pub fn new(limit: usize, metric: &'static str) -> Arc<Self> {
        Arc::new(Self { limit, metric, held: Mutex::default() })
    }

    pub fn enter(self: &Arc<Self>, size: usize, is_expendable: bool, hang_up: &CancellationToken) -> Entry {
        let mut held = self.held.lock();
        while held.total + size > self.limit
            && let Some((_, (size, oldest))) = held.entries.pop_first()
        {
            held.total -= size;
            oldest.cancel();
            metrics::counter!(self.metric).increment(1);
        }
        held.last_number += 1;
        held.total += size;
        let rank = (!is_expendable, held.last_number);
        held.entries.insert(rank, (size, hang_up.clone()));
        Entry { rank, budget: self.clone() }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut held = self.budget.held.lock();
        held.total -= held.entries.remove(&self.rank).map_or(0, |(size, _)| size);
    }
}
