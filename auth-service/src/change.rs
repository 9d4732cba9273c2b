//! One transaction on one tenant, with the audit records that tell of it.

use std::{sync::Arc, time::Duration};

use sqlx::{
    Any, AnyConnection, Transaction,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tabwire_platform::{
    clock::now_ms,
    random,
    sql::{Statement, Values},
};
use tabwire_proto::audit::{Kind, Record};
use tokio::time::{sleep, timeout};

use crate::{Core, failure::Result, outbox, tenants::SPREAD_TIME};

const DELIVERY_WAIT: Duration = Duration::from_secs(2);

pub struct Change {
    core: Arc<Core>,
    transaction: Transaction<'static, Any>,
    /// A change may move on from one tenant to the next.
    pub tenant: String,
    actor: String,
    records: Vec<Record>,
    /// Set if the other services must hear of this change.
    revision: Option<i64>,
}

impl Core {
    /// For what takes nothing away, such as a sign-in.
    pub async fn begin(self: &Arc<Self>, tenant: &str) -> Result<Change> {
        let transaction = self.pool.begin().await?;
        let (core, tenant) = (self.clone(), tenant.to_owned());
        let mut change =
            Change { core, transaction, tenant, actor: String::new(), records: Vec::new(), revision: None };
        // SQLite refuses a transaction that reads and then writes, if another process wrote between.
        sqlx::query("DELETE FROM auth_outbox WHERE id = ''").execute(change.database()).await?;
        Ok(change)
    }

    /// For what the other services must hear of. These take turns.
    pub async fn begin_revision(self: &Arc<Self>, tenant: &str, actor: &str) -> Result<Change> {
        let mut change = self.begin(tenant).await?;
        // By a random step, so that after a failover no change takes the number of one that was lost.
        let raise = "UPDATE auth_revision SET revision = revision + $1 RETURNING revision";
        let raise = sqlx::query_scalar(raise).bind(i64::from(rand::random::<u32>() >> 4) + 1);
        (change.revision, change.actor) = (Some(raise.fetch_one(change.database()).await?), actor.to_owned());
        Ok(change)
    }
}

impl Change {
    pub fn database(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    /// A statement whose first parameter is the tenant.
    pub fn query(&self, sql: &'static str) -> Query<'static, Any, AnyArguments> {
        sqlx::query(sql).bind(self.tenant.clone())
    }

    /// Returns how many rows it touched.
    pub async fn run(&mut self, query: Query<'_, Any, AnyArguments>) -> Result<u64> {
        Ok(query.execute(self.database()).await?.rows_affected())
    }

    /// For many rows whose first column is the tenant. Returns the rows that it returns.
    pub async fn run_over<Row>(
        &mut self,
        values: &Values,
        rows: &[Row],
        bind: impl Fn(Statement, &Row) -> Statement,
    ) -> Result<Vec<AnyRow>> {
        let mut returned = Vec::new();
        for statement in
            values.over(&self.transaction, rows, |statement, row| bind(statement.bind(&self.tenant), row))
        {
            returned.extend(statement.fetch_all(self.database()).await?);
        }
        Ok(returned)
    }

    pub fn record(
        &mut self,
        kind: Kind,
        action: &str,
        user_id: &str,
        detail: impl Into<String>,
    ) -> &mut Record {
        self.records.push_mut(Record {
            tenant: self.tenant.clone(),
            kind: kind.into(),
            id: random::id("evt_", 20),
            at_ms: now_ms(),
            user_id: user_id.into(),
            action: action.into(),
            actor: self.actor.clone(),
            detail: detail.into(),
            ..Record::default()
        })
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    /// A revision returns once the other services have had time to hear of it.
    pub async fn commit(self) -> Result<()> {
        let (core, is_revision) = (self.core.clone(), self.revision.is_some() && !self.records.is_empty());
        self.commit_part().await?;
        let delivery = tokio::spawn(async move { core.deliver_records().await });
        if is_revision {
            let _ = tokio::join!(sleep(SPREAD_TIME), timeout(DELIVERY_WAIT, delivery));
        }
        Ok(())
    }

    /// For a change that another will follow, which does the waiting for both.
    pub async fn commit_part(mut self) -> Result<()> {
        let mut tenants: Vec<_> = self.records.iter().map(|record| record.tenant.clone()).collect();
        tenants.dedup();
        let revision = self.revision.filter(|_| !self.records.is_empty());
        if let Some(revision) = revision {
            for tenant in tenants {
                self.run(
                    sqlx::query("UPDATE auth_tenants SET revision = $1 WHERE tenant = $2")
                        .bind(revision)
                        .bind(tenant),
                )
                .await?;
            }
        }
        outbox::put(&mut self.transaction, &self.records).await?;
        Ok(self.transaction.commit().await?)
    }
}
