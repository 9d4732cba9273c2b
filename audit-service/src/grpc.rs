//! The `Audit` service.

use std::sync::Arc;

use tabwire_platform::grpc::unavailable;
use tabwire_proto::audit::{
    AppendReply, AppendRequest, Checkpoint, CountCallsReply, CountCallsRequest, EraseReply, EraseRequest,
    ExportReply, FindGuestsReply, FindGuestsRequest, ListReply, ListRequest, RetainReply, RetainRequest,
    SignRequest, VerifyReply, VerifyRequest, audit_server::Audit, verify_reply::Fault,
};
use tonic::{Request, Response, Result, Status};

use crate::{
    export,
    query::Reader,
    verifier::{Verifier, report_fault},
    writer::Writer,
};

pub struct AuditApi {
    pub reader: Arc<Reader>,
    pub writer: Arc<Writer>,
    pub verifier: Arc<Verifier>,
}

fn broken(tenant: &str, fault: Fault) -> Status {
    Status::failed_precondition(report_fault(tenant, fault))
}

#[tonic::async_trait]
impl Audit for AuditApi {
    async fn append(self: Arc<Self>, request: Request<AppendRequest>) -> Result<Response<AppendReply>> {
        let records = request.into_inner().records;
        let reply = self.writer.append(&records).await.map_err(unavailable)?;
        let count = records.len() - reply.erased.len() - reply.broken.len();
        metrics::counter!("tabwire_audit_records_total").increment(count as u64);
        Ok(Response::new(reply))
    }

    async fn list(self: Arc<Self>, request: Request<ListRequest>) -> Result<Response<ListReply>> {
        let entries = self.reader.page(request.get_ref()).await.map_err(unavailable)?;
        Ok(Response::new(ListReply { entries }))
    }

    async fn export(self: Arc<Self>, request: Request<ListRequest>) -> Result<Response<ExportReply>> {
        let entries = self.list(request).await?.into_inner().entries;
        let last_seq = entries.last().map_or(0, |entry| entry.seq);
        Ok(Response::new(ExportReply { lines: entries.into_iter().map(export::line).collect(), last_seq }))
    }

    async fn find_guests(
        self: Arc<Self>,
        request: Request<FindGuestsRequest>,
    ) -> Result<Response<FindGuestsReply>> {
        let names = self.reader.guests(request.get_ref()).await.map_err(unavailable)?;
        Ok(Response::new(FindGuestsReply { names }))
    }

    async fn count_calls(
        self: Arc<Self>,
        request: Request<CountCallsRequest>,
    ) -> Result<Response<CountCallsReply>> {
        let periods = self.reader.count_calls(request.get_ref()).await.map_err(unavailable)?;
        Ok(Response::new(CountCallsReply { periods }))
    }

    async fn verify(self: Arc<Self>, request: Request<VerifyRequest>) -> Result<Response<VerifyReply>> {
        let VerifyRequest { tenant, saved } = request.into_inner();
        self.verifier.verify(&tenant, saved).await.map(Response::new).map_err(unavailable)
    }

    async fn sign(self: Arc<Self>, request: Request<SignRequest>) -> Result<Response<Checkpoint>> {
        let tenant = request.into_inner().tenant;
        let signed = self.verifier.checkpoint(&tenant).await.map_err(unavailable)?;
        signed.map(Response::new).map_err(|fault| broken(&tenant, fault))
    }

    async fn retain(self: Arc<Self>, request: Request<RetainRequest>) -> Result<Response<RetainReply>> {
        let RetainRequest { tenant, since_ms } = request.into_inner();
        let trimmed = self.verifier.trim(&tenant, since_ms).await.map_err(unavailable)?;
        Ok(Response::new(RetainReply { deleted: trimmed.map_err(|fault| broken(&tenant, fault))? }))
    }

    async fn erase(self: Arc<Self>, request: Request<EraseRequest>) -> Result<Response<EraseReply>> {
        let EraseRequest { tenant, next_generation } = request.into_inner();
        if next_generation == 0 {
            return Err(Status::invalid_argument("name the tenant's next generation"));
        }
        self.writer.erase(&tenant, next_generation).await.map_err(unavailable)?;
        Ok(Response::new(EraseReply {}))
    }
}
