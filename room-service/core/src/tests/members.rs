use tabwire_ids::UserId;
use tabwire_proto::link::{Ceiling, Grant, Reason, Role};

use super::fixture::{Fixture, LIMITS};
use crate::{Credential, Room};

#[test]
fn a_code_works_once_for_two_minutes_and_not_for_guests() {
    let mut room = Fixture::new();
    let used = room.code.clone();
    assert_eq!(room.pair("bob"), Ok(()));
    assert_eq!(room.join("cat", Credential::Code(&used)), Err(Reason::CodeInvalid));
    let expired = room.code.clone();
    room.wait(120_000);
    assert_eq!(room.join("cat", Credential::Code(&expired)), Err(Reason::CodeInvalid));
    assert_eq!(room.pair("guest"), Err(Reason::InviteRequired));
}

#[test]
fn requests_count_against_the_limit_until_they_expire() {
    let mut room = Fixture::new();
    let joined = ["bob", "cat", "dan", "eve"].map(|user| room.pair(user));
    assert_eq!(joined, [Ok(()), Ok(()), Ok(()), Err(Reason::RoomFull)]);
    room.wait(60_000);
    assert_eq!(room.room.view().join_outcome(&UserId::new("bob")), Some(Err(Reason::RequestDenied.into())));
    assert_eq!(room.pair("eve"), Ok(()));
}

#[test]
fn a_grant_without_a_request_gives_no_seat() {
    let mut room = Fixture::new();
    let grant = Grant { user_id: "bob".into(), role: Role::Driver.into(), ..Grant::default() };
    room.change_consent(|consent| consent.grants.push(grant));
    room.call("r", "bob", "read");
    assert_eq!(room.outcome("r"), Some(Err(Reason::NotAttached)));
}

#[test]
fn drivers_past_the_limit_become_observers_who_can_only_read() {
    let mut room = Fixture::new();
    room.seat("bob", Role::Driver);
    room.seat("cat", Role::Driver);
    assert_eq!(["bob", "cat"].map(|user| room.role(user)), [Some(Role::Driver), Some(Role::Observer)]);

    let ceiling = Ceiling { max_drivers: 1, proposals: Some(0), ..Ceiling::default() };
    room.round(|room| room.handle_ceiling(ceiling));
    assert!(room.has_audited("role_changed", "bob"));
    room.call("w", "bob", "write");
    room.call("r", "bob", "read");
    assert_eq!(room.outcome("w"), Some(Err(Reason::ObserverCannotWrite)));
    assert_eq!(room.sent_ids(), ["r"]);
}

#[test]
fn revoking_a_seat_ends_its_calls() {
    let mut room = Fixture::new();
    room.call("sent", "ann", "write");
    room.call("queued", "ann", "write");
    let access = room.room.view().state().access;
    room.change_consent(|consent| consent.grants.clear());
    assert_eq!(room.outcome("sent"), Some(Err(Reason::UnseatedMidWrite)));
    assert_eq!(room.outcome("queued"), Some(Err(Reason::NotAttached)));
    assert!(room.has_audited("revoked", "ann"));
    assert_ne!(room.room.view().state().access, access);
}

#[test]
fn only_an_unused_seat_idles_out() {
    let mut room = Fixture::new();
    room.seat("bob", Role::Observer);
    room.wait(LIMITS.attachment_idle_ms - 1);
    room.call("r", "ann", "read");
    room.wait(1);
    assert_eq!(["ann", "bob"].map(|user| room.role(user)), [Some(Role::Driver), None]);
    assert!(room.has_audited("idled_out", "bob"));
}

#[test]
fn a_sleeping_room_is_deleted_in_twenty_minutes_even_if_it_was_stored_years_ahead() {
    for ahead_ms in [0, 1 << 40] {
        let mut room = Fixture::new();
        room.round(Room::handle_link_lost);
        room.stored.map_times(|time| time + ahead_ms);
        room.take_over();
        room.wait(600_000);
        assert!(room.room.view().is_gone() && !room.is_finished);
        room.wait(600_000);
        assert!(room.is_finished);
    }
}
