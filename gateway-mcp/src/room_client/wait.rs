//! Waits until a page's state has another version. The room grants the wait, and a shared watch ends it.

use std::{sync::Arc, time::Duration};

use tabwire_ids::PageId;
use tabwire_platform::http::Stopping;
use tabwire_proto::{
    link::Refusal,
    room::{Caller, ReadStateRequest, StateView},
};
use tokio::time::{Instant, sleep_until};

use super::{
    client::RoomClient,
    page::millis_until,
    watches::{Change, Watches},
};

pub enum WaitEnd {
    /// The room's answer to this caller, whose version may be unchanged.
    Read(StateView),
    /// A new version, shared by all who waited for it.
    Changed(Arc<Change>),
}

/// A replica that stops ends the wait early, as if its time had run out.
pub async fn wait_for_state(
    watches: &Arc<Watches>,
    caller: &Caller,
    page_id: &PageId,
    after: u64,
    timeout: Duration,
    stopping: &Stopping,
) -> Result<WaitEnd, Refusal> {
    let rooms = &watches.rooms;
    let request = ReadStateRequest { after: Some(after), wait_id: rand::random(), ..Default::default() };
    let mut slot = WaitSlot { rooms, caller, page_id, request, may_be_held: true };
    let mut deadline = Instant::now() + timeout;
    let mut watch = None;
    let end = loop {
        slot.request.wait_ms = millis_until(deadline);
        let read = rooms.page(caller, page_id).request_state(slot.request.clone()).await;
        // A refusal takes no slot, but an earlier round may have.
        let view = read.inspect_err(|_| slot.may_be_held = watch.is_some())?;
        if view.version != after || slot.request.wait_ms == 0 {
            break WaitEnd::Read(view);
        }
        let _counted = OpenWait::count();
        tokio::select! {
            biased;
            change = watch.get_or_insert_with(|| watches.watch(&caller.tenant, page_id)).next(&view) => {
                if let Some(change) = change {
                    break WaitEnd::Changed(change);
                }
            }
            () = sleep_until(deadline) => {}
            () = stopping.begun() => deadline = Instant::now(),
        }
    };
    slot.may_be_held = false;
    Ok(end)
}

/// One of the few waits that a room allows each user. The room frees it at a change or the deadline, and
/// dropping this frees it earlier.
struct WaitSlot<'a> {
    rooms: &'a Arc<RoomClient>,
    caller: &'a Caller,
    page_id: &'a PageId,
    request: ReadStateRequest,
    may_be_held: bool,
}

impl Drop for WaitSlot<'_> {
    fn drop(&mut self) {
        if self.may_be_held {
            let rooms = self.rooms.clone();
            let caller = self.caller.clone();
            let page_id = self.page_id.clone();
            let request = ReadStateRequest { wait_ms: 0, ..self.request.clone() };
            tokio::spawn(async move { rooms.page(&caller, &page_id).request_state(request).await.ok() });
        }
    }
}

/// Counts in the gauge of open waits until it is dropped.
struct OpenWait(metrics::Gauge);

impl OpenWait {
    fn count() -> Self {
        let gauge = metrics::gauge!("tabwire_mcp_state_waits");
        gauge.increment(1);
        Self(gauge)
    }
}

impl Drop for OpenWait {
    fn drop(&mut self) {
        self.0.decrement(1);
    }
}
