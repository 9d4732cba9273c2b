use tabwire_ids::UserId;
use tabwire_proto::link::{Absence, Reason, Role};
use tabwire_rules::Millis;

use super::fixture::{Fixture, LIMITS};
use crate::Room;

const MINUTE_MS: Millis = 60_000;
const HOUR_MS: Millis = 60 * MINUTE_MS;

#[test]
fn people_outlast_eight_hours_without_a_tab_or_a_relay() {
    let absences: [fn(&mut Fixture); 5] = [
        |room| {
            room.round(Room::handle_link_lost);
            room.wait(8 * HOUR_MS);
        },
        |room| {
            room.leave(Absence::Frozen);
            room.wait(8 * HOUR_MS);
        },
        // The relay stops, it is killed, or its machine sleeps.
        |room| {
            room.round(Room::handle_link_lost);
            room.now += 8 * HOUR_MS;
            room.take_over();
        },
        |room| {
            room.now += 8 * HOUR_MS;
            room.take_over();
        },
        |room| room.now += 8 * HOUR_MS,
    ];
    for absence in absences {
        let mut room = Fixture::new();
        room.wait(HOUR_MS);
        absence(&mut room);
        room.link();
        room.wait(LIMITS.attachment_idle_ms - HOUR_MS - 1);
        assert_eq!(room.role("ann"), Some(Role::Driver));
        room.wait(HOUR_MS + 1);
        assert!(room.has_audited("idled_out", "ann"));
    }
}

#[test]
fn a_seat_does_not_outlast_a_relay_that_was_killed_a_day_ago() {
    let mut room = Fixture::new();
    room.now += 24 * HOUR_MS;
    room.take_over();
    assert!(room.stored.seats.is_empty() && room.has_audited("idled_out", "ann"));
}

#[test]
fn any_other_room_ends_after_ten_minutes_and_each_is_deleted_ten_later() {
    let cases = [
        (Fixture::new(), None, 8 * HOUR_MS + 5 * MINUTE_MS),
        (Fixture::new(), Some(Absence::Closed), 10 * MINUTE_MS),
        (Fixture::new(), Some(Absence::Unspecified), 10 * MINUTE_MS),
        (Fixture::empty(Some("ann")), None, 10 * MINUTE_MS),
    ];
    for (mut room, departure, life_ms) in cases {
        match departure {
            Some(absence) => room.leave(absence),
            None => room.round(Room::handle_link_lost),
        }
        // Even if the last owner's clock was years ahead.
        room.stored.map_times(|time| time + (1 << 40));
        room.take_over();
        room.wait(life_ms - 1);
        assert!(!room.room.view().is_gone());
        room.wait(1);
        assert!(room.room.view().is_gone());
        room.wait(10 * MINUTE_MS);
        assert!(room.is_finished);
    }
}

#[test]
fn an_absent_room_gives_up_its_memory_and_its_place_in_the_quota() {
    let costs = |room: &Fixture| (room.stored.counts_toward_quota, !room.room.view().can_be_parked());
    let mut room = Fixture::new();
    room.round(Room::handle_link_lost);
    room.wait(MINUTE_MS - 1);
    assert_eq!(costs(&room), (true, true));
    room.wait(1);
    assert_eq!(costs(&room), (false, false));
    assert_eq!(room.room.poll_timeout(), Some(room.now + 8 * HOUR_MS + 4 * MINUTE_MS));

    room.take_over();
    assert_eq!(costs(&room), (false, true), "whoever asked for it needs it for a moment");
    room.link();
    room.wait(HOUR_MS);
    assert_eq!(costs(&room), (true, true));

    let mut unpaired = Fixture::empty(Some("ann"));
    unpaired.leave(Absence::Closed);
    assert_eq!(costs(&unpaired), (false, true));
    unpaired.wait(5_000);
    assert_eq!(costs(&unpaired), (false, false));
}

#[test]
fn a_refusal_a_listing_and_a_request_say_why_the_page_is_away() {
    let mut room = Fixture::new();
    room.pair("bob").unwrap();
    room.leave(Absence::Closed);
    room.wait(3_000);
    assert_eq!(room.joined("bob"), Some(Err(Reason::PageAsleep)));
    room.take_over();
    room.call("asleep", "ann", "read");
    room.wait(10 * MINUTE_MS);
    room.call("gone", "ann", "read");
    let told = ["asleep", "gone"].map(|id| (room.refusal(id).reason(), room.refusal(id).absence()));
    assert_eq!(told, [(Reason::PageAsleep, Absence::Closed), (Reason::PageGone, Absence::Closed)]);
    assert_eq!(room.room.view().page_for(&UserId::new("ann")).unwrap().absence(), Absence::Closed);
}
