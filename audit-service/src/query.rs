//! Everything that reads a log.

use std::collections::{BTreeMap, HashMap};

use futures::TryStreamExt as _;
use sqlx::{AssertSqlSafe, Result};
use tabwire_platform::{
    clock::now_ms,
    sql::{self, Pool},
};
use tabwire_proto::audit::{
    Checkpoint, CountCallsRequest, Entry, FindGuestsRequest, Kind, ListRequest, count_calls_reply::Period,
};
use tokio::sync::Semaphore;

use crate::{
    chain::Head,
    store::{read_checkpoint, read_entry},
};

const MAX_CONCURRENT_SCANS: u32 = 2;
const PAGE_SIZE: u32 = 1_000;
const MAX_PEOPLE: usize = 200;
const MAX_PERIODS: u32 = 400;
const DAY_MS: u64 = 24 * 60 * 60 * 1_000;

/// Few scans run at once. The other connections are left to appends, which every tenant's writes wait for.
pub struct Reader {
    pool: Pool,
    scans: Semaphore,
}

impl Reader {
    pub fn new(pool: &Pool) -> Self {
        // SQLite's pool is the one connection that writes.
        let pool =
            if sql::is_sqlite(pool) { sql::readers(pool, MAX_CONCURRENT_SCANS + 1) } else { pool.clone() };
        Self { pool, scans: Semaphore::new(MAX_CONCURRENT_SCANS as usize) }
    }

    /// The head, and the highest number in the log. They differ only if someone has tampered.
    pub async fn end(&self, tenant: &str) -> Result<(Head, u64)> {
        let (seq, hash, last): (i64, String, i64) = sqlx::query_as(
            "SELECT COALESCE((SELECT seq FROM audit_heads WHERE tenant = $1), 0),
                    COALESCE((SELECT hash FROM audit_heads WHERE tenant = $1), ''),
                    COALESCE((SELECT MAX(seq) FROM audit_records WHERE tenant = $1), 0)",
        )
        .bind(tenant)
        .fetch_one(&self.pool)
        .await?;
        Ok((Head { seq: seq as u64, hash }, last as u64))
    }

    pub async fn page(&self, request: &ListRequest) -> Result<Vec<Entry>> {
        let _permit = self.scans.acquire().await;
        let or_no_end = |number| if number == 0 { i64::MAX } else { signed(number) };
        let (range_and_order, past) = if request.newest_first {
            ("seq < $2 ORDER BY seq DESC", or_no_end(request.past_seq))
        } else {
            ("seq > $2 ORDER BY seq", signed(request.past_seq))
        };
        let filter = request.filter.clone().unwrap_or_default();
        let others = filter.other_user_ids.iter().take(MAX_PEOPLE);
        let users: Vec<_> =
            others.chain([&filter.user_id]).map(|id| text(id)).filter(|id| !id.is_empty()).collect();
        let of_users = match placeholders(8, users.len()) {
            Some(ids) => format!("AND (user_id IN ({ids}) OR actor IN ({ids}))"),
            None => String::new(),
        };
        let select = sqlx::query(AssertSqlSafe(format!(
            "SELECT * FROM audit_records WHERE tenant = $1 {of_users} AND ($3 = '' OR page_id = $3)
             AND ($4 = '' OR tool = $4) AND at_ms >= $5 AND at_ms < $6 AND {range_and_order} LIMIT $7"
        )))
        .bind(&request.tenant)
        .bind(past)
        .bind(text(&filter.page_id).to_lowercase())
        .bind(text(&filter.tool))
        .bind(signed(filter.since_ms))
        .bind(or_no_end(filter.until_ms))
        .bind(i64::from(if request.limit == 0 { PAGE_SIZE } else { request.limit.min(PAGE_SIZE) }));
        let select = users.into_iter().fold(select, |select, id| select.bind(id));
        select.try_map(read_entry).fetch_all(&self.pool).await
    }

    /// Their names, by id.
    pub async fn guests(&self, request: &FindGuestsRequest) -> Result<HashMap<String, String>> {
        let _permit = self.scans.acquire().await;
        let mut names = self.guests_by_name(&request.tenant, &request.search).await?;
        let ids = &request.ids[..request.ids.len().min(MAX_PEOPLE)];
        if let Some(list) = placeholders(2, ids.len()) {
            let select = sqlx::query_as::<_, (String, String)>(AssertSqlSafe(format!(
                "SELECT user_id, detail FROM audit_records
                 WHERE tenant = $1 AND action = 'guest_admitted' AND user_id IN ({list})"
            )));
            let select = ids.iter().fold(select.bind(&request.tenant), |select, id| select.bind(text(id)));
            names.extend(select.fetch_all(&self.pool).await?);
        }
        Ok(names)
    }

    /// Names are compared here, because SQLite knows the letter case only of ASCII.
    async fn guests_by_name(&self, tenant: &str, search: &str) -> Result<HashMap<String, String>> {
        let search = search.trim().to_lowercase();
        if search.is_empty() {
            return Ok(HashMap::new());
        }
        let select = sqlx::query_as::<_, (i64, String, String)>(
            "SELECT seq, user_id, detail FROM audit_records WHERE tenant = $1 AND action = 'guest_admitted'",
        );
        let mut guests = select.bind(tenant).fetch(&self.pool);
        let mut latest = BTreeMap::new();
        while let Some((seq, id, name)) = guests.try_next().await? {
            if name.to_lowercase().contains(&search) {
                latest.insert(seq, (id, name));
            }
            if latest.len() > MAX_PEOPLE {
                latest.pop_first();
            }
        }
        Ok(latest.into_values().collect())
    }

    pub async fn count_calls(&self, request: &CountCallsRequest) -> Result<Vec<Period>> {
        let _permit = self.scans.acquire().await;
        let count = request.periods.min(MAX_PERIODS);
        let period_ms = request.period_ms.max(1);
        let rows: Vec<(i64, i64, i64)> = sqlx::query_as(
            "SELECT (at_ms - $2) / $3, COUNT(*), COUNT(*) FILTER (WHERE outcome IN ('ok', 'tool_error', 'proposed'))
             FROM audit_records WHERE tenant = $1 AND at_ms >= $2 AND at_ms < $4 AND kind = $5 GROUP BY 1",
        )
        .bind(&request.tenant)
        .bind(signed(request.since_ms))
        .bind(signed(period_ms))
        .bind(signed(period_ms.saturating_mul(count.into()).saturating_add(request.since_ms)))
        .bind(Kind::Outcome.as_str_name())
        .fetch_all(&self.pool)
        .await?;
        let mut periods = vec![Period::default(); count as usize];
        for (index, all, answered) in rows {
            periods[index as usize] = Period { answered: answered as u64, refused: (all - answered) as u64 };
        }
        Ok(periods)
    }

    /// The number up to which the records are older than `since_ms`, or 0.
    ///
    /// A wrong timestamp neither blocks nor hastens retention. A record dated in the future is ignored, and one
    /// dated before its predecessor is deleted only together with a later record.
    pub async fn last_before(&self, tenant: &str, since_ms: u64) -> Result<u64> {
        let _permit = self.scans.acquire().await;
        let future_ms = now_ms().max(sql::now_ms(&self.pool).await?).max(since_ms).saturating_add(DAY_MS);
        let select = sqlx::query_scalar(
            "SELECT seq FROM audit_records WHERE tenant = $1 AND at_ms < $2 AND seq < COALESCE(
                 (SELECT seq FROM audit_records WHERE tenant = $1 AND at_ms >= $2 AND at_ms < $3 ORDER BY seq LIMIT 1), $4
             ) ORDER BY at_ms DESC, seq DESC LIMIT 1",
        );
        let select = select.bind(tenant).bind(signed(since_ms)).bind(signed(future_ms)).bind(i64::MAX);
        let seq: Option<i64> = select.fetch_optional(&self.pool).await?;
        Ok(seq.unwrap_or(0) as u64)
    }

    /// Oldest first.
    pub async fn checkpoints(&self, tenant: &str) -> Result<Vec<Checkpoint>> {
        let select = sqlx::query("SELECT * FROM audit_checkpoints WHERE tenant = $1 ORDER BY seq");
        select.bind(tenant).try_map(read_checkpoint).fetch_all(&self.pool).await
    }

    pub async fn last_checkpoint(&self, tenant: &str) -> Result<Option<Checkpoint>> {
        let select =
            sqlx::query("SELECT * FROM audit_checkpoints WHERE tenant = $1 ORDER BY seq DESC LIMIT 1");
        select.bind(tenant).try_map(read_checkpoint).fetch_optional(&self.pool).await
    }

    /// The tenants whose logs have grown since their last checkpoint.
    pub async fn unsigned_tenants(&self) -> Result<Vec<String>> {
        sqlx::query_scalar(
            "SELECT tenant FROM audit_heads AS head
             WHERE seq > COALESCE((SELECT MAX(seq) FROM audit_checkpoints WHERE tenant = head.tenant), 0)",
        )
        .fetch_all(&self.pool)
        .await
    }
}

/// No record has a NUL, and PostgreSQL refuses one.
fn text(given: &str) -> String {
    given.trim().replace('\0', "\u{fffd}")
}

/// Such as `$2, $3, $4`. SQL has no empty list.
fn placeholders(first: usize, count: usize) -> Option<String> {
    let each: Vec<_> = (first..first + count).map(|number| format!("${number}")).collect();
    if each.is_empty() { None } else { Some(each.join(", ")) }
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
