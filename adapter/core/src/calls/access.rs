//! The tab's own check of a call, made whatever the relay has decided.

use tabwire_proto::link::{self, Reason, Role};
use tabwire_rules::{Access, find_tool, may_propose};

use super::call::Call;
use crate::{context::Context, person::id_of, room::Room};

/// The lowest of the tab's grant, the relay's seat and the role that the call claims.
pub fn role_of(frame: &link::Call, room: &Room) -> Role {
    room.people.role(id_of(&frame.user)).min(frame.role())
}

/// Such a caller must not even learn that the page has changed, or get the result of a read that has started.
pub fn shuts_out(reason: Reason) -> bool {
    matches!(reason, Reason::NotAttached | Reason::Held | Reason::HeldAfterMove)
}

/// Whether the call may run now.
pub fn check(call: &Call, cx: &Context) -> Result<Access, Reason> {
    match authorize(&call.frame, cx) {
        Err(reason) if shuts_out(reason) => Err(reason),
        access => cx.page.check(call.binding(cx.now), &call.frame.tool).and(access),
    }
}

/// Whether a call that was told to run a while ago may still start. The shell checks its binding.
pub fn check_again(call: &Call, cx: &Context) -> Result<(), Reason> {
    match authorize(&call.frame, cx) {
        _ if cx.now >= call.deadline => Err(Reason::DeadlinePassed),
        // Its proposal was used up when it was told to run.
        Ok(_) | Err(Reason::NotAccepted) => Ok(()),
        Err(reason) => Err(reason),
    }
}

fn authorize(frame: &link::Call, Context { room, page, .. }: &Context) -> Result<Access, Reason> {
    let policy = room.policy();
    let mut role = role_of(frame, room);
    let user = frame.user.as_ref().filter(|_| role != Role::Unspecified).ok_or(Reason::NotAttached)?;
    if let Some(reason) = room.refusal_for(&user.id) {
        return Err(reason);
    }
    if frame.check_only {
        // It tells the caller no more than the tool's schema does.
        return find_tool(page.tools(), &frame.tool)
            .map(|_| Access { write: false, needs_confirmation: false });
    }
    if !frame.proposal_id.is_empty() {
        room.proposals.authorize(frame, page)?;
        if may_propose(policy, user) {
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
