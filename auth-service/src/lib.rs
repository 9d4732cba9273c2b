//! The auth service: tenants, their members and their tokens. It is an OAuth server toward MCP clients,
//! and an OpenID client toward each tenant's provider. It knows nothing of what happens in a room.
//!
//! Each layer imports only those above it in this list:
//!
//! 1. `model`: members and identities, without I/O.
//! 2. `store`: transactions and the audit outbox. `fetch` and `provider`: outbound HTTP, and the OpenID client.
//! 3. `keys`, `tokens`, `tenants`, `members`: each with its tables.
//! 4. `apply`, `secret_key`, `maintenance`: work that spans those.
//! 5. `oauth` and `grpc`: the HTTP and gRPC endpoints.

mod apply;
mod error;
mod fetch;
mod grpc;
mod keys;
mod maintenance;
mod members;
mod model;
mod oauth;
mod provider;
mod secret_key;
mod store;
mod tenants;
#[cfg(test)]
mod tests;
mod time;
mod tokens;

use std::{path::Path, sync::Arc};

use anyhow::Result;
use axum::Router;
use tabwire_platform::{
    grpc::{Channel, in_process},
    keyring::Keyring,
    rate::PerMinute,
    settings::Settings,
    sql::Pool,
};
use tabwire_proto::auth::{
    auth_server::AuthServer, keys_server::KeysServer, members_server::MembersServer,
    tenants_server::TenantsServer, tokens_server::TokensServer,
};
use tabwire_tenancy::Directory;
use tonic::service::Routes;

use crate::{
    fetch::Fetcher,
    grpc::{AuthApi, KeysApi, MembersApi, TenantsApi, TokensApi},
    keys::SigningKeys,
    maintenance::Maintenance,
    members::{members_file, owner},
    oauth::OAuthServer,
    store::Store,
    tenants::{Feed, Tenants},
};
pub use crate::{members::owner::read_token_file, secret_key::sealed_secrets};

/// Wires the parts together.
pub struct AuthService {
    settings: Settings,
    keyring: Keyring,
    audit: Channel,
    store: Store,
    keys: SigningKeys,
    tenants: Tenants,
}

/// A running replica.
pub struct Serving {
    pub grpc: Routes,
    /// Metadata, sign-in and the OAuth endpoints.
    pub http: Router,
    /// For the other services, if they run in this process.
    pub directory: Arc<Directory>,
}

/// Fetches a provider's metadata and keys, as a sign-in would.
pub async fn check_provider(settings: &Settings, issuer: &str) -> Result<()> {
    provider::check(&Fetcher::new(settings)?, issuer).await
}

impl AuthService {
    pub async fn open(settings: &Settings, pool: Pool, keyring: Keyring, audit: Channel) -> Result<Self> {
        let service = Self::open_without_keys(settings, pool, keyring, audit).await?;
        service.keys.prepare().await?;
        Ok(service)
    }

    /// For a database whose secret key is lost. Returns the tenants that lose their settings, and are suspended.
    pub async fn reset(
        settings: &Settings,
        pool: Pool,
        keyring: Keyring,
        audit: Channel,
        actor: &str,
    ) -> Result<Vec<String>> {
        let Self { store, keyring, keys, tenants, .. } =
            Self::open_without_keys(settings, pool, keyring, audit).await?;
        secret_key::reset(&store, &keyring, &keys, &tenants, actor).await
    }

    /// The administrators' methods alone, which need nothing running.
    pub fn administration(&self) -> Routes {
        let Self { settings, store, keys, tenants, .. } = self;
        let has_members_file = settings.members_file.is_some();
        Routes::new(TenantsServer::new(TenantsApi { store: store.clone(), tenants: tenants.clone() }))
            .add_service(MembersServer::new(MembersApi {
                store: store.clone(),
                tenants: tenants.clone(),
                has_members_file,
            }))
            .add_service(TokensServer::new(TokensApi { store: store.clone(), tenants: tenants.clone() }))
            .add_service(KeysServer::new(KeysApi(keys.clone())))
    }

    /// For local mode. Makes the file if it is missing, and accepts its token.
    pub async fn admit_owner(&self, token_file: &Path) -> Result<()> {
        owner::admit(&self.store, token_file).await
    }

    pub async fn serve(self) -> Result<Serving> {
        let administration = self.administration();
        let Self { settings, keyring, audit, store, keys, tenants } = self;
        let oauth = OAuthServer::new(&settings, &store, &keyring, &keys, &tenants)?;
        keys.reseal().await?;
        tenants.reseal().await?;
        oauth.rechecker.reseal().await?;
        if let Some(file) = &settings.members_file {
            members_file::watch(tenants.clone(), file.clone()).await?;
        }
        let grpc = administration.add_service(AuthServer::new(AuthApi {
            store: store.clone(),
            keyring,
            keys: keys.clone(),
            tenants: tenants.clone(),
            feed: Feed::start(&store, tenants.clone()).await?,
            new_guests: PerMinute::new(settings.max_sign_ins_per_address),
        }));
        let directory = Directory::follow(in_process(grpc.clone())).await;
        let default_retention_days = settings.audit_retention_days;
        tokio::spawn(Maintenance { store, keys, tenants, audit, default_retention_days }.run());
        tokio::spawn(oauth.rechecker.clone().run());
        Ok(Serving { grpc, http: oauth::routes(oauth, &settings, &directory), directory })
    }

    async fn open_without_keys(
        settings: &Settings,
        pool: Pool,
        keyring: Keyring,
        audit: Channel,
    ) -> Result<Self> {
        let store = Store::open(pool, audit.clone()).await?;
        let keys = SigningKeys::new(store.clone(), keyring.clone());
        let tenants =
            Tenants::new(store.clone(), keyring.clone(), audit.clone(), settings.allowed_origins.names());
        Ok(Self { settings: settings.clone(), keyring, audit, store, keys, tenants })
    }
}
