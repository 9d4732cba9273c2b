//! The audit service: appends records to a hash chain, lists them and verifies them.
//! It never sees arguments or results.

mod chain;
mod store;

use std::sync::Arc;

use tabwire_platform::{
    grpc::unavailable,
    sql::{self, Pool},
};
use tabwire_proto::audit::{
    AppendReply, AppendRequest, ListReply, ListRequest, VerifyReply, VerifyRequest,
    audit_server::{Audit, AuditServer},
};
use tonic::{Request, Response, Result, service::Routes};

use crate::{chain::Walk, store::Store};

pub async fn start(pool: Pool) -> anyhow::Result<Routes> {
    sql::migrate(&pool, "audit", sqlx::migrate!()).await?;
    Ok(Routes::new(AuditServer::new(Store(pool))))
}

#[tonic::async_trait]
impl Audit for Store {
    async fn append(self: Arc<Self>, request: Request<AppendRequest>) -> Result<Response<AppendReply>> {
        let records = request.into_inner().records;
        let count = records.len() as u64;
        self.append_all(records).await.map_err(unavailable)?;
        metrics::counter!("tabwire_audit_records_total").increment(count);
        Ok(Response::new(AppendReply {}))
    }

    async fn list(self: Arc<Self>, request: Request<ListRequest>) -> Result<Response<ListReply>> {
        let ListRequest { tenant, after_seq } = request.into_inner();
        let entries = self.page(&tenant, after_seq).await.map_err(unavailable)?;
        Ok(Response::new(ListReply { entries }))
    }

    async fn verify(self: Arc<Self>, request: Request<VerifyRequest>) -> Result<Response<VerifyReply>> {
        let tenant = request.into_inner().tenant;
        // Appends go on meanwhile, so stop where the log ended at the start.
        let (head, last_seq) = self.end(&tenant).await.map_err(unavailable)?;
        let mut walk = Walk::default();
        let verdict = loop {
            let mut entries = self.page(&tenant, walk.reached.seq).await.map_err(unavailable)?;
            entries.retain(|entry| entry.seq <= last_seq);
            if entries.is_empty() {
                break walk.ends_at(&head);
            }
            if let Err(fault) = entries.iter().try_for_each(|entry| walk.step(entry)) {
                break Err(fault);
            }
        };
        Ok(Response::new(walk.report(verdict)))
    }
}
