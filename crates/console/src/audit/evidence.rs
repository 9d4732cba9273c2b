//! Exporting the log, signing it and verifying it.

use axum::{body::Body, extract::Query, response::Response};
use futures::stream;
use maud::{Markup, html};
use tabwire_platform::{clock::now_ms, grpc::lengthy};
use tabwire_proto::{
    DEFAULT_TENANT,
    audit::{
        ExportReply, ListRequest, SignRequest, VerifyRequest,
        verify_reply::{Fault, fault::Kind},
    },
};
use tonic::Status;

use super::{
    criteria::Criteria,
    service::{client, newest},
    subjects::Subjects,
};
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    notice::Notice,
    view::{attachment, utc},
};

pub fn forms(admin: &Admin) -> Markup {
    html! {
        p.muted {
            "A checkpoint is the relay's signature over the log so far. Keep it somewhere else, and this "
            "command will show if the log is ever rewritten or cut short."
        }
        p {
            code {
                "tabwire audit verify "
                @if admin.context.name() != DEFAULT_TENANT { "--tenant " (admin.context.name()) " " }
                "--checkpoint FILE"
            }
        }
        form.actions method="post" action=(admin.context.path("/console/audit/checkpoint")) {
            (admin.form_fields())
            button { "Download a checkpoint" }
            button formaction=(admin.context.path("/console/audit/verify")) { "Verify the log" }
        }
    }
}

/// Oldest first, with one batch in memory at a time. A failure part-way breaks the download off, so
/// that the browser does not report a partial file as complete.
pub async fn export(admin: Admin, Query(criteria): Query<Criteria>) -> Result {
    let filter = criteria.filter(Subjects::find(&admin, &criteria.user).await?.ids())?;
    // Without an end that is fixed now, the export of a busy log would never catch up.
    let end = newest(&admin, filter.clone(), 0, 1).await?.first().map_or(0, |entry| entry.seq);
    let request = ListRequest { tenant: admin.tenant(), filter: Some(filter), ..ListRequest::default() };
    let batches = stream::try_unfold((client(&admin), request), move |(mut audit, request)| async move {
        if request.past_seq >= end {
            return Ok::<_, Status>(None);
        }
        let ExportReply { lines, last_seq } = audit.export(request.clone()).await?.into_inner();
        Ok((!lines.is_empty()).then_some((lines, (audit, ListRequest { past_seq: last_seq, ..request }))))
    });
    let name = format!("audit-{}.jsonl", utc(now_ms(), "%Y%m%dT%H%M%SZ"));
    Ok(download(&admin, &name, "application/jsonl", Body::from_stream(batches)))
}

pub async fn checkpoint(admin: Admin) -> Result {
    let checkpoint = client(&admin).sign(lengthy(SignRequest { tenant: admin.tenant() })).await?.into_inner();
    let json =
        serde_json::to_string_pretty(&checkpoint).map_err(|error| Status::internal(error.to_string()))?;
    let name = format!("checkpoint-{}.json", checkpoint.seq);
    Ok(download(&admin, &name, "application/json", (json + "\n").into()))
}

pub async fn verify(admin: Admin) -> Result {
    let log = client(&admin)
        .verify(lengthy(VerifyRequest { tenant: admin.tenant(), saved: None }))
        .await?
        .into_inner();
    match log.fault {
        None => {
            Ok(admin
                .done(Notice::LogIntact { records: log.intact.saturating_sub(log.floor), gaps: log.gaps }))
        }
        Some(fault) => Err(Failure::conflict(&describe(fault))),
    }
}

fn describe(fault: Fault) -> String {
    let what = match fault.kind() {
        Kind::Changed | Kind::Unspecified => "was changed",
        Kind::Missing => "is missing",
        Kind::Rewritten => "is not the one that a checkpoint signed",
        Kind::Forged => "has a checkpoint that this relay did not sign",
    };
    format!("The log is broken: record {} {what}. Tell whoever runs the relay.", fault.seq)
}

fn download(admin: &Admin, name: &str, content_type: &str, body: Body) -> Response {
    attachment(&format!("tabwire-{}-{name}", admin.context.name()), content_type, body)
}
