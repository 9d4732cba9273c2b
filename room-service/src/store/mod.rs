//! The room service's tables.

mod batch;
mod items;
mod listings;
mod ownership;
mod rooms;

use tabwire_platform::sql::{self, Pool};

use self::batch::Batches;
pub use self::{
    items::{Written, as_written},
    ownership::Owner,
};

pub type Epoch = u64;

pub struct Store {
    pub pool: Pool,
    /// This replica's id.
    pub replica: String,
    batches: Batches,
}

impl Store {
    pub async fn open(pool: Pool, replica: String) -> anyhow::Result<Self> {
        sql::migrate(&pool, "room", crate::migrations::MIGRATIONS).await?;
        Ok(Self { batches: Batches::start(pool.clone(), replica.clone()), pool, replica })
    }
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::{self, TimeBox, User};
    use tabwire_testbed::Database;

    use super::*;
    use crate::{
        key::RoomKey,
        room::{
            Stored,
            stored::{Attachment, Invite, Proposal, Question, Request},
        },
    };

    fn stored() -> Stored {
        let user = |id: &str| User { id: id.into(), ..User::default() };
        let seat = |id, position| Attachment { user: user(id), position, ..Attachment::default() };
        let request = |id: &str, expires_at| Request { id: id.into(), expires_at, ..Request::default() };
        let terms = link::Invite { digest: "d".into(), label: "\0".into(), ..link::Invite::default() };
        Stored {
            user_id: "a".into(),
            visited_at: 3,
            asleep_since: Some(1 << 41),
            attachments: vec![seat("z", 0), seat("a", 1)],
            requests: vec![request("y", 1), request("b", 2)],
            invites: vec![Invite { terms, ..Invite::default() }],
            time_box: Some(TimeBox::default()),
            proposals: vec![Proposal::default()],
            questions: vec![Question::default()],
            ..Stored::default()
        }
    }

    async fn replicas<const N: usize>(database: &Database, ids: [&str; N]) -> [Store; N] {
        let pool = sql::open(database.url(), database.folder()).await.unwrap();
        let stores =
            futures::future::try_join_all(ids.map(|id| Store::open(pool.clone(), id.into()))).await.unwrap();
        for store in &stores {
            store.sign_in().await.unwrap();
        }
        stores.try_into().ok().unwrap()
    }

    tabwire_testbed::on_each_database! {
        async fn a_takeover_loads_the_room_and_fences_its_old_owner(database: &Database) {
            let ([old, new], key) = (replicas(database, ["old", "new"]).await, RoomKey::random("tenant"));
            let mut first = stored();
            (first.attachments[0].last_used, first.requests[0].id) = (1, "gone".into());
            let written = old.commit(&key, 1, 0, first, None).await.unwrap().unwrap();
            assert!(old.commit(&key, 1, 0, stored(), Some(written)).await.unwrap().is_some());
            assert!(new.invite("tenant", "d").await.unwrap().is_some() && new.invite("other", "d").await.unwrap().is_none());

            let owner = new.owner_of(&key).await.unwrap().unwrap();
            assert_eq!(new.take_over(&key, &owner).await.unwrap(), Some((2, stored())));
            assert_eq!(old.commit(&key, 1, 0, Stored::default(), None).await.unwrap(), None);
            assert_eq!((old.replicas().await.unwrap()["old"], old.own_rooms().await.unwrap().len()), (1, 0));
            old.delete(&key, 1).await.unwrap();
            assert_eq!(new.pages_of("tenant", "a").await.unwrap()[0].id, key.page_id);
            assert!(new.pages_of("other", "a").await.unwrap().is_empty());
            assert_eq!(new.live_rooms("tenant", "").await.unwrap().rooms[0].attachments.len(), 2);
            assert_eq!(new.other_claimed_rooms(&RoomKey::random("tenant")).await.unwrap(), 1);

            new.delete(&key, 2).await.unwrap();
            assert!(new.pages_of("tenant", "a").await.unwrap().is_empty());
            assert_eq!(old.commit(&key, 2, 0, stored(), None).await.unwrap(), None, "a room that ended stays so");
        }

        async fn a_room_that_the_database_refuses_costs_no_other_its_commit(database: &Database) {
            let [store] = replicas(database, ["only"]).await;
            sqlx::query("CREATE UNIQUE INDEX one_of_a_title ON room_rooms (title)").execute(&store.pool).await.unwrap();
            let keys: Vec<_> = (0..100).map(|_| RoomKey::random("tenant")).collect();
            let commit = |(index, key)| store.commit(key, 1, 0, Stored { title: usize::max(index, 1).to_string(), ..stored() }, None);
            let commits = futures::future::join_all(keys.iter().enumerate().map(commit)).await;
            assert_eq!(commits.iter().filter(|commit| commit.is_err()).count(), 1);
            assert_eq!(store.own_rooms().await.unwrap().len(), 99);
        }

        async fn of_two_that_take_an_orphan_at_once_one_wins(database: &Database) {
            let [old, a, b] = replicas(database, ["old", "a", "b"]).await;
            let key = RoomKey::random("tenant");
            old.commit(&key, 1, 0, stored(), None).await.unwrap();
            assert!(a.orphans().await.unwrap().is_empty());
            a.sign_out("old").await.unwrap();
            assert_eq!(a.orphans().await.unwrap(), std::slice::from_ref(&key));

            let owner = a.owner_of(&key).await.unwrap().unwrap();
            assert!(!owner.is_signed_in);
            let (first, second) = tokio::try_join!(a.take_over(&key, &owner), b.take_over(&key, &owner)).unwrap();
            assert!(first.is_some() != second.is_some());
        }
    }
}
