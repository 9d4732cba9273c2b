use tabwire_ids::{CallId, UserId};
use tabwire_proto::{
    link::{Absence, Output, Reason, Role, Tool, answer::Outcome, page_frame},
    room::{CallRequest, PageChange},
};

use super::fixture::{Fixture, ORIGIN, caller, request, tool};
use crate::{Effect, Room};

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// The write `w` has been answered, and began to load `url`.
fn leading_to(url: &str) -> Fixture {
    let mut room = Fixture::new();
    room.seat("bob", Role::Observer);
    room.call("w", "ann", "write");
    room.tab_answers_with("w", Outcome::Output(Output { destination: url.into(), ..Output::default() }));
    room
}

fn load_cart(room: &mut Fixture) {
    room.leave(Absence::Navigated);
    room.wait(500);
    room.visit += 1;
    room.set_path("/cart");
    room.tools.clear();
    room.link();
}

#[test]
fn an_answer_says_what_changed_while_its_call_ran() {
    let mut room = Fixture::new();
    room.call("w", "ann", "write");
    room.set_path("/next?secret#part");
    room.receive(page_frame::Kind::Place(room.place.clone()));
    room.set_tools(vec![tool("new"), tool("read"), Tool { title: "Write".into(), ..tool("write") }]);
    room.call("r", "ann", "read");
    room.set_tools(room.tools.clone());
    room.tab_answers("w");
    room.tab_answers("r");
    let change = PageChange {
        path: "/next".into(),
        left_for: String::new(),
        added_tools: names(&["new"]),
        removed_tools: names(&["wipe"]),
        changed_tools: names(&["write"]),
    };
    assert_eq!(room.changes, [("w".into(), change)].into());
}

#[test]
fn a_call_that_loads_a_page_is_answered_once_that_has_its_tools() {
    let mut room = leading_to(&format!("{ORIGIN}/cart"));
    assert!(room.audit.iter().any(|record| record.id == "w" && record.outcome == "ok"));
    load_cart(&mut room);
    room.wait(900);
    room.submit(CallRequest { repeat: true, ..request("w", "ann", "write") });
    room.set_tools(vec![tool("pay")]);
    assert_eq!(room.outcome("w"), None);
    room.wait(150);
    let change = &room.changes["w"];
    assert_eq!((&*change.path, &*change.left_for, &change.added_tools), ("/cart", "", &names(&["pay"])));
    assert_eq!((room.outcome("w"), room.sent.len()), (Some(Ok(())), 1));
}

#[test]
fn whatever_ends_that_wait_the_write_keeps_its_result() {
    let ends: [fn(&mut Fixture); 5] = [
        |room| {
            room.leave(Absence::Navigated);
            room.wait(3_000);
        },
        |room| room.round(|room| room.handle_cancel(&CallId::new("w"))),
        |room| room.round(Room::handle_shutdown),
        |room| {
            room.consent.held = true;
            load_cart(room);
            room.wait(1_000);
        },
        |room| {
            room.consent.grants.clear();
            load_cart(room);
            room.wait(1_000);
        },
    ];
    let url = format!("{ORIGIN}/cart");
    for end in ends {
        let mut room = leading_to(&url);
        end(&mut room);
        assert_eq!(room.outcome("w"), Some(Ok(())));
        assert_eq!(room.changes["w"], PageChange { left_for: url.clone(), ..PageChange::default() });
    }
    let handed_over = leading_to(&url).room.take_waiting_answers();
    assert!(matches!(&handed_over[..], [Effect::Answer(answer, _)] if answer.call_id == "w"));
}

#[test]
fn a_page_that_stays_has_gone_nowhere() {
    let mut room = leading_to(&format!("{ORIGIN}/export.csv"));
    room.wait(3_000);
    assert!(room.outcome("w") == Some(Ok(())) && room.changes.is_empty());
}

#[test]
fn nothing_waits_for_another_site_or_for_a_result_from_the_journal() {
    let room = leading_to("https://page.test.example/pay?card=1");
    assert_eq!(room.changes["w"].left_for, "https://page.test.example/pay");

    let mut room = Fixture::new();
    room.submit(CallRequest { repeat: true, ..request("w", "ann", "write") });
    room.tab_answers_with("w", Outcome::Output(Output { destination: ORIGIN.into(), ..Output::default() }));
    assert!(room.outcome("w") == Some(Ok(())) && room.changes.is_empty());
}

#[test]
fn after_a_move_only_its_caller_goes_along() {
    let mut room = leading_to(&format!("{ORIGIN}/cart"));
    room.consent.paused = true;
    room.consent.held = true;
    room.consent.held_after_move = true;
    room.consent.exempt_user_ids = names(&["ann"]);
    load_cart(&mut room);
    room.set_tools(vec![tool("read")]);
    room.wait(150);
    assert_eq!(room.changes["w"].path, "/cart");

    room.call("ann", "ann", "read");
    room.call("bob", "bob", "read");
    assert_eq!((room.sent_ids(), room.outcome("bob")), (vec!["w", "ann"], Some(Err(Reason::HeldAfterMove))));
    let listed = |room: &Fixture, user| room.room.view().list_tools(&caller(user).user).unwrap().is_ok();
    assert!(listed(&room, "ann") && !listed(&room, "bob"));
    let page = room.room.view().page_for(&UserId::new("ann")).unwrap();
    assert_eq!(
        [page.title, page.path, room.stored.page.title.clone(), room.stored.page.path.clone()],
        [""; 4]
    );

    room.change_consent(|consent| consent.held_after_move = false);
    assert!(!listed(&room, "ann"), "a hold for the account exempts nobody");
    room.change_consent(|consent| consent.held = false);
    assert_eq!(room.stored.page.path, "/cart");
}
