//! Whether the page may make an invite or start a session.

use tabwire_proto::link::{Invite, Role, TimeBox};
use tabwire_rules::{MAX_INVITES, allows_invite};

use crate::context::Context;

/// Why not. It is a `FailureCode` of the adapter's messages.ts.
pub type Rejection = &'static str;

/// `replaced` is the id of an invite that closes as this one opens.
pub fn check_invite(invite: &Invite, replaced: Option<&str>, cx: &Context) -> Result<(), Rejection> {
    // Invites and agent tokens are counted apart.
    let counts = |other: &&Invite| other.agent == invite.agent && Some(&*other.id) != replaced;
    if !allows_invite(cx.room.policy(), invite) {
        Err(if invite.role() == Role::Driver { "driver_invites_off" } else { "invites_off" })
    } else if !cx.link.is_linked() {
        Err("not_linked")
    } else if cx.account.token().is_none() && !cx.room.people.has_member() {
        Err("no_sponsor")
    } else if invite.uses > cx.link.welcome().max_watchers.max(1) {
        Err("too_many_uses")
    } else if cx.room.people.invites.all().iter().filter(counts).count() >= MAX_INVITES {
        Err("too_many_invites")
    } else {
        Ok(())
    }
}

/// `invite` is the session's link.
pub fn check_session(wanted: &TimeBox, invite: &Invite, cx: &Context) -> Result<(), Rejection> {
    let policy = cx.room.policy();
    if cx.room.session().is_some() {
        return Err("session_running");
    } else if wanted.max_drivers > policy.max_drivers {
        return Err("too_many_drivers");
    } else if wanted.proposals() > policy.proposals() {
        return Err("too_many_proposers");
    }
    // This comes first, because only a linked page knows the relay's limits.
    check_invite(invite, None, cx)?;
    if !(1..=cx.link.welcome().max_watchers).contains(&wanted.watchers) {
        return Err("too_many_observers");
    }
    Ok(())
}
