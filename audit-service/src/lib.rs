//! The audit service: one hash chain for each tenant, to append to, search, verify and trim.
//! It never sees arguments or results.

mod chain;
mod export;
mod migrations;
mod proof;
mod signer;
mod store;

use std::{sync::Arc, time::Duration};

use tabwire_platform::{grpc::unavailable, keyring::Keyring, sql::Pool};
use tabwire_proto::audit::{
    AppendReply, AppendRequest, Checkpoint, CountCallsReply, CountCallsRequest, EraseReply, EraseRequest,
    ExportReply, ListReply, ListRequest, RetainReply, RetainRequest, SignRequest, VerifyReply, VerifyRequest,
    audit_server::{Audit, AuditServer},
    verify_reply::Fault,
};
use tokio::{sync::Semaphore, time::sleep};
use tonic::{Request, Response, Result, Status, service::Routes};

pub use crate::store::sealed_secrets;
use crate::{
    signer::Signer,
    store::{READS_AT_ONCE, Store},
};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(300);

struct Log {
    store: Store,
    signer: Signer,
    readers: Semaphore,
}

/// For a relay. It moves the signing key to the first secret key, and signs the logs from time to time.
pub async fn start(pool: Pool, keyring: &Keyring) -> anyhow::Result<Routes> {
    // An alert sees a counter rise only if it has seen it at 0.
    metrics::counter!("tabwire_audit_faults_total").increment(0);
    let log = Log::open(pool, keyring).await?;
    log.store.reseal_key(keyring).await?;
    tokio::spawn(log.clone().sign_regularly());
    Ok(Routes::new(AuditServer::from_arc(log)))
}

/// For a command, which leaves the key as a running relay can read it.
pub async fn open(pool: Pool, keyring: &Keyring) -> anyhow::Result<Routes> {
    Ok(Routes::new(AuditServer::from_arc(Log::open(pool, keyring).await?)))
}

/// For a database whose secret key is lost.
pub async fn reset(pool: Pool, keyring: &Keyring) -> anyhow::Result<()> {
    Store::open(pool).await?.reset_key(keyring).await
}

impl Log {
    async fn open(pool: Pool, keyring: &Keyring) -> anyhow::Result<Arc<Self>> {
        let store = Store::open(pool).await?;
        let signer = store.signer(keyring).await?;
        Ok(Arc::new(Self { store, signer, readers: Semaphore::new(READS_AT_ONCE as usize) }))
    }

    async fn read<T>(&self, query: impl Future<Output = T>) -> T {
        let _turn = self.readers.acquire().await;
        query.await
    }

    async fn sign_regularly(self: Arc<Self>) {
        loop {
            sleep(CHECKPOINT_INTERVAL.mul_f64(0.5 + rand::random::<f64>())).await;
            for tenant in self.store.unsigned_tenants().await.unwrap_or_default() {
                if let Ok(Err(fault)) = self.checkpoint(&tenant).await {
                    broken(&tenant, fault);
                }
            }
        }
    }
}

fn broken(tenant: &str, fault: Fault) -> Status {
    metrics::counter!("tabwire_audit_faults_total").increment(1);
    let message = format!("the audit log is broken at record {}; `tabwire audit verify` says how", fault.seq);
    tracing::error!(tenant, "{message}");
    Status::failed_precondition(message)
}

#[tonic::async_trait]
impl Audit for Log {
    async fn append(self: Arc<Self>, request: Request<AppendRequest>) -> Result<Response<AppendReply>> {
        let records = request.into_inner().records;
        let reply = self.store.append(&records).await.map_err(unavailable)?;
        let count = records.len() - reply.erased.len() - reply.broken.len();
        metrics::counter!("tabwire_audit_records_total").increment(count as u64);
        Ok(Response::new(reply))
    }

    async fn list(self: Arc<Self>, request: Request<ListRequest>) -> Result<Response<ListReply>> {
        let entries = self.read(self.store.page(request.get_ref())).await.map_err(unavailable)?;
        Ok(Response::new(ListReply { entries }))
    }

    async fn export(self: Arc<Self>, request: Request<ListRequest>) -> Result<Response<ExportReply>> {
        let entries = self.list(request).await?.into_inner().entries;
        let last_seq = entries.last().map_or(0, |entry| entry.seq);
        Ok(Response::new(ExportReply { lines: entries.into_iter().map(export::line).collect(), last_seq }))
    }

    async fn count_calls(
        self: Arc<Self>,
        request: Request<CountCallsRequest>,
    ) -> Result<Response<CountCallsReply>> {
        let periods = self.read(self.store.count_calls(request.get_ref())).await.map_err(unavailable)?;
        Ok(Response::new(CountCallsReply { periods }))
    }

    async fn verify(self: Arc<Self>, request: Request<VerifyRequest>) -> Result<Response<VerifyReply>> {
        let VerifyRequest { tenant, saved } = request.into_inner();
        self.check(&tenant, saved).await.map(Response::new).map_err(unavailable)
    }

    async fn sign(self: Arc<Self>, request: Request<SignRequest>) -> Result<Response<Checkpoint>> {
        let tenant = request.into_inner().tenant;
        let signed = self.checkpoint(&tenant).await.map_err(unavailable)?;
        signed.map(Response::new).map_err(|fault| broken(&tenant, fault))
    }

    async fn retain(self: Arc<Self>, request: Request<RetainRequest>) -> Result<Response<RetainReply>> {
        let RetainRequest { tenant, since_ms } = request.into_inner();
        let trimmed = self.trim(&tenant, since_ms).await.map_err(unavailable)?;
        Ok(Response::new(RetainReply { deleted: trimmed.map_err(|fault| broken(&tenant, fault))? }))
    }

    async fn erase(self: Arc<Self>, request: Request<EraseRequest>) -> Result<Response<EraseReply>> {
        let EraseRequest { tenant, next_generation, .. } = request.into_inner();
        if next_generation == 0 {
            return Err(Status::invalid_argument("name the tenant's next generation"));
        }
        self.store.erase(&tenant, next_generation).await.map_err(unavailable)?;
        Ok(Response::new(EraseReply {}))
    }
}
