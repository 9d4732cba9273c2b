//! Everything that changes a log: appending, saving a checkpoint, and erasing.

use std::collections::{BTreeMap, HashSet};

use sqlx::{AnyConnection, Error, Result, Row as _, error::ErrorKind};
use tabwire_platform::sql::{Pool, Statement, Values, number};
use tabwire_proto::audit::{AppendReply, Checkpoint, Record};

use crate::{
    chain::Head,
    store::{INSERT_ENTRIES, bind_entry},
};

const LOCK: Values = Values {
    before: "INSERT INTO audit_heads (tenant, seq, hash)",
    columns: 3,
    after: "ON CONFLICT (tenant) DO UPDATE SET seq = audit_heads.seq
            RETURNING tenant, seq, hash, generation",
};
const MOVE: Values = Values {
    before: "INSERT INTO audit_heads (tenant, seq, hash, generation)",
    columns: 4,
    after: "ON CONFLICT (tenant) DO UPDATE SET seq = excluded.seq, hash = excluded.hash,
            generation = excluded.generation, is_erased = 0",
};
const FIND: Values =
    Values { before: "SELECT tenant, id, kind FROM audit_records WHERE id IN (", columns: 1, after: ")" };
/// Appends wait while records are deleted, so only this many go in one transaction.
pub const DELETE_BATCH: u64 = 5_000;

/// A chain's end, locked until the transaction ends.
#[derive(Default)]
struct End {
    head: Head,
    /// Records of an earlier generation are refused.
    generation: u64,
}

/// With its position in the request.
type Numbered<'a> = (u32, &'a Record);

/// Every transaction first locks the heads of the logs that it changes.
pub struct Writer {
    pool: Pool,
}

impl Writer {
    pub fn new(pool: Pool) -> Self {
        Self { pool }
    }

    /// Skips the records that are in the log already. If one tenant's log fails, the batch is bisected by
    /// tenant until that log is alone, so that the others are still written.
    pub async fn append(&self, records: &[Record]) -> Result<AppendReply> {
        let mut reply = AppendReply::default();
        let mut parts: Vec<Vec<Numbered>> = vec![(0..).zip(records).collect()];
        while let Some(part) = parts.pop() {
            match self.append_together(&part).await {
                Ok(erased) => reply.erased.extend(erased),
                Err(error) if is_one_logs_fault(&error) => {
                    let mut tenants: Vec<_> = part.iter().map(|(_, record)| &record.tenant).collect();
                    tenants.sort_unstable();
                    tenants.dedup();
                    if tenants.len() > 1 {
                        let middle = tenants[tenants.len() / 2];
                        let (first, second) = part.iter().partition(|(_, record)| record.tenant < *middle);
                        parts.extend([first, second]);
                    } else {
                        metrics::counter!("tabwire_audit_faults_total").increment(1);
                        tracing::error!(
                            tenant = tenants.first().map(|tenant| tenant.as_str()),
                            "the audit log takes no record, so this tenant's writes are refused: {error}"
                        );
                        reply.broken.extend(part.iter().map(|(index, _)| index));
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(reply)
    }

    /// In one transaction. Returns the positions of the records whose tenant has been deleted.
    async fn append_together(&self, records: &[Numbered<'_>]) -> Result<Vec<u32>> {
        // Repeats are rare, so they are looked for only once one has been met.
        match self.try_append(records, &[]).await {
            Err(Error::Database(error)) if error.is_unique_violation() => {
                self.try_append(records, records).await
            }
            appended => appended,
        }
    }

    async fn try_append(
        &self,
        records: &[Numbered<'_>],
        maybe_repeated: &[Numbered<'_>],
    ) -> Result<Vec<u32>> {
        let mut tx = self.pool.begin().await?;
        let tenants = records.iter().map(|(_, record)| &*record.tenant).collect();
        let mut ends = lock(&mut tx, tenants).await?;
        let known = find(&mut tx, maybe_repeated).await?;
        let mut seen: HashSet<_> = known.iter().map(|[tenant, id, kind]| [&**tenant, id, kind]).collect();
        let mut entries = Vec::with_capacity(records.len());
        let mut erased = Vec::new();
        for &(index, record) in records {
            let end = ends.get_mut(&record.tenant).ok_or(Error::RowNotFound)?;
            if record.generation < end.generation {
                erased.push(index);
            } else if seen.insert([&record.tenant, &record.id, record.kind().as_str_name()]) {
                end.head = end.head.after(record);
                entries.push((record, end.head.clone()));
            }
        }
        for insert in INSERT_ENTRIES.over(&tx, &entries, bind_entry) {
            insert.execute(&mut *tx).await?;
        }
        move_ends(&mut tx, ends.into_iter().collect()).await?;
        tx.commit().await.map(|()| erased)
    }

    /// A floor replaces the records up to it, and their checkpoints. Returns how many records it deleted.
    pub async fn save_checkpoint(&self, checkpoint: &Checkpoint) -> Result<u64> {
        let Checkpoint { tenant, seq, hash, at_ms, is_floor, signature, .. } = checkpoint;
        let up_to = |sql| sqlx::query(sql).bind(tenant).bind(*seq as i64);
        let mut tx = self.pool.begin().await?;
        lock(&mut tx, vec![tenant]).await?;
        // The log may have been erased, or cut further, since it was walked.
        let signed =
            up_to("SELECT 1 FROM audit_records WHERE tenant = $1 AND seq = $2 AND hash = $3").bind(hash);
        if signed.fetch_optional(&mut *tx).await?.is_none() {
            return Ok(0);
        }
        let mut deleted = 0;
        if *is_floor {
            up_to("DELETE FROM audit_checkpoints WHERE tenant = $1 AND seq <= $2").execute(&mut *tx).await?;
            let delete = up_to("DELETE FROM audit_records WHERE tenant = $1 AND seq <= $2");
            deleted = delete.execute(&mut *tx).await?.rows_affected();
        }
        up_to(
            "INSERT INTO audit_checkpoints (tenant, seq, hash, at_ms, is_floor, signature)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(hash)
        .bind(*at_ms as i64)
        .bind(i64::from(*is_floor))
        .bind(signature)
        .execute(&mut *tx)
        .await?;
        tx.commit().await.map(|()| deleted)
    }

    /// Each step is committed, so a request that is given up on and repeated goes on from there.
    pub async fn erase(&self, tenant: &str, next_generation: u64) -> Result<()> {
        let oldest = "DELETE FROM audit_records
                      WHERE tenant = $1 AND seq < (SELECT MIN(seq) FROM audit_records WHERE tenant = $1) + $2";
        loop {
            let mut tx = self.pool.begin().await?;
            let ends = lock(&mut tx, vec![tenant]).await?;
            if ends.values().any(|end| end.generation >= next_generation) {
                return tx.commit().await;
            }
            sqlx::query(oldest).bind(tenant).bind(DELETE_BATCH as i64).execute(&mut *tx).await?;
            let rest = sqlx::query("SELECT 1 FROM audit_records WHERE tenant = $1 LIMIT 1").bind(tenant);
            if rest.fetch_optional(&mut *tx).await?.is_none() {
                let checkpoints = sqlx::query("DELETE FROM audit_checkpoints WHERE tenant = $1");
                checkpoints.bind(tenant).execute(&mut *tx).await?;
                let erased = End { generation: next_generation, ..End::default() };
                move_ends(&mut tx, vec![(tenant.into(), erased)]).await?;
            }
            tx.commit().await?;
        }
    }
}

/// Whether the cause is in one log's rows or records, and not in the database itself.
fn is_one_logs_fault(error: &Error) -> bool {
    /// PostgreSQL's classes for a value that it does not take, and for one that is too large.
    const BAD_VALUE: [&str; 2] = ["22", "54"];
    match error {
        Error::Database(error) => {
            let is_bad_value =
                |code: &str| code.len() == 5 && BAD_VALUE.iter().any(|class| code.starts_with(class));
            error.kind() != ErrorKind::Other || error.code().is_some_and(|code| is_bad_value(&code))
        }
        error => matches!(error, Error::ColumnDecode { .. }),
    }
}

async fn lock(connection: &mut AnyConnection, mut tenants: Vec<&str>) -> Result<BTreeMap<String, End>> {
    // Replicas lock heads in the same order, so they cannot deadlock.
    tenants.sort_unstable();
    tenants.dedup();
    let mut ends = BTreeMap::new();
    for lock in LOCK.over(connection, &tenants, |lock, tenant| lock.bind(*tenant).bind(0_i64).bind("")) {
        for row in lock.fetch_all(&mut *connection).await? {
            let end = End {
                head: Head { seq: number(&row, "seq")?, hash: row.try_get("hash")? },
                generation: number(&row, "generation")?,
            };
            ends.insert(row.try_get("tenant")?, end);
        }
    }
    Ok(ends)
}

async fn move_ends(connection: &mut AnyConnection, ends: Vec<(String, End)>) -> Result<()> {
    let bind = |statement: Statement, (tenant, end): &(String, End)| {
        statement.bind(tenant).bind(end.head.seq as i64).bind(&end.head.hash).bind(end.generation as i64)
    };
    for update in MOVE.over(connection, &ends, bind) {
        update.execute(&mut *connection).await?;
    }
    Ok(())
}

/// The tenant, id and kind of each record in the log that has the id of one of these.
async fn find(connection: &mut AnyConnection, records: &[Numbered<'_>]) -> Result<Vec<[String; 3]>> {
    let mut found = Vec::new();
    for select in FIND.over(connection, records, |select, (_, record)| select.bind(&record.id)) {
        for row in select.fetch_all(&mut *connection).await? {
            found.push([row.try_get("tenant")?, row.try_get("id")?, row.try_get("kind")?]);
        }
    }
    Ok(found)
}
