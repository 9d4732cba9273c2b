use futures::future::{join_all, try_join_all};
use tabwire_ids::{TenantId, UserId};
use tabwire_proto::link::{self, TimeBox, User};
use tabwire_room_core::{
    RoomKey, Snapshot,
    snapshot::{Invite, JoinRequest, Page, Proposal, Question, Seat},
};
use tabwire_testbed::Database;

use super::*;

fn tenant() -> TenantId {
    TenantId::new("tenant")
}

fn new_claim() -> Claim {
    Claim::first(RoomKey::random(tenant(), &mut rand::rng()), 0)
}

fn snapshot() -> Snapshot {
    let seat = |id: &str, position| Seat {
        user: User { id: id.into(), ..User::default() },
        position,
        ..Seat::default()
    };
    let request = |id: &str, expires_at| JoinRequest { id: id.into(), expires_at, ..JoinRequest::default() };
    let terms = link::Invite { digest: "d".into(), label: "\0".into(), ..link::Invite::default() };
    Snapshot {
        page: Page {
            user: UserId::parse("a"),
            path: "/a".into(),
            adapter_version: "1".into(),
            is_unlisted: true,
            in_front_at: Some(1 << 40),
            asleep_since: Some(1 << 41),
            departure: Some(link::Absence::Frozen),
            ..Page::default()
        },
        counts_toward_quota: true,
        seats: vec![seat("z", 0), seat("a", 1)],
        requests: vec![request("y", 1), request("b", 2)],
        invites: vec![Invite { terms, ..Invite::default() }],
        session: Some(TimeBox::default()),
        proposals: vec![Proposal::default()],
        questions: vec![Question::default()],
    }
}

async fn replicas<const N: usize>(database: &Database, ids: [&str; N]) -> (Pool, [Store; N]) {
    let pool = tabwire_platform::sql::open(database.url(), database.folder()).await.unwrap();
    let stores = try_join_all(ids.map(|id| Store::open(pool.clone(), ReplicaId::new(id)))).await.unwrap();
    for store in &stores {
        store.ownership.register().await.unwrap();
    }
    (pool, stores.try_into().ok().unwrap())
}

tabwire_testbed::on_each_database! {
    async fn a_takeover_loads_the_room_and_fences_its_old_owner(database: &Database) {
        let (_, [old, new]) = replicas(database, ["old", "new"]).await;
        let claim = new_claim();
        let other_tenant = TenantId::new("other");
        let user = UserId::new("a");
        let mut first = snapshot();
        first.seats[0].last_used = 1;
        first.requests[0].id = "gone".into();
        let items = old.writer.commit(&claim, first, None).await.unwrap().unwrap();
        assert!(old.writer.commit(&claim, snapshot(), Some(items)).await.unwrap().is_some());
        assert!(new.listings.invite(&tenant(), "d").await.unwrap().is_some());
        assert!(new.listings.invite(&other_tenant, "d").await.unwrap().is_none());

        let owner = new.ownership.owner_of(&claim.key).await.unwrap().unwrap();
        let second = Claim { epoch: 2, ..claim.clone() };
        assert_eq!(new.writer.take_over(&owner).await.unwrap(), Some((second.clone(), snapshot(), StoredItems::of(&snapshot()))));
        assert_eq!(old.writer.commit(&claim, Snapshot::default(), None).await.unwrap(), None);
        assert_eq!(old.ownership.replicas().await.unwrap()["old"], 1);
        assert!(old.ownership.own_rooms().await.unwrap().is_empty());
        old.writer.delete(&claim).await.unwrap();
        assert_eq!(new.listings.pages_of(&tenant(), &user).await.unwrap()[0].page.id, claim.key.page_id.as_str());
        assert!(new.listings.pages_of(&other_tenant, &user).await.unwrap().is_empty());
        assert_eq!(new.listings.live_rooms(&tenant(), "").await.unwrap().rooms[0].attachments.len(), 2);
        assert_eq!(new.listings.count_other_claimed(&new_claim().key).await.unwrap(), 1);

        new.writer.delete(&second).await.unwrap();
        assert!(new.listings.pages_of(&tenant(), &user).await.unwrap().is_empty());
        assert_eq!(old.writer.commit(&second, snapshot(), None).await.unwrap(), None, "a room that ended stays so");
    }

    async fn a_room_that_the_database_refuses_costs_no_other_its_commit(database: &Database) {
        let (pool, [store]) = replicas(database, ["only"]).await;
        sqlx::query("CREATE UNIQUE INDEX one_of_a_title ON room_rooms (title)").execute(&pool).await.unwrap();
        let commit = async |index: usize| {
            let mut room = snapshot();
            room.page.title = index.max(1).to_string();
            store.writer.commit(&new_claim(), room, None).await
        };
        let commits = join_all((0..100).map(commit)).await;
        assert_eq!(commits.iter().filter(|commit| commit.is_err()).count(), 1);
        assert_eq!(store.ownership.own_rooms().await.unwrap().len(), 99);
    }

    async fn of_two_that_take_an_orphan_at_once_one_wins(database: &Database) {
        let (_, [old, a, b]) = replicas(database, ["old", "a", "b"]).await;
        let claim = new_claim();
        old.writer.commit(&claim, snapshot(), None).await.unwrap();
        assert!(a.ownership.orphans().await.unwrap().is_empty());
        a.ownership.deregister(&old.ownership.replica).await.unwrap();
        assert_eq!(a.ownership.orphans().await.unwrap(), std::slice::from_ref(&claim.key));

        let owner = a.ownership.owner_of(&claim.key).await.unwrap().unwrap();
        assert!(!owner.is_registered);
        let (first, second) = tokio::try_join!(a.writer.take_over(&owner), b.writer.take_over(&owner)).unwrap();
        assert!(first.is_some() != second.is_some());
    }

    async fn a_users_newest_tab_is_found_even_if_another_is_dated_in_the_future(database: &Database) {
        let (pool, [store]) = replicas(database, ["only"]).await;
        let newest_after_commit = async |claim: &Claim, visit| {
            let mut room = Snapshot::default();
            room.page.user = UserId::parse("a");
            room.page.visit.number = visit;
            store.writer.commit(claim, room, None).await.unwrap();
            store.listings.own_page(&tenant(), &UserId::new("a")).await.unwrap().unwrap()
        };
        let [first, second] = [new_claim(), new_claim()];
        newest_after_commit(&first, 1).await;
        sqlx::query("UPDATE room_rooms SET visited_at = 99999999999999").execute(&pool).await.unwrap();

        assert_eq!(newest_after_commit(&second, 1).await, second.key.page_id);
        assert_eq!(newest_after_commit(&first, 1).await, second.key.page_id, "a commit is not a reload");
        assert_eq!(newest_after_commit(&first, 2).await, first.key.page_id);
    }

    async fn a_copied_invite_never_overtakes_the_original_whatever_its_date(database: &Database) {
        let (_, [store]) = replicas(database, ["only"]).await;
        let [original, copy] = [new_claim(), new_claim()];
        for (claim, made_at) in [(&original, 1 << 50), (&copy, 0), (&original, 1 << 51)] {
            let mut room = snapshot();
            room.invites[0].made_at = made_at;
            store.writer.commit(claim, room, None).await.unwrap();
            let (page, _) = store.listings.invite(&tenant(), "d").await.unwrap().unwrap();
            assert_eq!(page.id, original.key.page_id.as_str());
        }
    }
}
