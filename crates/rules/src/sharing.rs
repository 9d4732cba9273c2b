//! Who may be invited, who may propose, and for how long.

use tabwire_proto::link::{
    Invite, Policy, Role, ToolList, User,
    policy::{Invites, Proposers},
};

use crate::{Millis, access};

/// Open invites in a room. Agent tokens have a separate limit of the same size.
pub const MAX_INVITES: usize = 10;
pub const MAX_INVITE_MS: Millis = 24 * 60 * 60_000;
pub const MAX_SESSION_MS: u32 = 240 * 60_000;
pub const MAX_STATE_BYTES: usize = 16_384;

pub fn allows_invite(policy: &Policy, invite: &Invite) -> bool {
    match (policy.invites(), invite.role()) {
        (Invites::Watch | Invites::All, Role::Observer) => true,
        (Invites::All, Role::Driver) => !invite.agent && invite.uses == 1,
        _ => false,
    }
}

/// The highest role that the operator can give this user.
pub fn highest_role(policy: &Policy, user: &User) -> Role {
    if user.agent || user.guest && policy.invites() != Invites::All { Role::Observer } else { Role::Driver }
}

pub fn may_propose(policy: &Policy, user: &User) -> bool {
    !user.agent && policy.proposals() >= if user.guest { Proposers::All } else { Proposers::Members }
}

/// Whether an observer's call to this tool becomes a proposal.
pub fn is_proposable(policy: &Policy, tools: &ToolList, user: &User, name: &str) -> bool {
    may_propose(policy, user) && access(policy, tools, Role::Driver, name).is_ok_and(|access| access.write)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_says_who_proposes_and_who_can_drive() {
        let users = [(false, false), (true, false), (true, true)].map(|(guest, agent)| User {
            guest,
            agent,
            ..User::default()
        });
        let rights = |invites: Invites, proposals: Proposers| {
            let policy = Policy { invites: invites.into(), proposals: proposals.into(), ..Policy::default() };
            users
                .each_ref()
                .map(|user| (highest_role(&policy, user) == Role::Driver, may_propose(&policy, user)))
        };
        assert_eq!(rights(Invites::Watch, Proposers::Off), [(true, false), (false, false), (false, false)]);
        assert_eq!(rights(Invites::Off, Proposers::Members), [(true, true), (false, false), (false, false)]);
        assert_eq!(rights(Invites::All, Proposers::All), [(true, true), (true, true), (false, false)]);
    }
}
