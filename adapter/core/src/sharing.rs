//! Whether the page may make an invite or start a session.

use tabwire_proto::link::{Invite, Role, TimeBox};
use tabwire_rules::{MAX_INVITES, allows_invite};

use crate::context::Context;

/// Why not, as a sentence for the page's author.
pub type Rejection = &'static str;

/// `replaced` is the id of an invite that closes as this one opens.
pub fn check_invite(invite: &Invite, replaced: Option<&str>, cx: &Context) -> Result<(), Rejection> {
    // Invites and agent tokens are counted apart.
    let counts = |other: &&Invite| other.agent == invite.agent && Some(&*other.id) != replaced;
    if !allows_invite(cx.room.policy(), invite) {
        Err(match invite.role() {
            Role::Driver => "A driver's invite needs policy.invites to be 'all'.",
            _ => "policy.invites is 'off'.",
        })
    } else if !cx.link.is_linked() {
        Err("The page is not linked to the relay.")
    } else if cx.account.token().is_none() && !cx.room.people.has_member() {
        Err("A member must sponsor an invite. Pair your own client with this page first.")
    } else if invite.uses > cx.link.welcome().max_watchers.max(1) {
        Err("uses is more than the relay's watching seats (MAX_OBSERVERS_PER_PAGE).")
    } else if cx.room.people.invites().iter().filter(counts).count() >= MAX_INVITES {
        Err("Ten of these are live, which is the limit. Close one first.")
    } else {
        Ok(())
    }
}

/// `invite` is the session's link.
pub fn check_session(wanted: &TimeBox, invite: &Invite, cx: &Context) -> Result<(), Rejection> {
    let policy = cx.room.policy();
    if cx.room.session().is_some() {
        return Err("A session is running. End it first.");
    } else if wanted.max_drivers > policy.max_drivers {
        return Err("drivers is more than policy.maxDrivers, and a session can only narrow the policy.");
    } else if wanted.proposals() > policy.proposals() {
        return Err("proposals goes past policy.proposals, and a session can only narrow the policy.");
    }
    // This comes first, because only a linked page knows the relay's limits.
    check_invite(invite, None, cx)?;
    if !(1..=cx.link.welcome().max_watchers).contains(&wanted.watchers) {
        return Err("The relay has too few watching seats for observers (MAX_OBSERVERS_PER_PAGE).");
    }
    Ok(())
}
