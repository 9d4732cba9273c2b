use tabwire_ids::UserId;
use tabwire_proto::link::{Absence, Remembered, Role, Via};

use super::fixture::{Fixture, LIMITS};
use crate::Credential;

const SECRET: &str = "a secret of some length";

fn listed(user: &str, secret: &str, is_new: bool) -> Vec<Remembered> {
    vec![Remembered { user_id: user.into(), secret: secret.into(), is_new, is_ended: false }]
}

/// The tab on which the operator chose to always allow `ann`.
fn first_tab() -> Fixture {
    let mut room = Fixture::empty(None);
    room.pair("ann").unwrap();
    room.consent.remembered = listed("ann", SECRET, true);
    room.approve(Role::Driver);
    assert_eq!(room.roster.remembered_user_ids, ["ann"]);
    room.change_consent(|consent| consent.remembered[0].is_new = false);
    room
}

/// Another tab on the same store, which has yet to show its grants.
fn next_tab(first: &Fixture, page_user: Option<&str>) -> Fixture {
    let mut room = Fixture::empty(page_user);
    room.grants = first.grants.clone();
    room.consent.remembered = listed("ann", SECRET, false);
    room
}

fn seated_next_tab(first: &Fixture) -> Fixture {
    let mut room = next_tab(first, None);
    room.link();
    assert_eq!(room.roster.requests[0].via(), Via::Remembered);
    room.approve(Role::Driver);
    room
}

#[test]
fn a_new_tab_seats_its_member_at_once_and_the_seat_never_idles_out() {
    let mut room = seated_next_tab(&first_tab());
    let page = room.room.view().page_for(&UserId::new("ann")).unwrap();
    assert!(page.remembered && page.own && page.role() == Role::Driver);
    assert!(room.audit.iter().any(|record| record.action == "attached" && record.detail == "remembered"));
    room.wait(2 * LIMITS.attachment_idle_ms);
    room.take_over();
    room.link();
    assert!(room.role("ann").is_some() && room.roster.requests.is_empty());

    room.leave(Absence::Closed);
    room.wait(5_000);
    assert!(room.room.view().can_be_parked() && !room.stored.counts_toward_quota);
}

#[test]
fn a_page_cannot_store_a_grant_without_a_members_own_seat() {
    let mut room = Fixture::new();
    room.pair("bob").unwrap();
    for user in ["bob", "eve", "nul\0"] {
        room.change_consent(|consent| consent.remembered = listed(user, SECRET, true));
        room.wait(3_000);
    }
    room.change_consent(|consent| consent.remembered = listed("ann", "short", true));
    assert_eq!(room.grants, Some([].into()));
    assert!(room.roster.requests.iter().all(|request| request.via() == Via::Code));
}

#[test]
fn one_pairing_stores_one_secret() {
    let mut room = first_tab();
    room.change_consent(|consent| consent.remembered = listed("ann", "a second secret to keep", true));
    assert_eq!((room.grants.as_ref().unwrap().len(), room.role("ann")), (1, None));
}

#[test]
fn a_grant_is_not_reported_as_forgotten_while_it_may_yet_be_found() {
    let first = first_tab();
    let mut room = next_tab(&first, None);
    room.grants = None;
    room.link();
    room.wait(60_000);
    room.grants = Some([].into());
    room.wait(6_000);
    assert!(room.roster.forgotten_user_ids.is_empty());
    room.grants = first.grants.clone();
    room.wait(2_000);
    assert_eq!(room.roster.requests.len(), 1);

    let mut unknown = next_tab(&Fixture::new(), None);
    unknown.link();
    unknown.wait(2_100);
    assert!(unknown.roster.forgotten_user_ids == ["ann"] && unknown.roster.requests.is_empty());
}

#[test]
fn each_end_of_a_grant_ends_its_seat_and_it_does_not_come_back() {
    let ends: [fn(&mut Fixture); 4] = [
        |room| {
            let grant = room.room.view().remembered_grant(&UserId::new("ann")).unwrap();
            room.forget(&grant);
            room.round(|room| room.handle_detach(&grant.user)).unwrap();
        },
        |room| room.round(|room| room.handle_members_left(|user| user.as_str() == "ann")),
        // In another tab.
        |room| {
            room.grants = Some([].into());
            room.wait(3_600_000);
        },
        |room| {
            room.grants = Some([].into());
            room.link();
        },
    ];
    for end in ends {
        let mut room = seated_next_tab(&first_tab());
        end(&mut room);
        assert!(room.role("ann").is_none() && room.roster.forgotten_user_ids == ["ann"]);
        room.consent.remembered[0].is_new = true;
        room.link();
        assert!(room.role("ann").is_none() && room.roster.requests.is_empty());
    }
}

#[test]
fn a_grant_that_the_tab_no_longer_lists_loses_its_seat_and_keeps_its_row() {
    let mut room = seated_next_tab(&first_tab());
    room.change_consent(|consent| consent.remembered.clear());
    assert_eq!(room.role("ann"), None);
    seated_next_tab(&room);
}

#[test]
fn a_grant_that_the_browser_has_ended_is_of_no_use_to_a_copy_of_its_secret() {
    let mut room = first_tab();
    room.change_consent(|consent| consent.remembered[0].is_ended = true);
    assert!(room.role("ann").is_none() && room.roster.forgotten_user_ids == ["ann"]);
    let mut copy = next_tab(&room, None);
    copy.link();
    assert!(copy.roster.requests.is_empty());
}

#[test]
fn a_held_room_asks_once_the_hold_is_lifted() {
    let mut room = next_tab(&first_tab(), None);
    room.consent.held = true;
    room.link();
    assert!(room.roster.requests.is_empty());
    room.change_consent(|consent| consent.held = false);
    assert_eq!(room.roster.requests.len(), 1);
}

#[test]
fn a_request_that_waits_for_a_click_no_longer_needs_one() {
    let mut room = next_tab(&first_tab(), Some("ann"));
    room.join("ann", Credential::PageToken).unwrap();
    room.link();
    assert_eq!(room.roster.requests.iter().map(|it| it.via()).collect::<Vec<_>>(), [Via::Remembered]);
}

#[test]
fn a_page_cannot_flood_the_store_with_lookups() {
    let mut room = Fixture::empty(None);
    for round in 0..500 {
        room.change_consent(|consent| consent.remembered = listed("ann", &format!("{SECRET}{round}"), false));
    }
    assert_eq!(room.lookups, 60);
}
