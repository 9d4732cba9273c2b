//! Keeping checkpoints.

use sqlx::{Result, Row as _, any::AnyRow};
use tabwire_platform::sql::number;
use tabwire_proto::audit::Checkpoint;

use super::{Store, append::lock};

impl Store {
    /// Oldest first, without the public key.
    pub async fn checkpoints(&self, tenant: &str, only_the_last: bool) -> Result<Vec<Checkpoint>> {
        let select =
            sqlx::query("SELECT * FROM audit_checkpoints WHERE tenant = $1 ORDER BY seq DESC LIMIT $2");
        let select = select.bind(tenant).bind(if only_the_last { 1 } else { i64::MAX });
        Ok(select.try_map(checkpoint).fetch_all(&self.reader).await?.into_iter().rev().collect())
    }

    /// A floor takes the place of the records up to it, and of their checkpoints. Returns how many records went.
    pub async fn keep(&self, checkpoint: &Checkpoint) -> Result<u64> {
        let Checkpoint { tenant, seq, hash, at_ms, is_floor, signature, .. } = checkpoint;
        let up_to = |sql| sqlx::query(sql).bind(tenant).bind(*seq as i64);
        let mut transaction = self.writer.begin().await?;
        lock(&mut transaction, vec![tenant]).await?;
        // The log may have been erased, or cut further, since it was walked.
        let signed =
            up_to("SELECT 1 FROM audit_records WHERE tenant = $1 AND seq = $2 AND hash = $3").bind(hash);
        if signed.fetch_optional(&mut *transaction).await?.is_none() {
            return Ok(0);
        }
        let mut deleted = 0;
        if *is_floor {
            up_to("DELETE FROM audit_checkpoints WHERE tenant = $1 AND seq <= $2")
                .execute(&mut *transaction)
                .await?;
            let delete = up_to("DELETE FROM audit_records WHERE tenant = $1 AND seq <= $2");
            deleted = delete.execute(&mut *transaction).await?.rows_affected();
        }
        up_to(
            "INSERT INTO audit_checkpoints (tenant, seq, hash, at_ms, is_floor, signature)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(hash)
        .bind(*at_ms as i64)
        .bind(i64::from(*is_floor))
        .bind(signature)
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await.map(|()| deleted)
    }

    /// The tenants whose logs have grown since their last checkpoint.
    pub async fn unsigned_tenants(&self) -> Result<Vec<String>> {
        sqlx::query_scalar(
            "SELECT tenant FROM audit_heads AS head
             WHERE seq > COALESCE((SELECT MAX(seq) FROM audit_checkpoints WHERE tenant = head.tenant), 0)",
        )
        .fetch_all(&self.reader)
        .await
    }
}

pub fn checkpoint(row: AnyRow) -> Result<Checkpoint> {
    Ok(Checkpoint {
        tenant: row.try_get("tenant")?,
        seq: number(&row, "seq")?,
        hash: row.try_get("hash")?,
        at_ms: number(&row, "at_ms")?,
        is_floor: number(&row, "is_floor")? != 0,
        signature: row.try_get("signature")?,
        public_key: String::new(),
    })
}
