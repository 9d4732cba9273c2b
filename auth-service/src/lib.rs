//! The auth service: tenants, their people and their tokens. It is an OAuth server toward MCP clients,
//! and an OpenID client toward each tenant's provider. It knows nothing of what happens in a room.

mod admin;
mod change;
mod chores;
mod failure;
mod fetch;
mod keys;
mod migrations;
mod oauth;
mod outbox;
mod owner;
mod page_token;
mod people;
mod secrets;
mod tenants;
mod ticket;
mod tokens;
mod verify;

use std::{path::Path, sync::Arc};

use anyhow::Result;
use axum::Router;
pub use owner::read_token_file;
pub use secrets::sealed_secrets;
use tabwire_platform::{
    grpc::{Channel, in_process},
    keyring::Keyring,
    rate::PerMinute,
    settings::Settings,
    sql::{self, Pool},
};
use tabwire_proto::auth::{
    auth_server::AuthServer, keys_server::KeysServer, members_server::MembersServer,
    tenants_server::TenantsServer, tokens_server::TokensServer,
};
use tabwire_tenancy::Directory;
use tonic::service::Routes;

use crate::{people::members_file, tenants::Feed, verify::Verifier};

/// What all of the service's parts work with.
struct Core {
    settings: Settings,
    pool: Pool,
    keyring: Keyring,
    audit: Channel,
}

pub struct AuthService(Arc<Core>);

/// A replica at work.
pub struct Serving {
    pub grpc: Routes,
    /// Metadata, sign-in and the OAuth endpoints.
    pub http: Router,
    /// For the other services, if they run in this process.
    pub directory: Arc<Directory>,
}

/// Fetches a provider's metadata and keys, as a sign-in would.
pub async fn check_provider(settings: &Settings, issuer: &str) -> Result<()> {
    oauth::provider::check(&fetch::Fetcher::new(settings)?, issuer).await
}

impl Core {
    async fn open(settings: &Settings, pool: Pool, keyring: Keyring, audit: Channel) -> Result<Arc<Self>> {
        sql::migrate(&pool, "auth", crate::migrations::MIGRATIONS).await?;
        Ok(Arc::new(Self { settings: settings.clone(), pool, keyring, audit }))
    }
}

impl AuthService {
    pub async fn open(settings: &Settings, pool: Pool, keyring: Keyring, audit: Channel) -> Result<Self> {
        let core = Core::open(settings, pool, keyring, audit).await?;
        core.prepare_keys().await?;
        Ok(Self(core))
    }

    /// For a database whose secret key is lost. Returns the tenants that lose their settings, and are suspended.
    pub async fn reset(
        settings: &Settings,
        pool: Pool,
        keyring: Keyring,
        audit: Channel,
        actor: &str,
    ) -> Result<Vec<String>> {
        Core::open(settings, pool, keyring, audit).await?.reset_secrets(actor).await
    }

    /// The administrators' methods alone, which need nothing running.
    pub fn administration(&self) -> Routes {
        Routes::new(TenantsServer::from_arc(self.0.clone()))
            .add_service(MembersServer::from_arc(self.0.clone()))
            .add_service(TokensServer::from_arc(self.0.clone()))
            .add_service(KeysServer::from_arc(self.0.clone()))
    }

    /// For local mode. Makes the file if it is missing, and lets its token in.
    pub async fn admit_owner(&self, token_file: &Path) -> Result<()> {
        owner::admit(&self.0, token_file).await
    }

    pub async fn serve(self) -> Result<Serving> {
        let core = &self.0;
        core.reseal_keys().await?;
        core.reseal_tenants().await?;
        core.reseal_provider_tokens().await?;
        members_file::follow(core.clone()).await?;
        let verifier = Verifier {
            core: core.clone(),
            feed: Feed::start(core.clone()).await?,
            new_guests: PerMinute::new(core.settings.max_sign_ins_per_address),
        };
        let grpc = self.administration().add_service(AuthServer::new(verifier));
        let directory = Directory::follow(in_process(grpc.clone())).await;
        let http = oauth::routes(core.clone(), &directory)?;
        chores::start(core.clone());
        Ok(Serving { grpc, http, directory })
    }
}
