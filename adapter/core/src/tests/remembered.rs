use tabwire_proto::link::Via;

use super::*;
use crate::{Hold, MemberEvent};

fn member(user_id: &str, role: Role, is_new: bool) -> RememberedMember {
    let entry =
        link::Remembered { user_id: user_id.into(), secret: "secret".into(), is_new, is_ended: false };
    RememberedMember { entry, role }
}

fn as_remembered(user_id: &str) -> AttachRequest {
    AttachRequest { via: Via::Remembered.into(), ..request(user_id) }
}

impl Rig {
    fn remember(&mut self, members: &[RememberedMember]) {
        self.remembered = members.into();
        self.answer_account();
    }

    fn with_a_remembered_driver() -> Self {
        let mut rig = Self::new();
        rig.remember(&[member("driver", Role::Driver, false)]);
        rig
    }

    fn member_events(&mut self) -> Vec<MemberEvent> {
        let effects = std::mem::take(&mut self.effects).into_iter();
        effects
            .filter_map(|effect| if let Effect::Remembered(_, event) = effect { Some(event) } else { None })
            .collect()
    }
}

#[test]
fn only_a_listed_member_is_let_in_and_at_most_in_the_listed_role() {
    let mut rig = Rig::new();
    let listed = [("watcher", Role::Observer), ("second", Role::Driver), ("guest", Role::Driver)];
    rig.remember(&listed.map(|(user_id, role)| member(user_id, role, false)));
    for user_id in ["watcher", "second", "guest", "stranger"] {
        rig.ask(as_remembered(user_id));
        assert_eq!(rig.tab.snapshot().requests().count(), 0);
        rig.seat(user_id);
    }
    assert_eq!(rig.roles()[1..], [("watcher", Role::Observer), ("second", Role::Observer)]);
    assert_eq!(rig.frames.iter().filter(|frame| matches!(frame, Up::Deny(_))).count(), 2);
}

#[test]
fn the_operator_may_remember_only_a_member() {
    let mut rig = Rig::new();
    rig.ask(request("second"));
    rig.ask(request("guest"));
    let offers = |rig: &Rig| [0, 1].map(|index| rig.state()["pendingRequests"][index]["canRemember"] == true);
    assert_eq!(offers(&rig), [true, false]);
    rig.round(|tab| tab.set_remembered(Vec::new(), false));
    assert_eq!(offers(&rig), [false, false]);
}

#[test]
fn the_shell_hears_when_a_grant_is_stored_used_and_forgotten() {
    let mut rig = Rig::new();
    rig.remember(&[member("driver", Role::Driver, true)]);
    rig.roster.forgotten_user_ids = vec!["driver".into()];
    rig.send_roster();
    assert!(rig.consent().remembered[0].is_new, "that roster spoke of an older grant");

    std::mem::swap(&mut rig.roster.forgotten_user_ids, &mut rig.roster.remembered_user_ids);
    rig.send_roster();
    rig.receive(Down::Call(call("r", "driver", "read")));
    std::mem::swap(&mut rig.roster.forgotten_user_ids, &mut rig.roster.remembered_user_ids);
    rig.send_roster();
    assert_eq!(rig.member_events(), [MemberEvent::Stored, MemberEvent::Used, MemberEvent::Forgotten]);
    assert_eq!((rig.roles(), &rig.consent().remembered[..]), (vec![], &[][..]));
}

#[test]
fn revoking_forgets_and_tells_the_relay_until_it_has_forgotten_too() {
    let mut rig = Rig::with_a_remembered_driver();
    rig.round(|tab| tab.revoke(Some("driver"), false));
    assert_eq!(rig.member_events(), [MemberEvent::Forgotten]);
    rig.remembered.clear();
    rig.go(HOME);
    assert!(rig.consent().remembered[0].is_ended);
    rig.ask(as_remembered("driver"));
    assert_eq!(rig.read("driver"), Err(Reason::NotAttached));
    rig.roster.forgotten_user_ids = vec!["driver".into()];
    rig.send_roster();
    assert_eq!(rig.consent().remembered, []);
}

#[test]
fn another_tab_can_lower_or_end_a_grant_even_during_a_reload() {
    let mut rig = Rig::with_a_remembered_driver();
    rig.remember(&[member("driver", Role::Observer, false)]);
    assert_eq!(rig.roles(), [("driver", Role::Observer)]);

    rig.load(HOME, Arrival::default());
    rig.remembered.clear();
    rig.frames.clear();
    rig.link();
    assert!(matches!(&rig.frames[0], Up::Hello(hello) if hello.consent.as_ref().unwrap().grants.is_empty()));
}

#[test]
fn the_end_of_a_room_forgets_nobody() {
    let ends: [fn(&mut Tab); 3] =
        [Tab::close, Tab::sign_out, |tab| tab.set_account("another".into(), String::new())];
    for end in ends {
        let mut rig = Rig::with_a_remembered_driver();
        rig.round(end);
        assert_eq!(rig.member_events(), []);
    }
}

#[test]
fn a_hold_keeps_the_remembered_out_even_if_the_relay_empties_or_replaces_the_room() {
    let mut rig = Rig::with_a_remembered_driver();
    rig.round(|tab| tab.hold(Hold::OtherTab));
    rig.unseat("driver");
    rig.page_id = "pg_2";
    rig.receive(Down::Relink(link::Relink {}));
    rig.link();
    rig.ask(as_remembered("driver"));
    assert!(rig.consent().held && rig.consent().grants.is_empty());

    rig.round(Tab::go_on);
    rig.seat("driver");
    assert_eq!((rig.read("driver"), &rig.state()["noticeCode"]), (Ok(()), &Value::Null));
}

#[test]
fn a_remembered_member_goes_along_to_any_page_of_the_site() {
    let mut rig = Rig::with_a_remembered_driver();
    rig.go("https://page.test/cart");
    assert_eq!(rig.tab.snapshot().held(), None);
    rig.join("observer", Role::Observer);
    rig.go(HOME);
    assert_eq!((rig.read("driver"), rig.read("observer")), (Ok(()), Err(Reason::HeldAfterMove)));
}
