//! The log's tables.

use sqlx::{AnyConnection, Result, Row as _, any::AnyRow};
use tabwire_platform::sql::{Pool, number};
use tabwire_proto::audit::{Entry, Kind, Record};

use crate::chain::Head;

const PAGE_SIZE: i64 = 1_000;

pub struct Store(pub Pool);

impl Store {
    /// Commits all of `records` or none.
    pub async fn append_all(&self, mut records: Vec<Record>) -> Result<()> {
        // Replicas lock heads in the same order, so they cannot deadlock.
        records.sort_by(|a, b| a.tenant.cmp(&b.tenant));
        let mut transaction = self.0.begin().await?;
        for chain in records.chunk_by(|a, b| a.tenant == b.tenant) {
            let tenant = &chain[0].tenant;
            let mut head = lock_head(&mut transaction, tenant).await?;
            for record in chain {
                let next = head.after(record);
                if insert(&mut transaction, record, &next).await? {
                    head = next;
                }
            }
            sqlx::query("UPDATE audit_heads SET seq = $1, hash = $2 WHERE tenant = $3")
                .bind(head.seq as i64)
                .bind(head.hash)
                .bind(tenant)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await
    }

    /// The head, and the highest number in the log. They differ only if someone has tampered.
    pub async fn end(&self, tenant: &str) -> Result<(Head, u64)> {
        let (seq, hash, last): (i64, String, i64) = sqlx::query_as(
            "SELECT COALESCE((SELECT seq FROM audit_heads WHERE tenant = $1), 0),
                    COALESCE((SELECT hash FROM audit_heads WHERE tenant = $1), ''),
                    COALESCE((SELECT MAX(seq) FROM audit_records WHERE tenant = $1), 0)",
        )
        .bind(tenant)
        .fetch_one(&self.0)
        .await?;
        Ok((Head { seq: seq as u64, hash }, last as u64))
    }

    pub async fn page(&self, tenant: &str, after_seq: u64) -> Result<Vec<Entry>> {
        sqlx::query("SELECT * FROM audit_records WHERE tenant = $1 AND seq > $2 ORDER BY seq LIMIT $3")
            .bind(tenant)
            .bind(i64::try_from(after_seq).unwrap_or(i64::MAX))
            .bind(PAGE_SIZE)
            .try_map(entry)
            .fetch_all(&self.0)
            .await
    }
}

async fn lock_head(connection: &mut AnyConnection, tenant: &str) -> Result<Head> {
    let (seq, hash): (i64, String) = sqlx::query_as(
        "INSERT INTO audit_heads (tenant, seq, hash) VALUES ($1, 0, '')
         ON CONFLICT (tenant) DO UPDATE SET seq = audit_heads.seq RETURNING seq, hash",
    )
    .bind(tenant)
    .fetch_one(connection)
    .await?;
    Ok(Head { seq: seq as u64, hash })
}

/// False if the record is in the log already.
async fn insert(connection: &mut AnyConnection, record: &Record, head: &Head) -> Result<bool> {
    let inserted = sqlx::query(
        "INSERT INTO audit_records (tenant, seq, kind, id, at_ms, page_id, origin, user_id, client, role, tool,
                                    outcome, confirmed_in, duration_ms, cause, hash)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
         ON CONFLICT (tenant, id, kind) DO NOTHING",
    )
    .bind(&record.tenant)
    .bind(head.seq as i64)
    .bind(record.kind().as_str_name())
    .bind(&record.id)
    .bind(record.at_ms as i64)
    .bind(&record.page_id)
    .bind(&record.origin)
    .bind(&record.user_id)
    .bind(&record.client)
    .bind(&record.role)
    .bind(&record.tool)
    .bind(&record.outcome)
    .bind(&record.confirmed_in)
    .bind(record.duration_ms as i64)
    .bind(&record.cause)
    .bind(&head.hash)
    .execute(connection)
    .await?;
    Ok(inserted.rows_affected() == 1)
}

fn entry(row: AnyRow) -> Result<Entry> {
    let record = Record {
        tenant: row.try_get("tenant")?,
        kind: Kind::from_str_name(&row.try_get::<String, _>("kind")?).unwrap_or_default().into(),
        id: row.try_get("id")?,
        at_ms: number(&row, "at_ms")?,
        page_id: row.try_get("page_id")?,
        origin: row.try_get("origin")?,
        user_id: row.try_get("user_id")?,
        client: row.try_get("client")?,
        role: row.try_get("role")?,
        tool: row.try_get("tool")?,
        outcome: row.try_get("outcome")?,
        confirmed_in: row.try_get("confirmed_in")?,
        duration_ms: number(&row, "duration_ms")?,
        cause: row.try_get("cause")?,
    };
    Ok(Entry { seq: number(&row, "seq")?, record: Some(record), hash: row.try_get("hash")? })
}
