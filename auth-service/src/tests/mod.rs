//! Tests that span the layers, on each database.

mod members;

use tabwire_ids::TenantId;
use tabwire_platform::{grpc, keyring::Keyring, settings::Settings, sql};
use tabwire_proto::DEFAULT_TENANT;
use tabwire_testbed::Database;

use crate::AuthService;

pub fn tenant() -> TenantId {
    TenantId::new(DEFAULT_TENANT)
}

/// With no audit service, so its records stay in the outbox.
pub async fn open(database: &Database) -> AuthService {
    let pool = sql::open(database.url(), database.folder()).await.unwrap();
    let keyring = Keyring::new(&"k".repeat(32)).unwrap();
    AuthService::open(&Settings::default(), pool, keyring, grpc::in_process(Default::default()))
        .await
        .unwrap()
}
