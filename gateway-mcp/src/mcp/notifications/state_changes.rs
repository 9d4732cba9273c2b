//! When to tell one subscriber that a page's state has changed.

use std::{sync::Arc, time::Duration};

use futures::{Stream, stream};
use tabwire_ids::PageId;
use tabwire_platform::retry;
use tabwire_proto::{
    link::Reason,
    room::{Caller, StateView},
};

use crate::{room_client::Watch, services::Services};

const UNREADABLE_DELAY: Duration = Duration::from_millis(750);
const UNATTACHED_DELAY: Duration = Duration::from_secs(22);

/// A state that is there at the start counts as a change, so that none is missed between subscribing and
/// listening, or between two streams.
pub fn changes(services: Arc<Services>, caller: Caller, page_id: PageId) -> impl Stream<Item = ()> {
    let state = StateWatch { services, caller, page_id, notified_version: 0, watch: None, readable: None };
    stream::unfold(state, async |mut state| {
        state.next_change().await;
        Some(((), state))
    })
}

struct StateWatch {
    services: Arc<Services>,
    caller: Caller,
    page_id: PageId,
    notified_version: u64,
    /// While the caller is attached.
    watch: Option<Watch>,
    /// While the page is awake too: the version and the `access` that the caller last read.
    readable: Option<StateView>,
}

impl StateWatch {
    async fn next_change(&mut self) {
        loop {
            if let (Some(watch), Some(known)) = (&mut self.watch, &mut self.readable)
                && let Some(change) = watch.next(known).await
            {
                known.version = change.view.version;
                self.notified_version = change.view.version;
                return;
            }
            self.readable = None;
            let read = self.services.rooms.page(&self.caller, &self.page_id).read_state().await;
            match read.map_err(|refusal| refusal.reason()) {
                Ok(StateView { version, access, .. }) => {
                    self.watch();
                    self.readable = Some(StateView { version, access, ..StateView::default() });
                    if std::mem::replace(&mut self.notified_version, version) != version {
                        return;
                    }
                }
                // The room shows a view when the page returns or ends.
                Err(Reason::PageAsleep) => drop(self.watch().latest().await),
                // One last notification, so that the client reads and learns why.
                Err(Reason::NotAttached | Reason::PageGone) if self.watch.take().is_some() => return,
                Err(Reason::NotAttached | Reason::PageGone) => retry::pause(UNATTACHED_DELAY).await,
                Err(_) => retry::pause(UNREADABLE_DELAY).await,
            }
        }
    }

    fn watch(&mut self) -> &mut Watch {
        self.watch.get_or_insert_with(|| self.services.watches.watch(&self.caller.tenant, &self.page_id))
    }
}
