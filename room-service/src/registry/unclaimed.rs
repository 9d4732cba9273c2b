//! A script can forge an Origin. So a page that nobody has paired with, and that brings no token,
//! counts against its address and not against the tenant.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tabwire_ids::TenantId;
use tabwire_proto::link::CloseCode;

use crate::actor::RoomActor;

pub struct UnclaimedRooms {
    /// For each address. 0 is off.
    limit: usize,
    rooms: Mutex<HashMap<(TenantId, String), OldestFirst>>,
}

type OldestFirst = Vec<Weak<RoomActor>>;

impl UnclaimedRooms {
    pub fn new(limit: u32) -> Self {
        Self { limit: limit as usize, rooms: Mutex::default() }
    }

    /// Counts a new room. At the limit it ends the oldest whose tab has left, or else says why it cannot.
    pub fn admit(&self, actor: &Arc<RoomActor>, address: String) -> Result<(), String> {
        let limit = self.limit;
        if limit == 0 {
            return Ok(());
        }
        let mut rooms = self.rooms.lock();
        let rooms = rooms.entry((actor.claim.key.tenant.clone(), address)).or_default();
        if rooms.len() >= limit {
            rooms.retain(is_unclaimed);
        }
        if rooms.len() >= limit {
            let asleep =
                rooms.iter().filter_map(Weak::upgrade).find(|other| other.query(|room| room.is_asleep()));
            let Some(asleep) = asleep else {
                return Err(format!(
                    "this address is at its limit of {limit} unpaired pages (MAX_PAGES_PER_ADDRESS)"
                ));
            };
            asleep.apply(|room| room.handle_end(CloseCode::OverLimit, "", None)).ok();
        }
        rooms.push(Arc::downgrade(actor));
        Ok(())
    }

    /// Forgets the rooms that no longer exist.
    pub fn sweep(&self) {
        self.rooms.lock().retain(|_, rooms| {
            rooms.retain(|actor| actor.strong_count() > 0);
            !rooms.is_empty()
        });
    }
}

fn is_unclaimed(actor: &Weak<RoomActor>) -> bool {
    actor.upgrade().is_some_and(|actor| actor.query(|room| !room.is_claimed() && !room.is_gone()))
}
