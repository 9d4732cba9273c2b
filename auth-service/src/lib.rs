//! The auth service: people, their tokens, and the origins whose pages may link.
//! It knows nothing of what happens in a room.

mod owner;
mod revocations;
mod store;
mod tokens;

use std::{path::PathBuf, sync::Arc};

pub use owner::read_token_file;
use tabwire_platform::{
    grpc::{ReplyStream, unavailable},
    origin::AllowedOrigins,
    sql::{self, Pool},
};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{
        CheckPageOriginReply, CheckPageOriginRequest, GetSessionKeysRequest, Revocations, SessionKeys,
        VerifyTokenReply, VerifyTokenRequest, WatchRevocationsRequest,
        auth_server::{Auth, AuthServer},
        tokens_server::TokensServer,
    },
};
use tonic::{Request, Response, Result, Status, service::Routes};

use crate::{revocations::Generation, store::Store};

#[derive(Default)]
pub struct Config {
    pub page_origins: AllowedOrigins,
    /// Set in local mode.
    pub owner_token_file: Option<PathBuf>,
}

pub async fn start(pool: Pool, config: Config) -> anyhow::Result<Routes> {
    sql::migrate(&pool, "auth", sqlx::migrate!()).await?;
    let store = Store(pool);
    if let Some(file) = &config.owner_token_file {
        owner::admit(&store, file).await?;
    }
    let generation = Generation::follow(store.clone()).await?;
    let service = AuthService { store: store.clone(), generation, page_origins: config.page_origins };
    Ok(Routes::new(AuthServer::new(service)).add_service(TokensServer::new(store)))
}

struct AuthService {
    store: Store,
    generation: Generation,
    page_origins: AllowedOrigins,
}

#[tonic::async_trait]
impl Auth for AuthService {
    async fn verify_token(
        self: Arc<Self>,
        request: Request<VerifyTokenRequest>,
    ) -> Result<Response<VerifyTokenReply>> {
        let VerifyTokenRequest { tenant, token } = request.into_inner();
        let verified = self.store.verify(&tenant, &token).await.map_err(unavailable)?;
        verified.map(Response::new).ok_or_else(|| Status::unauthenticated("unknown token"))
    }

    type WatchRevocationsStream = ReplyStream<Revocations>;

    async fn watch_revocations(
        self: Arc<Self>,
        _: Request<WatchRevocationsRequest>,
    ) -> Result<Response<ReplyStream<Revocations>>> {
        Ok(Response::new(self.generation.stream()))
    }

    async fn get_session_keys(
        self: Arc<Self>,
        _: Request<GetSessionKeysRequest>,
    ) -> Result<Response<SessionKeys>> {
        Ok(Response::new(SessionKeys { keys: self.store.session_keys().await.map_err(unavailable)? }))
    }

    async fn check_page_origin(
        self: Arc<Self>,
        request: Request<CheckPageOriginRequest>,
    ) -> Result<Response<CheckPageOriginReply>> {
        let CheckPageOriginRequest { tenant, origin } = request.into_inner();
        let allowed = tenant == DEFAULT_TENANT && self.page_origins.allows(&origin);
        Ok(Response::new(CheckPageOriginReply { allowed }))
    }
}
