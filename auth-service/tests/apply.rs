//! The cost of `tenant apply`, from sqlx's log of statements. That log is global, so this file has one test.

#![cfg(test)]

use std::{
    fmt::Debug,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use tabwire_auth_service::AuthService;
use tabwire_platform::{grpc, keyring::Keyring, settings::Settings, sql};
use tabwire_proto::auth::{ApplyRequest, Member, Tenant, tenants_client::TenantsClient};
use tabwire_testbed::Database;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt as _};

static STATEMENTS: AtomicU64 = AtomicU64::new(0);
static ROWS_READ: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl<S: Subscriber> Layer<S> for Counter {
    fn on_event(&self, event: &Event, _: Context<S>) {
        if event.metadata().target() == "sqlx::query" {
            STATEMENTS.fetch_add(1, Relaxed);
            event.record(&mut Counter);
        }
    }
}

impl Visit for Counter {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "rows_returned" {
            ROWS_READ.fetch_add(value, Relaxed);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

/// The statements run and the rows read to add, change and then drop so many members.
async fn cost(database: Database, members: u64) -> (u64, u64) {
    let pool = sql::open(database.url(), database.folder()).await.unwrap();
    let keyring = Keyring::new(&"k".repeat(32)).unwrap();
    let no_audit = grpc::in_process(Default::default());
    let service = AuthService::open(&Settings::default(), pool, keyring, no_audit).await.unwrap();
    let mut client = TenantsClient::new(grpc::in_process(service.administration()));
    STATEMENTS.store(0, Relaxed);
    ROWS_READ.store(0, Relaxed);
    for (count, admin) in [(members, false), (members, true), (0, false)] {
        let member = |number| Member { email: format!("{number}@a.test"), admin, ..Member::default() };
        let tenant =
            Tenant { name: "many".into(), members: (0..count).map(member).collect(), ..Tenant::default() };
        client.apply(ApplyRequest { tenants: vec![tenant], ..ApplyRequest::default() }).await.unwrap();
    }
    (STATEMENTS.load(Relaxed), ROWS_READ.load(Relaxed))
}

#[tokio::test]
async fn applying_a_tenant_is_linear_in_its_members() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Counter)).unwrap();
    for new_database in [Database::sqlite, Database::postgres] {
        let (few_statements, few_rows) = cost(new_database().unwrap(), 600).await;
        let (statements, rows) = cost(new_database().unwrap(), 2_400).await;
        assert!(few_statements > 0 && few_rows >= 1_200, "the counter missed statements");
        assert!(statements <= 4 * few_statements, "{few_statements} statements became {statements}");
        assert!(statements < 2_400, "{statements} statements: members are not written in batches");
        // The second and third apply each read every member once.
        assert!(rows - few_rows < 3 * 1_800, "{few_rows} rows became {rows}");
    }
}
