//! Tests that span the layers, on each database.

mod app_users;
mod endpoints;
mod members;
mod requests;

use std::sync::Arc;

use tabwire_ids::TenantId;
use tabwire_platform::{grpc, keyring::Keyring, settings::Settings, sql};
use tabwire_proto::DEFAULT_TENANT;
use tabwire_testbed::Database;

use crate::{AuthService, components::Components};

pub fn tenant() -> TenantId {
    TenantId::new(DEFAULT_TENANT)
}

/// With no audit service, so its records stay in the outbox.
pub async fn open(database: &Database) -> Arc<Components> {
    let pool = sql::open(database.url(), database.folder()).await.unwrap();
    let keyring = Keyring::new(&"k".repeat(32)).unwrap();
    let settings = Settings { outbound_private_cidr: "127.0.0.1".parse().unwrap(), ..Settings::default() };
    AuthService::open(&settings, pool, keyring, grpc::in_process(Default::default())).await.unwrap().0
}
