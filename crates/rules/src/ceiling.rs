//! A tenant's ceiling on what its pages' policies may allow.

use tabwire_proto::link::{
    Ceiling, Policy, TimeBox,
    policy::{Consequential, Invites},
};

/// `asked`, tightened wherever it goes past `ceiling`.
fn limit_policy(asked: &Policy, ceiling: &Ceiling) -> Policy {
    let mut policy = asked.clone();
    policy.auto_approve_observers &= !ceiling.no_auto_approve;
    policy.confirm_in_client &= !ceiling.no_confirming_in_client;
    if ceiling.max_drivers > 0 {
        policy.max_drivers = policy.max_drivers.min(ceiling.max_drivers);
    }
    if ceiling.consequential.is_some() && freedom(ceiling.consequential()) < freedom(policy.consequential()) {
        policy.set_consequential(ceiling.consequential());
    }
    if ceiling.invites.is_some() && (ceiling.invites() == Invites::Off || policy.invites() == Invites::All) {
        policy.set_invites(ceiling.invites());
    }
    if ceiling.proposals.is_some() {
        policy.set_proposals(policy.proposals().min(ceiling.proposals()));
    }
    policy
}

/// The policy in force: `asked`, narrowed by the tenant's ceiling and by the session.
pub fn narrow_policy(asked: &Policy, ceiling: &Ceiling, session: Option<&TimeBox>) -> Policy {
    let within = |session: &TimeBox| Ceiling {
        max_drivers: session.max_drivers,
        proposals: Some(session.proposals),
        ..Ceiling::default()
    };
    limit_policy(&limit_policy(asked, ceiling), &session.map(within).unwrap_or_default())
}

fn freedom(choice: Consequential) -> u8 {
    match choice {
        Consequential::Deny => 0,
        Consequential::Confirm => 1,
        Consequential::Allow => 2,
    }
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::policy::Proposers;

    use super::*;

    #[test]
    fn a_ceiling_tightens_and_never_loosens() {
        let policy = |allows, max_drivers, consequential: Consequential| Policy {
            auto_approve_observers: allows,
            confirm_in_client: allows,
            max_drivers,
            consequential: consequential.into(),
            invites: if allows { Invites::All } else { Invites::Watch }.into(),
            proposals: if allows { Proposers::All } else { Proposers::Members }.into(),
            ..Policy::default()
        };
        let ceiling = Ceiling {
            no_auto_approve: true,
            max_drivers: 2,
            consequential: Some(Consequential::Confirm.into()),
            no_confirming_in_client: true,
            invites: Some(Invites::Watch.into()),
            proposals: Some(Proposers::Members.into()),
        };
        let (loose, tight) = (policy(true, 5, Consequential::Allow), policy(false, 1, Consequential::Deny));
        assert_eq!(limit_policy(&loose, &ceiling), policy(false, 2, Consequential::Confirm));
        assert_eq!(limit_policy(&tight, &ceiling), tight);
        assert_eq!(limit_policy(&loose, &Ceiling::default()), loose);
    }
}
