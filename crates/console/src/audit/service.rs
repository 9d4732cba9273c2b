//! Calls to the audit service.

use tabwire_platform::grpc::Channel;
use tabwire_proto::audit::{Entry, Filter, ListRequest, audit_client::AuditClient};

use crate::{admin::Admin, failure::Result};

pub fn client(admin: &Admin) -> AuditClient<Channel> {
    AuditClient::new(admin.services.audit.clone())
}

pub async fn newest(admin: &Admin, filter: Filter, before: u64, limit: usize) -> Result<Vec<Entry>> {
    let request = ListRequest {
        tenant: admin.tenant(),
        filter: Some(filter),
        past_seq: before,
        newest_first: true,
        limit: limit as u32,
    };
    Ok(client(admin).list(request).await?.into_inner().entries)
}
