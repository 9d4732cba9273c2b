use std::time::Duration;

use futures::StreamExt as _;
use tabwire_ids::TokenId;
use tabwire_platform::sql;
use tabwire_proto::auth::{self, tenant::Provider, token::Kind};
use tabwire_testbed::Database;

use super::{open, tenant};
use crate::{
    components::Components,
    members::{
        self, Entry, admin,
        admission::{self, Refusal},
        declared::{self, Declaration},
        provider_change,
    },
    model::{Identity, Member, Source, names::non_empty},
    store::MIGRATIONS,
    tenants::Feed,
    tokens::{self, By},
};

fn someone(subject: &str, email: &str, groups: &[&str]) -> Identity {
    let groups = groups.iter().map(|&group| group.into()).collect();
    Identity {
        subject: subject.into(),
        name: "S".into(),
        email: non_empty(email),
        groups,
        ..Identity::default()
    }
}

/// Returns the member's id.
async fn sign_in(service: &Components, provider: &Provider, identity: Identity) -> Result<String, Refusal> {
    let verdict = admission::admit(&service.store, &tenant(), provider, &identity).await.unwrap();
    verdict.map(|member| member.id.to_string())
}

fn entry(source: Source, name: &str, email: &str, subject: &str) -> Entry {
    let given = auth::Member {
        name: name.into(),
        email: email.into(),
        subject: subject.into(),
        ..auth::Member::default()
    };
    Entry::parse(&given, source).unwrap()
}

/// As `member add` does.
async fn add(service: &Components, name: &str, email: &str, subject: &str) -> Member {
    let mut tx = service.store.begin(&tenant()).await.unwrap();
    let member = admin::put(&mut tx, entry(Source::Added, name, email, subject), false).await.unwrap();
    tx.commit().await.unwrap();
    member
}

async fn member_ids(service: &Components) -> Vec<String> {
    let page = members::list(&service.store, &tenant(), "", "", false).await.unwrap();
    page.items.iter().map(|member| member.id.to_string()).collect()
}

tabwire_testbed::on_each_database! {
    async fn stricter_rules_judge_by_what_the_provider_last_confirmed(database: &Database) {
        let strict = Provider { domains: vec!["a.test".into()], groups: vec!["g".into()], ..Provider::default() };
        let lenient = Provider { everyone: true, ..strict.clone() };
        let service = open(database).await;
        for identity in [
            someone("by-email", "e@a.test", &[]),
            Identity { is_email_withheld: true, ..someone("by-email", "", &[]) },
            someone("by-group", "", &["g"]),
            Identity { are_groups_withheld: true, ..someone("by-group", "", &[]) },
            someone("lapsed", "l@a.test", &["g"]),
            someone("lapsed", "", &[]),
            Identity { is_private_account: true, ..someone("private", "p@a.test", &[]) },
        ] {
            sign_in(&service, &lenient, identity).await.unwrap();
        }
        let mut tx = service.store.begin(&tenant()).await.unwrap();
        provider_change::apply_rules(&mut tx, &strict).await.unwrap();
        tx.commit().await.unwrap();
        assert_eq!(member_ids(&service).await, ["by-email", "by-group"]);
    }

    async fn the_first_releases_people_keep_their_standing(database: &Database) {
        let pool = sql::open(database.url(), database.folder()).await.unwrap();
        let first_release = &MIGRATIONS[..2];
        sql::migrate(&pool, "auth", first_release).await.unwrap();
        for insert in [
            "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source, seen_subject,
                 removed_at_ms, is_blocked) VALUES
             ('default', 'back', 'n', 'n', 'back@a.test', 'back', 0, 'provider', 'back', 1, 1),
             ('default', 'listed-again', 'n', 'n', 'back@a.test', '', 0, 'added', '', NULL, 0),
             ('default', 'out', 'n', 'n', 'out@a.test', '', 0, 'added', 'out-subject', 1, 1),
             ('default', 'bound', 'n', 'n', 'bound@a.test', '', 1, 'added', 'first', NULL, 0),
             ('default', 'old-issuers', 'n', 'n', '', 'old-issuers', 0, 'provider', '', 1, 0)",
            "INSERT INTO auth_tokens VALUES ('default', 'client', 'KIND_CLIENT', 'd', 'bound', NULL, '', 1, NULL)",
        ] {
            sqlx::query(insert).execute(&pool).await.unwrap();
        }
        pool.close().await;

        let service = open(database).await;
        let provider = Provider { domains: vec!["a.test".into()], ..Provider::default() };
        let verdict = async |subject, email| sign_in(&service, &provider, someone(subject, email, &[])).await;
        assert_eq!(verdict("back", "back@a.test").await.unwrap(), "listed-again");
        assert_eq!(verdict("out-subject", "new@a.test").await, Err(Refusal::Removed));
        assert_eq!(verdict("second", "bound@a.test").await, Err(Refusal::EmailTaken));
        assert_eq!(verdict("first", "bound@a.test").await.unwrap(), "bound");
        assert_ne!(verdict("old-issuers", "other@a.test").await.unwrap(), "old-issuers");
        let client = tokens::find(&service.store.pool, &tenant(), Kind::Client, By::Id(&TokenId::new("client"))).await;
        assert_eq!(client.unwrap().unwrap().principal.provider_session.unwrap().subject, "first");
    }

    async fn a_long_list_lets_others_write_and_undoes_no_removal_of_theirs(database: &Database) {
        let service = open(database).await;
        let declare = async |admin| {
            let entry = |number| {
                let member = auth::Member { name: format!("m{number}"), admin, ..auth::Member::default() };
                (String::new(), Entry::parse(&member, Source::TenantsFile).unwrap())
            };
            let mut tx = service.store.begin_revision(&tenant(), "").await.unwrap();
            let declaration = Declaration::begin(&mut tx, Source::TenantsFile, (0..700).map(entry).collect()).await;
            (tx, declaration.unwrap())
        };
        let (tx, declaration) = declare(false).await;
        declared::finish(&service.tenants, tx, "", vec![declaration]).await.unwrap();

        let (tx, declaration) = declare(true).await;
        tx.commit_without_waiting().await.unwrap();
        let mut removal = service.store.begin_revision(&tenant(), "").await.unwrap();
        let last = admin::get_member_or_guest(&mut removal, "m699").await.unwrap();
        assert!(!last.is_admin, "the first batch wrote all of the list");
        admin::remove(&mut removal, &last).await.unwrap();
        declared::finish(&service.tenants, removal, "", vec![declaration]).await.unwrap();

        let count = "SELECT COUNT(*), COUNT(NULLIF(is_admin, 0)) FROM auth_people WHERE removed_at_ms IS NULL";
        let counts: (i64, i64) = sqlx::query_as(count).fetch_one(&service.store.pool).await.unwrap();
        assert_eq!(counts, (699, 699));
    }

    async fn a_sign_in_does_not_undo_a_removal_that_is_under_way(database: &Database) {
        let service = open(database).await;
        let provider = Provider { everyone: true, ..Provider::default() };
        let verdict = async || sign_in(&service, &provider, someone("s", "", &[])).await;
        assert!(verdict().await.is_ok());

        let mut removal = service.store.begin(&tenant()).await.unwrap();
        let member = admin::get_member_or_guest(&mut removal, "s").await.unwrap();
        admin::remove(&mut removal, &member).await.unwrap();
        let finish = async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            removal.commit().await.unwrap();
        };
        assert_eq!(tokio::join!(verdict(), finish).0, Err(Refusal::Removed));
    }

    async fn a_name_alone_never_gives_a_member_an_identity(database: &Database) {
        let service = open(database).await;
        for (name, [old_email, old_subject], [email, subject]) in [
            ("one", ["", ""], ["1@a.test", ""]),
            ("two", ["", ""], ["", "s2"]),
            ("three", ["3@a.test", ""], ["", "s3"]),
            ("four", ["", "s4"], ["4@a.test", ""]),
        ] {
            let old = add(&service, name, old_email, old_subject).await;
            let new = add(&service, name, email, subject).await;
            assert_ne!(new.id, old.id);
            assert_eq!(add(&service, name, email, subject).await, new);
            assert_eq!(add(&service, &old.id, "", "").await, old);
        }
    }

    async fn a_name_in_the_tenants_file_never_gives_a_member_an_identity(database: &Database) {
        let service = open(database).await;
        let added = add(&service, "desk", "", "").await;
        let mut tx = service.store.begin(&tenant()).await.unwrap();
        for listed in [&[("script", "")][..], &[("script", "script@a.test"), ("desk", "desk@a.test")]] {
            let entries = listed.iter().map(|(name, email)| (String::new(), entry(Source::TenantsFile, name, email, "")));
            Declaration::begin(&mut tx, Source::TenantsFile, entries.collect()).await.unwrap();
        }
        assert_eq!(members::get(&mut tx, "desk").await.unwrap(), Some(added));
        assert_eq!(members::get(&mut tx, "script").await.unwrap(), None);
        tx.commit().await.unwrap();
        assert_eq!(member_ids(&service).await.len(), 3);
    }

    async fn rooms_learn_of_a_removal_after_thousands_that_are_dated_in_the_future(database: &Database) {
        let service = open(database).await;
        let insert = sqlx::query(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
             INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source, removed_at_ms)
             SELECT 'default', 'm' || n, 'm', 'm', '', '', 0, 'added', 99000000000000 FROM numbers",
        );
        insert.execute(&service.store.pool).await.unwrap();
        let member = add(&service, "recent", "", "").await;
        let mut tx = service.store.begin(&tenant()).await.unwrap();
        admin::remove(&mut tx, &member).await.unwrap();
        tx.commit().await.unwrap();

        let feed = Feed::start(&service.store, service.tenants.clone()).await.unwrap();
        let changes = feed.stream().await.unwrap().next().await.unwrap().unwrap();
        let removed = &changes.tenants[0].removed_users;
        assert_eq!((removed.len(), &*removed[0]), (5_000, "recent"));
    }
}
