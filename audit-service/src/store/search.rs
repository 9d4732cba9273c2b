//! Reading the log.

use sqlx::{
    Any, Result, Row as _,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tabwire_platform::{
    clock::now_ms,
    sql::{self, number},
};
use tabwire_proto::audit::{CountCallsRequest, Entry, Kind, ListRequest, Record, count_calls_reply::Period};

use super::Store;
use crate::chain::Head;

const PAGE_SIZE: u32 = 1_000;
const MAX_PERIODS: u32 = 400;
const DAY_MS: u64 = 24 * 60 * 60 * 1_000;

macro_rules! select_entries {
    ($range_and_order:literal) => {
        concat!(
            "SELECT * FROM audit_records WHERE tenant = $1 AND ($3 = '' OR user_id = $3 OR actor = $3)
             AND ($4 = '' OR page_id = $4) AND ($5 = '' OR tool = $5) AND at_ms >= $6 AND at_ms < $7 AND ",
            $range_and_order,
            " LIMIT $8"
        )
    };
}

impl Store {
    /// The head, and the highest number in the log. They differ only if someone has tampered.
    pub async fn end(&self, tenant: &str) -> Result<(Head, u64)> {
        let (seq, hash, last): (i64, String, i64) = sqlx::query_as(
            "SELECT COALESCE((SELECT seq FROM audit_heads WHERE tenant = $1), 0),
                    COALESCE((SELECT hash FROM audit_heads WHERE tenant = $1), ''),
                    COALESCE((SELECT MAX(seq) FROM audit_records WHERE tenant = $1), 0)",
        )
        .bind(tenant)
        .fetch_one(&self.reader)
        .await?;
        Ok((Head { seq: seq as u64, hash }, last as u64))
    }

    pub async fn page(&self, request: &ListRequest) -> Result<Vec<Entry>> {
        let or_no_end = |number| if number == 0 { i64::MAX } else { signed(number) };
        let (select, past): (Query<Any, AnyArguments>, _) = if request.newest_first {
            (sqlx::query(select_entries!("seq < $2 ORDER BY seq DESC")), or_no_end(request.past_seq))
        } else {
            (sqlx::query(select_entries!("seq > $2 ORDER BY seq")), signed(request.past_seq))
        };
        let filter = request.filter.clone().unwrap_or_default();
        // No record has a NUL, and PostgreSQL refuses one.
        let text = |text: &str| text.trim().replace('\0', "\u{fffd}");
        select
            .bind(&request.tenant)
            .bind(past)
            .bind(text(&filter.user_id))
            .bind(text(&filter.page_id).to_lowercase())
            .bind(text(&filter.tool))
            .bind(signed(filter.since_ms))
            .bind(or_no_end(filter.until_ms))
            .bind(i64::from(if request.limit == 0 { PAGE_SIZE } else { request.limit.min(PAGE_SIZE) }))
            .try_map(entry)
            .fetch_all(&self.reader)
            .await
    }

    pub async fn count_calls(&self, request: &CountCallsRequest) -> Result<Vec<Period>> {
        let (count, period_ms) = (request.periods.min(MAX_PERIODS), request.period_ms.max(1));
        let rows: Vec<(i64, i64, i64)> = sqlx::query_as(
            "SELECT (at_ms - $2) / $3, COUNT(*), COUNT(*) FILTER (WHERE outcome IN ('ok', 'tool_error', 'proposed'))
             FROM audit_records WHERE tenant = $1 AND at_ms >= $2 AND at_ms < $4 AND kind = $5 GROUP BY 1",
        )
        .bind(&request.tenant)
        .bind(signed(request.since_ms))
        .bind(signed(period_ms))
        .bind(signed(period_ms.saturating_mul(count.into()).saturating_add(request.since_ms)))
        .bind(Kind::Outcome.as_str_name())
        .fetch_all(&self.reader)
        .await?;
        let mut periods = vec![Period::default(); count as usize];
        for (index, all, answered) in rows {
            periods[index as usize] = Period { answered: answered as u64, refused: (all - answered) as u64 };
        }
        Ok(periods)
    }

    /// The number up to which the records are older than `since_ms`, or 0.
    ///
    /// A wrong date neither keeps nor ends any: one in the future is passed over, and one that is earlier than a
    /// record before it goes only with a later one.
    pub async fn last_before(&self, tenant: &str, since_ms: u64) -> Result<u64> {
        let future_ms = now_ms().max(sql::now_ms(&self.reader).await?).max(since_ms).saturating_add(DAY_MS);
        let select = sqlx::query_scalar(
            "SELECT seq FROM audit_records WHERE tenant = $1 AND at_ms < $2 AND seq < COALESCE(
                 (SELECT seq FROM audit_records WHERE tenant = $1 AND at_ms >= $2 AND at_ms < $3 ORDER BY seq LIMIT 1), $4
             ) ORDER BY at_ms DESC, seq DESC LIMIT 1",
        );
        let select = select.bind(tenant).bind(signed(since_ms)).bind(signed(future_ms)).bind(i64::MAX);
        let seq: Option<i64> = select.fetch_optional(&self.reader).await?;
        Ok(seq.unwrap_or(0) as u64)
    }
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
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
        action: row.try_get("action")?,
        actor: row.try_get("actor")?,
        detail: row.try_get("detail")?,
        proposal: row.try_get("proposal")?,
        session_record: row.try_get("session_record")?,
        image: row.try_get("image")?,
        generation: 0,
    };
    Ok(Entry { seq: number(&row, "seq")?, record: Some(record), hash: row.try_get("hash")? })
}
