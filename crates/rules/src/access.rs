//! Who may call what.

use tabwire_proto::link::{Policy, Reason, Role, Tool, ToolList, policy::Consequential};

use crate::Millis;

pub const DEFAULT_TIMEOUT_MS: Millis = 45_000;
const MAX_TIMEOUT_MS: Millis = 600_000;

/// How an allowed call must be treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub write: bool,
    pub needs_confirmation: bool,
}

/// Whether someone in `role` may call the tool named `name`.
pub fn access(policy: &Policy, tools: &ToolList, role: Role, name: &str) -> Result<Access, Reason> {
    if role == Role::Unspecified {
        return Err(Reason::NotAttached);
    }
    access_to(policy, tools, role, find_tool(tools, name)?)
}

/// The tool named `name`, or why the page does not offer one.
pub fn find_tool<'a>(tools: &'a ToolList, name: &str) -> Result<&'a Tool, Reason> {
    match tools.tools.iter().find(|tool| tool.name == name) {
        Some(tool) => Ok(tool),
        None if tools.left_out.iter().any(|tool| tool.name == name) => Err(Reason::ToolLeftOut),
        None => Err(Reason::NoSuchTool),
    }
}

/// As [`access`], for someone who is attached and for one of `tools`.
pub fn access_to(policy: &Policy, tools: &ToolList, role: Role, tool: &Tool) -> Result<Access, Reason> {
    let write = !tool.read_only_hint;
    if write && role != Role::Driver {
        return Err(Reason::ObserverCannotWrite);
    }
    let needs_confirmation = is_consequential(policy, tools, tool)
        && match policy.consequential() {
            Consequential::Confirm => true,
            Consequential::Allow => false,
            Consequential::Deny => return Err(Reason::ForbiddenByPolicy),
        };
    Ok(Access { write, needs_confirmation })
}

pub fn is_consequential(policy: &Policy, tools: &ToolList, tool: &Tool) -> bool {
    // With the hint lost and no list to go by, any write might be the dangerous one.
    let cannot_tell = tools.consequential_hint_lost && policy.consequential_tools.is_empty();
    tool.consequential_hint
        || policy.consequential_tools.contains(&tool.name)
        || (cannot_tell && !tool.read_only_hint)
}

/// The role given to someone who is offered `wanted` while `other_drivers` people drive.
pub fn seat(policy: &Policy, wanted: Role, other_drivers: usize) -> Role {
    let seat_is_free = other_drivers < policy.max_drivers.max(1) as usize;
    if seat_is_free { wanted } else { wanted.min(Role::Observer) }
}

/// How long a call to `tool` may take, with its queueing and its prompt.
pub fn timeout_ms(policy: &Policy, tool: &str) -> Millis {
    let chosen = policy.tool_timeouts.iter().find(|timeout| timeout.tool == tool);
    chosen.map_or(DEFAULT_TIMEOUT_MS, |timeout| Millis::from(timeout.millis).min(MAX_TIMEOUT_MS))
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::{LeftOut, policy::ToolTimeout};

    use super::*;

    fn tools() -> ToolList {
        let tool = |name: &str| Tool { name: name.into(), ..Tool::default() };
        let tools = vec![
            Tool { read_only_hint: true, ..tool("look") },
            tool("draw"),
            Tool { consequential_hint: true, ..tool("wipe") },
        ];
        let left_out = vec![LeftOut { name: "huge".into(), ..LeftOut::default() }];
        ToolList { tools, left_out, ..ToolList::default() }
    }

    fn prompts(policy: &Policy, tools: &ToolList, name: &str) -> Result<bool, Reason> {
        access(policy, tools, Role::Driver, name).map(|access| access.needs_confirmation)
    }

    #[test]
    fn roles_decide_between_reads_and_writes() {
        let check = |role, name| access(&Policy::default(), &tools(), role, name).map(|access| access.write);
        assert_eq!(check(Role::Observer, "look"), Ok(false));
        assert_eq!(check(Role::Observer, "draw"), Err(Reason::ObserverCannotWrite));
        assert_eq!(check(Role::Driver, "draw"), Ok(true));
        assert_eq!(check(Role::Driver, "fly"), Err(Reason::NoSuchTool));
        assert_eq!(check(Role::Driver, "huge"), Err(Reason::ToolLeftOut));
        assert_eq!(check(Role::Unspecified, "fly"), Err(Reason::NotAttached));
    }

    #[test]
    fn the_policy_decides_about_consequential_tools() {
        let with = |choice: Consequential| Policy { consequential: choice.into(), ..Policy::default() };
        assert_eq!(prompts(&with(Consequential::Confirm), &tools(), "wipe"), Ok(true));
        assert_eq!(prompts(&with(Consequential::Allow), &tools(), "wipe"), Ok(false));
        assert_eq!(prompts(&with(Consequential::Deny), &tools(), "wipe"), Err(Reason::ForbiddenByPolicy));
        assert_eq!(prompts(&with(Consequential::Deny), &tools(), "draw"), Ok(false));
    }

    #[test]
    fn every_write_prompts_when_the_hint_is_lost_and_no_tool_is_named() {
        let tools = ToolList { consequential_hint_lost: true, ..tools() };
        assert_eq!(prompts(&Policy::default(), &tools, "draw"), Ok(true));
        assert_eq!(prompts(&Policy::default(), &tools, "look"), Ok(false));

        let named = Policy { consequential_tools: vec!["look".into()], ..Policy::default() };
        assert_eq!(prompts(&named, &tools, "draw"), Ok(false));
        assert_eq!(prompts(&named, &tools, "look"), Ok(true));
    }

    #[test]
    fn one_driver_too_many_observes() {
        let policy = Policy { max_drivers: 2, ..Policy::default() };
        assert_eq!(seat(&policy, Role::Driver, 1), Role::Driver);
        assert_eq!(seat(&policy, Role::Driver, 2), Role::Observer);
        assert_eq!(seat(&policy, Role::Unspecified, 2), Role::Unspecified);
    }

    #[test]
    fn a_page_cannot_ask_for_more_than_ten_minutes() {
        let tool_timeouts = vec![ToolTimeout { tool: "slow".into(), millis: u32::MAX }];
        let policy = Policy { tool_timeouts, ..Policy::default() };
        assert_eq!(timeout_ms(&policy, "slow"), 600_000);
        assert_eq!(timeout_ms(&policy, "other"), 45_000);
    }
}
