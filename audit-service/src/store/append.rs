//! What changes a chain's end.

use std::collections::{BTreeMap, HashSet};

use sqlx::{AnyConnection, Error, Result, Row as _, error::ErrorKind};
use tabwire_platform::sql::{Statement, Values, number};
use tabwire_proto::audit::{AppendReply, Record};

use super::{DELETED_AT_ONCE, Store};
use crate::chain::Head;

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
const INSERT: Values = Values {
    before: "INSERT INTO audit_records (tenant, seq, kind, id, at_ms, page_id, origin, user_id, client, role, tool,
                                        outcome, confirmed_in, duration_ms, cause, action, actor, detail,
                                        proposal, session_record, image, hash)",
    columns: 22,
    after: "",
};

/// A chain's end, locked until the transaction ends.
#[derive(Default)]
pub struct End {
    head: Head,
    /// Records of an earlier one are refused.
    generation: u64,
}

/// With its position in the request.
type Numbered<'a> = (u32, &'a Record);

impl Store {
    /// Skips the records that are in the log already. A log that takes none costs the others nothing but time.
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
                    if let [_, _, ..] = tenants[..] {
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

    async fn try_append(&self, records: &[Numbered<'_>], suspects: &[Numbered<'_>]) -> Result<Vec<u32>> {
        let mut transaction = self.writer.begin().await?;
        let tenants = records.iter().map(|(_, record)| &*record.tenant).collect();
        let mut ends = lock(&mut transaction, tenants).await?;
        let known = find(&mut transaction, suspects).await?;
        let mut seen: HashSet<_> = known.iter().map(|[tenant, id, kind]| [&**tenant, id, kind]).collect();
        let (mut entries, mut erased) = (Vec::with_capacity(records.len()), Vec::new());
        for &(index, record) in records {
            let end = ends.get_mut(&record.tenant).ok_or(Error::RowNotFound)?;
            if record.generation < end.generation {
                erased.push(index);
            } else if seen.insert([&record.tenant, &record.id, record.kind().as_str_name()]) {
                end.head = end.head.after(record);
                entries.push((record, end.head.clone()));
            }
        }
        for insert in INSERT.over(&transaction, &entries, bind_entry) {
            insert.execute(&mut *transaction).await?;
        }
        move_ends(&mut transaction, ends.into_iter().collect()).await?;
        transaction.commit().await.map(|()| erased)
    }

    /// Each step is committed, so a request that is given up on and repeated goes on from there.
    pub async fn erase(&self, tenant: &str, next_generation: u64) -> Result<()> {
        let oldest = "DELETE FROM audit_records
                      WHERE tenant = $1 AND seq < (SELECT MIN(seq) FROM audit_records WHERE tenant = $1) + $2";
        loop {
            let mut transaction = self.writer.begin().await?;
            if lock(&mut transaction, vec![tenant])
                .await?
                .values()
                .any(|end| end.generation >= next_generation)
            {
                return transaction.commit().await;
            }
            sqlx::query(oldest).bind(tenant).bind(DELETED_AT_ONCE as i64).execute(&mut *transaction).await?;
            let rest = sqlx::query("SELECT 1 FROM audit_records WHERE tenant = $1 LIMIT 1").bind(tenant);
            if rest.fetch_optional(&mut *transaction).await?.is_none() {
                let checkpoints = sqlx::query("DELETE FROM audit_checkpoints WHERE tenant = $1");
                checkpoints.bind(tenant).execute(&mut *transaction).await?;
                let erased = End { generation: next_generation, ..End::default() };
                move_ends(&mut transaction, vec![(tenant.into(), erased)]).await?;
            }
            transaction.commit().await?;
        }
    }
}

/// Whether the cause is in one log's rows or records, and not in the database as a whole.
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

pub async fn lock(connection: &mut AnyConnection, mut tenants: Vec<&str>) -> Result<BTreeMap<String, End>> {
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

fn bind_entry(insert: Statement, (record, head): &(&Record, Head)) -> Statement {
    insert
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
        .bind(&record.action)
        .bind(&record.actor)
        .bind(&record.detail)
        .bind(&record.proposal)
        .bind(&record.session_record)
        .bind(&record.image)
        .bind(&head.hash)
}
