//! A call that waits is bound to its tool as that was described, and to the page's location.

use tabwire_proto::link::{Binding, Reason, Tool, ToolList};

use crate::{Millis, find_tool};

/// A call that is not queued is bound only after this. An earlier change was most likely caused by
/// the same caller's last call, so they expect it.
pub const BINDS_AFTER_MS: Millis = 500;

/// `None` if the page has no such tool.
pub fn bind(tools: &ToolList, place: u32, name: &str) -> Option<Binding> {
    find_tool(tools, name).ok().map(|tool| Binding { tool: digest(tool), place })
}

/// A tool that is missing has not changed: the page may be about to register it again.
pub fn check_binding(
    binding: Option<Binding>,
    tools: &ToolList,
    place: u32,
    name: &str,
) -> Result<(), Reason> {
    match binding {
        Some(bound) if bound.place != place => Err(Reason::PageMoved),
        Some(bound) if bind(tools, place, name).is_some_and(|now| now != bound) => Err(Reason::ToolChanged),
        _ => Ok(()),
    }
}

/// FNV-1a, which adds little to the adapter's download. It is stored, so it must stay as it is.
///
/// `consequential_hint` is left out. It is checked afresh before each run, and the adapter clears it
/// when it learns the hints of a tool that is registered again unchanged.
fn digest(Tool { title, description, input_schema, read_only_hint, .. }: &Tool) -> u64 {
    // No text has the byte 0xff.
    let texts = [title, description, input_schema].into_iter().flat_map(|text| text.bytes().chain([0xff]));
    texts
        .chain([u8::from(*read_only_hint)])
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binding_holds_for_the_same_description_at_the_same_place() {
        let tool = Tool { name: "discard".into(), description: "Draft A".into(), ..Tool::default() };
        let list = |tools| ToolList { tools, ..ToolList::default() };
        let binding = bind(&list(vec![tool.clone()]), 1, "discard");
        let check = |tools, place| check_binding(binding, &list(tools), place, "discard");

        assert_eq!(binding.unwrap().tool, 0xa925_ace5_4356_8208, "stored proposals hold this");
        assert_eq!(check(vec![tool.clone()], 1), Ok(()));
        assert_eq!(check(vec![], 1), Ok(()));
        assert_eq!(check(vec![tool.clone()], 2), Err(Reason::PageMoved));
        for changed in [
            Tool { description: "Draft B".into(), ..tool.clone() },
            Tool { title: "Draft A".into(), description: String::new(), ..tool.clone() },
            Tool { input_schema: "{}".into(), ..tool.clone() },
            Tool { read_only_hint: true, ..tool.clone() },
        ] {
            assert_eq!(check(vec![changed], 1), Err(Reason::ToolChanged));
        }
    }
}
