//! The tab's own check of a call, made whatever the relay has decided.

use tabwire_proto::link::{self, Reason, Role};
use tabwire_rules::{Access, may_propose};

use super::call::Call;
use crate::{context::Context, person::id_of, room::Room};

/// The lowest of the tab's grant, the relay's seat and the role that the call claims.
pub fn role_of(frame: &link::Call, room: &Room) -> Role {
    room.people.role(id_of(&frame.user)).min(frame.role())
}

/// Whether the call may run now.
pub fn check(call: &Call, cx: &Context) -> Result<Access, Reason> {
    match authorize(&call.frame, cx) {
        // These callers must not learn that the page has changed.
        Err(reason @ (Reason::NotAttached | Reason::Held)) => Err(reason),
        access => cx.page.check(call.binding(cx.now), &call.frame.tool).and(access),
    }
}

fn authorize(frame: &link::Call, Context { room, page, .. }: &Context) -> Result<Access, Reason> {
    let policy = room.policy();
    let user = frame.user.clone().unwrap_or_default();
    let mut role = role_of(frame, room);
    if role == Role::Unspecified {
        return Err(Reason::NotAttached);
    }
    if let Some(reason) = room.refusal() {
        return Err(reason);
    }
    if !frame.proposal_id.is_empty() {
        room.proposals.authorize(frame, page)?;
        if may_propose(policy, &user) {
            role = Role::Driver;
        }
    }
    let access = tabwire_rules::access(policy, page.tools(), role, &frame.tool)?;
    let may_confirm_in_client =
        policy.confirm_in_client && role == Role::Driver && !room.people.is_invited(&user.id);
    if access.write && !frame.write {
        // The relay took it for a read, so it has passed neither the queue nor the audit log.
        Err(Reason::ToolChanged)
    } else if frame.confirmed_in_client && !may_confirm_in_client {
        Err(Reason::NotConfirmed)
    } else {
        Ok(access)
    }
}
