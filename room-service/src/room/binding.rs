//! Keeps whatever waits in the room to the tool and the place that it was asked for.

use tabwire_proto::link::{Ages, Binding, Reason};
use tabwire_rules::{BINDS_AFTER_MS, Millis, bind, check_binding};

use super::{REPEATS_MS, Room, queue::Call};

/// Where the page is, and when that and its tools last changed.
#[derive(Default)]
pub struct Changes {
    pub place: u32,
    pub moved_at: Millis,
    pub tools_changed_at: Millis,
}

impl Changes {
    /// A page that gives no ages counts as never changed.
    pub fn set_ages(&mut self, ages: Option<Ages>, now: Millis) {
        let at = |age_ms: u32| now.saturating_sub(age_ms.into());
        self.moved_at = ages.map_or(0, |ages| at(ages.place_ms));
        self.tools_changed_at = ages.map_or(0, |ages| at(ages.tools_ms));
    }
}

impl Room {
    /// Binds a call at its first check, or holds it to the binding that it came with.
    pub(super) fn bind(&self, call: &mut Call) -> Result<(), Reason> {
        if call.binding.is_some() {
            return self.check_binding(call.binding, &call.request.tool);
        }
        // Its binding was lost with the last owner, so any change since it was made counts.
        if call.write && (call.request.repeat || call.arrived + REPEATS_MS < self.repeats_due_at) {
            if call.arrived < self.changes.moved_at {
                return Err(Reason::PageMoved);
            } else if call.arrived < self.changes.tools_changed_at {
                return Err(Reason::ToolChanged);
            }
        }
        let waits = call.request.repeat || self.queue.iter().any(|other| other.write);
        call.binding = self.binding_for(&call.request.tool).filter(|_| call.write);
        call.binds_at = if waits { self.now } else { self.now + BINDS_AFTER_MS };
        Ok(())
    }

    pub(super) fn binding_for(&self, tool: &str) -> Option<Binding> {
        bind(self.catalog.tools(), self.changes.place, tool)
    }

    pub(super) fn check_binding(&self, binding: Option<Binding>, tool: &str) -> Result<(), Reason> {
        check_binding(binding, self.catalog.tools(), self.changes.place, tool)
    }
}
