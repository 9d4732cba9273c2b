//! Counts removals, so that the rooms learn of one even if it is undone before they look.

use sqlx::Row as _;
use tabwire_ids::UserId;
use tabwire_platform::{clock::now_ms, sql::Values};

use crate::{error::Result, store::Transaction};

const UPSERT: Values = Values {
    before: "INSERT INTO auth_removals (tenant, user_id, number)",
    columns: 3,
    after: "ON CONFLICT (tenant, user_id) DO UPDATE SET number = excluded.number",
};

/// Ends the seats and the remembered grants that these people have now.
pub async fn record(tx: &mut Transaction, ids: &[UserId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let latest = tx.query("SELECT COALESCE(MAX(number), 0) FROM auth_removals WHERE tenant = $1");
    let latest: i64 = latest.fetch_one(tx.connection()).await?.try_get(0)?;
    // It follows the clock, so that it still rises after a failover that lost the last one.
    let number = latest.saturating_add(1).max(now_ms() as i64);
    tx.execute_many(&UPSERT, ids, |upsert, id| upsert.bind(id.as_str()).bind(number)).await.map(drop)
}
