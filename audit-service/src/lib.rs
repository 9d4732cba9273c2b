//! The audit service: one hash chain for each tenant, to append to, search, verify and trim.
//! It never sees arguments or results.

mod chain;
mod export;
mod grpc;
mod query;
mod signer;
mod signing_key;
mod store;
mod verifier;
mod writer;

use std::sync::Arc;

use anyhow::Result;
use tabwire_platform::{keyring::Keyring, sql::Pool};
use tabwire_proto::audit::audit_server::AuditServer;
use tonic::service::Routes;

pub use crate::signing_key::sealed_secrets;
use crate::{grpc::AuditApi, query::Reader, verifier::Verifier, writer::Writer};

/// For a relay. It moves the signing key to the first secret key, and signs the logs from time to time.
pub async fn start(pool: Pool, keyring: &Keyring) -> Result<Routes> {
    // An alert sees a counter rise only if it has seen it at 0.
    metrics::counter!("tabwire_audit_faults_total").increment(0);
    let api = assemble(pool.clone(), keyring).await?;
    signing_key::reseal(&pool, keyring).await?;
    tokio::spawn(api.verifier.clone().checkpoint_regularly());
    Ok(Routes::new(AuditServer::new(api)))
}

/// For a command, which leaves the key as a running relay can read it.
pub async fn open(pool: Pool, keyring: &Keyring) -> Result<Routes> {
    Ok(Routes::new(AuditServer::new(assemble(pool, keyring).await?)))
}

/// For a database whose secret key is lost.
pub async fn reset(pool: Pool, keyring: &Keyring) -> Result<()> {
    store::migrate(&pool).await?;
    signing_key::reset(&pool, keyring).await
}

async fn assemble(pool: Pool, keyring: &Keyring) -> Result<AuditApi> {
    store::migrate(&pool).await?;
    let signer = signing_key::load(&pool, keyring).await?;
    let reader = Arc::new(Reader::new(&pool));
    let writer = Arc::new(Writer::new(pool));
    let verifier = Arc::new(Verifier::new(reader.clone(), writer.clone(), signer));
    Ok(AuditApi { reader, writer, verifier })
}
