use tabwire_proto::link::{Invite, TimeBox};

use super::*;

fn by_invite(user_id: &str) -> AttachRequest {
    AttachRequest { invite_id: "inv".into(), ..request(user_id) }
}

impl Rig {
    fn new_invite(&self, role: Role) -> Invite {
        let expires_at_ms = self.now + 3_600_000;
        Invite { id: "inv".into(), role: role.into(), uses: 1, expires_at_ms, ..Invite::default() }
    }

    fn with_invite(role: Role, agent: bool) -> Self {
        let mut rig = Self::new();
        let invite = Invite { agent, ..rig.new_invite(role) };
        rig.round(|tab| tab.invite(invite)).unwrap();
        rig.roster.invite_ids.push("inv".into());
        rig
    }
}

#[test]
fn a_seat_is_handed_over_in_one_consent() {
    let mut rig = Rig::new();
    rig.ask(request("second"));
    assert_eq!(rig.state()["pendingRequests"][0]["driving"], "taken");
    rig.round(|tab| tab.approve("req_second", Role::Driver, "driver"));
    assert!(matches!(rig.frames[..], [Up::Consent(_)]));
    rig.seat("second");
    assert_eq!(rig.roles(), [("driver", Role::Observer), ("second", Role::Driver)]);

    for replace in ["", "nobody", "driver"] {
        assert!(!rig.round(|tab| tab.set_role("driver", Role::Driver, replace)));
    }
    assert_eq!([&rig.state()["noticeCode"], &rig.state()["noticeSubject"]], ["seat_taken", "DRIVER"]);
    assert!(rig.round(|tab| tab.set_role("driver", Role::Driver, "second")));
    assert_eq!(rig.roles(), [("driver", Role::Driver), ("second", Role::Observer)]);
    assert_eq!(rig.state()["noticeCode"], Value::Null);
}

#[test]
fn nobody_makes_way_for_someone_who_may_not_drive() {
    let mut rig = Rig::with_invite(Role::Observer, true);
    rig.ask(by_invite("guest"));
    assert_eq!(rig.state()["pendingRequests"][0]["driving"], "forbidden");
    rig.round(|tab| tab.approve("req_guest", Role::Driver, "driver"));
    assert_eq!(
        (rig.roles(), &rig.state()["noticeCode"]),
        (vec![("driver", Role::Driver)], &"may_not_drive".into())
    );
}

#[test]
fn a_drivers_invite_is_used_only_once_there_is_a_seat() {
    let mut rig = Rig::with_invite(Role::Driver, false);
    rig.ask(by_invite("guest"));
    rig.round(|tab| tab.approve("req_guest", Role::Driver, ""));
    rig.seat("guest");
    assert_eq!((rig.roles()[1], &rig.state()["invites"][0]["used"]), (("guest", Role::Observer), &0.into()));
    rig.round(|tab| tab.set_role("guest", Role::Driver, "driver"));
    assert_eq!(rig.consent().invites, []);
}

#[test]
fn a_withdrawn_request_leaves_at_once_and_costs_its_invite_nothing() {
    let mut rig = Rig::with_invite(Role::Driver, false);
    for _ in 0..4 {
        rig.ask(by_invite("guest"));
        assert_eq!(rig.tab.snapshot().requests().count(), 1);
        rig.roster.requests.clear();
        rig.send_roster();
        assert_eq!(rig.tab.snapshot().requests().count(), 0);
    }
}

#[test]
fn an_agent_token_outlasts_an_unanswered_request_and_not_a_denial() {
    let mut rig = Rig::with_invite(Role::Observer, true);
    rig.ask(by_invite("guest"));
    rig.wait(600_000);
    assert!(matches!(rig.frames.last(), Some(Up::Deny(_))));
    assert_eq!(
        [&rig.state()["noticeCode"], &rig.state()["agents"][0]["inviteId"]],
        ["agent_unanswered", "inv"]
    );

    rig.roster.requests.clear();
    rig.ask(AttachRequest { id: "again".into(), ..by_invite("guest") });
    assert_eq!(rig.state()["noticeCode"], Value::Null);
    assert!(rig.round(|tab| tab.deny("again")));
    assert_eq!(rig.consent().invites, []);
}

#[test]
fn a_sessions_link_fills_a_seat_that_has_come_free_and_no_more() {
    let mut rig = Rig::new();
    let session = TimeBox { id: "ses".into(), length_ms: 3_600_000, watchers: 2, ..TimeBox::default() };
    let invite = rig.new_invite(Role::Observer);
    rig.round(|tab| tab.start_session(session, invite, String::new())).unwrap();
    (rig.roster.invite_ids, rig.roster.time_box_id) = (vec!["inv".into()], "ses".into());
    for guest in ["guest1", "guest2", "guest3"] {
        rig.ask(by_invite(guest));
        rig.seat(guest);
    }
    rig.unseat("guest1");
    assert_eq!((rig.consent().invites[0].used, rig.consent().invites[0].reusable), (1, true));
    rig.ask(by_invite("guest4"));
    rig.seat("guest4");
    assert_eq!(rig.roles()[1..], [("guest2", Role::Observer), ("guest4", Role::Observer)]);
}

#[test]
fn people_are_listed_and_revoked_after_a_reload_with_the_relay_down() {
    let mut rig = Rig::new();
    rig.load(HOME, Arrival::default());
    assert_eq!(rig.state()["roster"][0]["name"], "DRIVER");
    assert!(rig.round(|tab| tab.revoke(Some("driver"), false)));
    rig.load(HOME, Arrival::default());
    rig.link();
    assert_eq!(rig.read("driver"), Err(Reason::NotAttached));
}

#[test]
fn a_tab_that_sleeps_eight_hours_keeps_its_people_or_says_that_it_lost_them() {
    let after_sleep = |page_id| {
        let mut rig = Rig::new();
        rig.now += 8 * 3_600_000;
        rig.round(Tab::dial_now);
        rig.page_id = page_id;
        rig.link();
        rig.wait(3_600_000);
        rig
    };
    let mut rig = after_sleep("pg_1");
    assert_eq!((rig.read("driver"), &rig.state()["noticeCode"]), (Ok(()), &Value::Null));

    let mut rig = after_sleep("pg_2");
    assert_eq!(
        (rig.read("driver"), &rig.state()["noticeCode"]),
        (Err(Reason::NotAttached), &"room_lost".into())
    );
    rig.join("second", Role::Driver);
    assert_eq!(rig.state()["noticeCode"], Value::Null);
}

#[test]
fn a_notice_clears_with_its_cause_or_after_ten_seconds() {
    let mut rig = Rig::new();
    let ends: [&dyn Fn(&mut Rig); 2] =
        [&|rig| _ = rig.round(|tab| tab.pause(false)), &|rig| rig.wait(10_000)];
    for end in ends {
        rig.round(|tab| tab.pause(true) && tab.accept_proposal("any"));
        assert_eq!(rig.state()["noticeCode"], "paused");
        end(&mut rig);
        assert_eq!(rig.state()["noticeCode"], Value::Null);
    }
}
