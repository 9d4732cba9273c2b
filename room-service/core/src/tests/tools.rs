use tabwire_proto::link::{InFront, Reason, Role, Tool, page_frame};

use super::fixture::{Fixture, caller, tool};

#[test]
fn a_call_waits_a_second_for_a_tool_that_may_be_about_to_appear() {
    let mut room = Fixture::new();
    room.wait(1_000);
    room.call("quiet page", "ann", "read_next");
    assert_eq!(room.outcome("quiet page"), Some(Err(Reason::NoSuchTool)));

    room.call("w", "ann", "write");
    room.tab_answers("w");
    room.call("appears", "ann", "read_next");
    room.call("never", "ann", "read_never");
    room.wait(999);
    room.set_tools(vec![tool("read_next")]);
    assert_eq!((room.sent_ids(), room.outcome("never")), (vec!["w", "appears"], None));
    room.wait(1);
    assert_eq!(room.outcome("never"), Some(Err(Reason::NoSuchTool)), "later changes do not prolong it");
}

#[test]
fn a_thousand_tools_are_listed_and_called_and_the_next_is_named() {
    let mut room = Fixture::new();
    room.seat("bob", Role::Observer);
    room.policy.consequential_tools = (0..1_000).step_by(2).map(|number| format!("t{number}")).collect();
    room.tools = (0..1_001).map(|number| tool(&format!("t{number}"))).collect();
    room.link();
    let listing = room.room.view().list_tools(&caller("bob").user).unwrap().unwrap();
    assert_eq!((listing.entries.len(), &*listing.left_out[0].name), (1_000, "t1000"));
    for (number, entry) in listing.entries.iter().enumerate() {
        assert!(entry.consequential == (number % 2 == 0) && entry.proposable && !entry.allowed);
    }
    room.call("last", "ann", "t999");
    room.call("left out", "ann", "t1000");
    assert_eq!((room.sent_ids(), room.outcome("left out")), (vec!["last"], Some(Err(Reason::ToolLeftOut))));
}

#[test]
fn only_where_first_class_tools_are_on_is_anyone_told_of_them() {
    let mut room = Fixture::new();
    let input_schema = r#"{"type":"object","properties":{"a":{"type":"array"}}}"#.into();
    room.set_tools(vec![tool("read"), Tool { input_schema, ..tool("write") }]);
    let listing = room.room.view().list_tools(&caller("ann").user).unwrap().unwrap();
    assert_eq!(listing.entries.iter().map(|entry| entry.first_class).collect::<Vec<_>>(), [true, false]);
    assert_eq!((room.warnings.len(), room.tool_list_notices), (0, 0));

    room.round(|room| room.handle_first_class_tools(true));
    room.receive(page_frame::Kind::InFront(InFront {}));
    assert!(room.warnings.len() == 1 && room.warnings[0].contains("items"));
    assert_eq!((room.tool_list_notices, room.stored.page.in_front_at), (1, Some(room.now)));
}
