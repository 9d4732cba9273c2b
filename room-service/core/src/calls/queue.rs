//! The calls that a room has taken and not finished.

use tabwire_ids::UserId;
use tabwire_proto::link::{Reason, Refusal};

use super::call::{Call, Kind, State};
use crate::revisions::Revisions;

/// Of calls other than admitted writes: reads, and calls that wait for the link.
const MAX_OTHER_CALLS: usize = 256;
const MAX_WATCHER_READS_AT_TAB: usize = 4;

/// In order of arrival. Only the first write is ever sent, so writes reach the tab one at a time and in order.
#[derive(Default)]
pub struct Queue(Vec<Call>);

impl Queue {
    /// Whether one more write fits behind the one that runs.
    pub fn check_write_capacity(&self, user: &UserId, depth: usize) -> Result<(), Refusal> {
        check_capacity(self.0.iter().filter(|call| call.is_write()).skip(1), user, depth, Reason::QueueFull)
    }

    pub fn check_other_capacity(&self, user: &UserId) -> Result<(), Refusal> {
        let others = self.0.iter().filter(|call| !call.is_write());
        check_capacity(others, user, MAX_OTHER_CALLS, Reason::TooManyCalls)
    }

    /// After a takeover the gateways repeat their calls in any order, so it may not go last. A call that is
    /// put back gets its old position.
    pub fn insert(&mut self, mut call: Call) {
        let last = || self.0.iter().filter_map(|other| other.sequence).max().unwrap_or(0);
        call.sequence.get_or_insert_with(|| last() + 1);
        let order = |call: &Call| (call.arrived, call.sequence);
        self.0.insert(self.0.partition_point(|other| order(other) <= order(&call)), call);
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Call> {
        self.0.iter_mut().find(|call| call.id().as_str() == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Call> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.0.iter_mut()
    }

    pub fn remove(&mut self, which: impl Fn(&Call) -> bool) -> Vec<Call> {
        let removed = self.0.extract_if(.., |call| which(call)).collect();
        // Most rooms are idle most of the time.
        if self.0.is_empty() {
            self.0.shrink_to_fit();
        }
        removed
    }

    /// The calls to send now: the first write if it is ready, and the other ready calls, of watchers only a few.
    pub fn sendable(&mut self, hold_writes: bool, revisions: &Revisions) -> Vec<&mut Call> {
        let mut is_write_blocked = hold_writes;
        let mut watcher_reads =
            self.iter().filter(|call| *call.kind() == Kind::WatcherRead && call.is_at_tab()).count();
        let mut sendable = Vec::new();
        for call in &mut self.0 {
            // A write that passed it would run out of order, and could still be at the tab when it is sent.
            is_write_blocked |= call.may_become_write();
            let is_ready = matches!(call.state(), State::Ready(_))
                && revisions.is_stored(call.awaited_revision)
                && call.held_until().is_none();
            let has_turn = match call.kind() {
                Kind::Write => !std::mem::replace(&mut is_write_blocked, true),
                Kind::WatcherRead => {
                    watcher_reads += usize::from(is_ready);
                    watcher_reads <= MAX_WATCHER_READS_AT_TAB
                }
                _ => true,
            };
            if is_ready && has_turn {
                sendable.push(call);
            }
        }
        sendable
    }
}

/// No one user can take the last quarter of `limit`.
fn check_capacity<'a>(
    waiting: impl Iterator<Item = &'a Call> + Clone,
    user: &UserId,
    limit: usize,
    if_full: Reason,
) -> Result<(), Refusal> {
    let share = (limit - limit.div_ceil(4)).max(1);
    if waiting.clone().count() >= limit {
        Err(Refusal::at_limit(if_full, limit))
    } else if waiting.filter(|call| call.user_id() == user).count() >= share {
        Err(Refusal::at_limit(Reason::TooManyCalls, share))
    } else {
        Ok(())
    }
}
