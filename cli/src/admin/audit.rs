//! `tabwire audit`.

use std::io::{self, BufWriter, Write as _};

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use serde_json::{Value, json};
use tabwire_platform::{
    grpc::{Link, in_process},
    settings::Settings,
};
use tabwire_proto::{
    DEFAULT_TENANT,
    audit::{
        Entry, Kind, ListRequest, VerifyReply, VerifyRequest, audit_client::AuditClient, verify_reply::fault,
    },
};

use super::{database, reply, time};

#[derive(Subcommand)]
pub enum Command {
    /// Print the log, oldest first
    List {
        /// One JSON record a line
        #[arg(long)]
        json: bool,
    },
    /// Check the hash chain
    Verify,
}

impl Command {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        // A mistyped folder must not pass as an empty log that is intact.
        let exists = settings.database_url.is_some() || settings.home.is_dir();
        ensure!(exists, "there is no data folder at {}; name it with --home", settings.home.display());
        let mut log =
            AuditClient::new(in_process(tabwire_audit_service::start(database(settings).await?).await?));
        match self {
            Self::List { json } => list(&mut log, json).await,
            Self::Verify => report(reply(log.verify(VerifyRequest { tenant: DEFAULT_TENANT.into() }).await)?),
        }
    }
}

async fn list(log: &mut AuditClient<Link>, as_json: bool) -> Result<()> {
    let (mut out, mut after_seq) = (BufWriter::new(io::stdout()), 0);
    loop {
        let entries =
            reply(log.list(ListRequest { tenant: DEFAULT_TENANT.into(), after_seq }).await)?.entries;
        let Some(last) = entries.last() else { return Ok(out.flush()?) };
        after_seq = last.seq;
        for entry in entries {
            writeln!(out, "{}", if as_json { to_json(entry).to_string() } else { to_line(entry) })?;
        }
    }
}

fn kind_name(kind: Kind) -> String {
    kind.as_str_name().trim_start_matches("KIND_").to_lowercase()
}

fn to_json(Entry { seq, record, hash }: Entry) -> Value {
    let record = record.unwrap_or_default();
    let mut fields = json!({
        "seq": seq,
        "at": time(record.at_ms),
        "tenant": record.tenant,
        "kind": kind_name(record.kind()),
        "id": record.id,
        "page": record.page_id,
        "origin": record.origin,
        "user": record.user_id,
        "client": record.client,
        "role": record.role,
        "tool": record.tool,
        "outcome": record.outcome,
        "cause": record.cause,
        "confirmedIn": record.confirmed_in,
        "durationMs": (record.kind() == Kind::Outcome).then_some(record.duration_ms),
        "hash": hash,
    });
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && value != "");
    }
    fields
}

fn to_line(Entry { seq, record, .. }: Entry) -> String {
    let record = record.unwrap_or_default();
    let what = match record.kind() {
        Kind::Gap => format!("records may be missing before this one ({})", record.cause),
        Kind::Outcome => {
            format!(
                "{} {} {} {} {} ms",
                record.page_id, record.user_id, record.tool, record.outcome, record.duration_ms
            )
        }
        _ => format!("{} {} {}", record.page_id, record.user_id, record.tool),
    };
    format!("{seq:>6}  {}  {:7}  {what}", time(record.at_ms), kind_name(record.kind()))
}

fn report(VerifyReply { intact, hash, gaps, fault }: VerifyReply) -> Result<()> {
    if let Some(fault) = fault {
        let what =
            if fault.kind() == fault::Kind::Missing { "is missing" } else { "does not match its hash" };
        bail!("the audit log is broken: record {} {what}. Intact records before it: {intact}", fault.seq);
    }
    let mut out = io::stdout();
    writeln!(out, "The audit log is intact. Records: {intact}. Marked gaps: {gaps}.")?;
    if intact > 0 {
        writeln!(out, "Last hash: {hash}")?;
    }
    Ok(())
}
