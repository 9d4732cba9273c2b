//! Drives a room and a tab together through random histories, and holds them to a simple model.
//!
//! The seed is fixed. `PROPTEST_CASES` runs more histories.

mod model;
mod world;

use proptest::{prelude::*, test_runner::RngSeed};
use tabwire_proto::link::Role;

use crate::{
    model::{Tool, USERS},
    world::{Step, World},
};

fn step() -> impl Strategy<Value = Step> {
    let user = || prop::sample::select(&USERS[..]);
    let role = || prop::sample::select(&[Role::Driver, Role::Driver, Role::Observer][..]);
    let tool = prop::sample::select(&[Tool::Read, Tool::Write, Tool::Write, Tool::Wipe][..]);
    let mostly = || prop::bool::weighted(0.8);
    prop_oneof![
        3 => user().prop_map(Step::Pair),
        1 => user().prop_map(Step::Detach),
        14 => (user(), tool, prop::option::weighted(0.3, 0..3_u8)).prop_map(|(user, tool, key)| Step::Call(user, tool, key)),
        2 => any::<usize>().prop_map(Step::Cancel),

        4 => prop::option::weighted(0.8, role()).prop_map(Step::AnswerRequest),
        4 => mostly().prop_map(Step::AnswerPrompt),
        1 => (user(), role()).prop_map(|(user, role)| Step::SetRole(user, role)),
        1 => user().prop_map(Step::Revoke),
        1 => prop::bool::weighted(0.3).prop_map(Step::Pause),
        8 => any::<usize>().prop_map(Step::EndHandler),

        5 => Just(Step::DeliverUp),
        5 => Just(Step::DeliverDown),
        3 => mostly().prop_map(Step::EndCommit),
        5 => mostly().prop_map(Step::EndIntent),
        14 => Just(Step::Flow),
        6 => prop::sample::select(&[100, 800, 800, 800, 3_500, 21_000][..]).prop_map(Step::Wait),

        2 => Just(Step::LoseLink),
        2 => Just(Step::Reload),
        2 => any::<bool>().prop_map(|commit_landed| Step::TakeOver { commit_landed }),
    ]
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn room_and_tab_keep_the_guarantees(history in prop::collection::vec(step(), 0..120)) {
        let mut world = World::with_two_drivers();
        history.into_iter().for_each(|step| world.take(step));
        world.heal();
        world.model.assert_all_answered();
        world.probe_access();
    }
}
