//! Who an app's subject is, as a tenant changes between its app and a provider.

use futures::StreamExt as _;
use tabwire_proto::auth::{
    ApplyRequest, Tenant,
    tenant::{PageTokens, Provider},
};
use tabwire_testbed::Database;

use super::{open, tenant};
use crate::{
    apply::apply,
    components::Components,
    members::{admin, admission, app_users},
    model::{Identity, Member},
    tenants::Feed,
};

fn provider() -> Provider {
    Provider {
        issuer: "https://id.test".into(),
        client_id: "relay".into(),
        everyone: true,
        ..Provider::default()
    }
}

fn with_page_tokens() -> Tenant {
    Tenant {
        page_tokens: Some(PageTokens { required: true, keys: vec!["s".repeat(32)] }),
        ..Tenant::default()
    }
}

fn with_app() -> Tenant {
    Tenant { login_url: "https://app.test/login".into(), ..with_page_tokens() }
}

async fn declare(service: &Components, settings: Tenant) {
    let tenants = vec![Tenant { name: tenant().to_string(), ..settings }];
    apply(&service.store, &service.tenants, ApplyRequest { tenants, ..ApplyRequest::default() })
        .await
        .unwrap();
}

async fn by_provider(service: &Components, subject: &str) -> Member {
    let identity = Identity { subject: subject.into(), name: "S".into(), ..Identity::default() };
    admission::admit(&service.store, &tenant(), &provider(), &identity).await.unwrap().unwrap()
}

/// Also checks that their page token names the same member.
async fn by_app(service: &Components, subject: &str, name: Option<&str>) -> Member {
    let member = app_users::admit(&service.store, &tenant(), subject, name).await.unwrap().unwrap();
    assert_eq!(
        app_users::page_user(&service.store, &tenant(), subject).await.unwrap(),
        Some(member.id.clone())
    );
    member
}

tabwire_testbed::on_each_database! {
    async fn members_outlast_a_move_to_the_app_only_if_its_page_tokens_named_them(database: &Database) {
        let service = open(database).await;
        for (before, subject, is_kept) in [(with_page_tokens(), "1", true), (Tenant::default(), "2", false)] {
            declare(&service, Tenant { provider: Some(provider()), ..before }).await;
            let old = by_provider(&service, subject).await;
            declare(&service, with_app()).await;
            assert_eq!(by_app(&service, subject, None).await.id == old.id, is_kept);
        }
        let user = by_app(&service, "3", None).await;
        declare(&service, with_page_tokens()).await;
        assert_eq!(app_users::page_user(&service.store, &tenant(), "3").await.unwrap(), Some(user.id.clone()));

        declare(&service, with_app()).await;
        declare(&service, Tenant { provider: Some(provider()), ..with_page_tokens() }).await;
        assert_ne!(by_provider(&service, "3").await.id, user.id, "a provider's subjects are other people");
    }

    async fn the_feed_tells_of_each_removal_even_after_it_was_undone(database: &Database) {
        let service = open(database).await;
        let mut numbers = Vec::new();
        for _ in 0..2 {
            let mut tx = service.store.begin_revision(&tenant(), "").await.unwrap();
            app_users::remove(&mut tx, "1", false).await.unwrap();
            app_users::restore(&mut tx, "1").await.unwrap();
            tx.commit_without_waiting().await.unwrap();
            let feed = Feed::start(&service.store, service.tenants.clone()).await.unwrap();
            let view = feed.stream().await.unwrap().next().await.unwrap().unwrap().tenants.remove(0);
            assert!(view.removed_users.is_empty());
            numbers.push(view.removals["1"]);
        }
        assert!(numbers[0] < numbers[1]);
    }

    async fn the_app_renames_its_user_until_an_administrator_does(database: &Database) {
        let service = open(database).await;
        for (given, name) in [(None, "1"), (Some("First"), "First"), (None, "First")] {
            assert_eq!(by_app(&service, "1", given).await.name, name);
        }
        let chosen = Member { name: "Chosen".into(), ..by_app(&service, "1", None).await };
        let mut tx = service.store.begin(&tenant()).await.unwrap();
        admin::save(&mut tx, chosen).await.unwrap();
        tx.commit().await.unwrap();
        assert_eq!(by_app(&service, "1", Some("Second")).await.name, "Chosen");
    }
}
