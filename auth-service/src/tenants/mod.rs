//! Tenants as they are stored.

mod check;
mod feed;

use prost::Message as _;
use sqlx::{AnyExecutor, Row as _, any::AnyRow};
use tabwire_platform::sql::number;
use tabwire_proto::{
    DEFAULT_TENANT,
    audit::{EraseRequest, audit_client::AuditClient},
    auth::{Tenant, TenantState},
};
use tonic::Status;

pub use self::{
    check::{KEPT, check, in_order, origins},
    feed::{Feed, SPREAD_TIME},
};
use crate::{Core, change::Change, failure::Result};

pub struct Stored {
    /// Without members.
    pub tenant: Tenant,
    pub state: TenantState,
    pub revision: u64,
    pub generation: u64,
    /// It is deleted, and its audit log is not erased yet.
    pub is_being_erased: bool,
}

impl Stored {
    /// What is not encrypted.
    pub fn without_settings(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            tenant: Tenant { name: row.try_get("tenant")?, ..Tenant::default() },
            state: TenantState::from_str_name(&row.try_get::<String, _>("state")?).unwrap_or_default(),
            revision: number(row, "revision")?,
            generation: number(row, "generation")?,
            is_being_erased: row.try_get::<Option<i64>, _>("deleted_at_ms")?.is_some(),
        })
    }
}

/// Who vouches for the tenant's guests. `None` if they only give a name.
pub fn guests_issuer(tenant: &Tenant) -> Option<&str> {
    tenant.provider.as_ref().filter(|_| tenant.guests == "provider").map(|provider| &*provider.issuer)
}

pub fn sealing_context(tenant: &str) -> String {
    format!("auth_tenants {tenant}")
}

impl Core {
    /// Deleted ones too.
    pub async fn find_tenant(&self, database: impl AnyExecutor<'_>, name: &str) -> Result<Option<Stored>> {
        let select = sqlx::query("SELECT * FROM auth_tenants WHERE tenant = $1").bind(name);
        select.fetch_optional(database).await?.map(|row| self.read_tenant(&row)).transpose()
    }

    pub async fn tenant(&self, database: impl AnyExecutor<'_>, name: &str) -> Result<Stored> {
        let found =
            self.find_tenant(database, name).await?.filter(|stored| stored.state != TenantState::Deleted);
        let unknown =
            || Status::not_found(format!("there is no tenant {name:?}; `tabwire tenant list` shows them"));
        Ok(found.ok_or_else(unknown)?)
    }

    pub async fn tenants_since(&self, revision: u64) -> Result<Vec<Stored>> {
        let select = sqlx::query("SELECT * FROM auth_tenants WHERE revision > $1 ORDER BY tenant")
            .bind(revision as i64);
        select.fetch_all(&self.pool).await?.iter().map(|row| self.read_tenant(row)).collect()
    }

    pub async fn save_tenant(&self, change: &mut Change, tenant: &Tenant, state: TenantState) -> Result<()> {
        let upsert = "INSERT INTO auth_tenants (tenant, state, revision, sealed) VALUES ($1, $2, 0, $3)
                      ON CONFLICT (tenant) DO UPDATE SET state = $2, sealed = $3";
        let sealed = self.keyring.seal(&sealing_context(&tenant.name), &tenant.encode_to_vec());
        change.run(change.query(upsert).bind(state.as_str_name()).bind(sealed)).await.map(drop)
    }

    /// The origins that the settings add to a tenant's own.
    pub fn fixed_origins(&self, tenant: &str) -> Vec<String> {
        if tenant == DEFAULT_TENANT { self.settings.allowed_origins.names() } else { Vec::new() }
    }

    /// Moves what an older secret key sealed to the first one.
    pub async fn reseal_tenants(&self) -> anyhow::Result<()> {
        let select = sqlx::query_as("SELECT tenant, sealed FROM auth_tenants WHERE sealed <> ''");
        let rows: Vec<(String, String)> = select.fetch_all(&self.pool).await?;
        for (name, sealed) in rows {
            if let Some(resealed) = self.keyring.reseal(&sealing_context(&name), &sealed)? {
                let update =
                    sqlx::query("UPDATE auth_tenants SET sealed = $1 WHERE tenant = $2 AND sealed = $3");
                update.bind(resealed).bind(name).bind(sealed).execute(&self.pool).await?;
            }
        }
        Ok(())
    }

    /// Erases the audit logs of deleted tenants. Only then can the next generation be made.
    pub async fn finish_deletions(&self) -> Result<()> {
        let select =
            sqlx::query_as("SELECT tenant, generation + 1 FROM auth_tenants WHERE deleted_at_ms IS NOT NULL");
        let rows: Vec<(String, i64)> = select.fetch_all(&self.pool).await?;
        for (tenant, next) in rows {
            let request = EraseRequest {
                tenant: tenant.clone(),
                next_generation: next as u64,
                ..EraseRequest::default()
            };
            // One that fails is tried again later, and holds up no other.
            if AuditClient::new(self.audit.clone()).erase(request).await.is_ok() {
                let done = sqlx::query(
                    "UPDATE auth_tenants SET deleted_at_ms = NULL, generation = $2 WHERE tenant = $1 AND generation < $2",
                );
                done.bind(tenant).bind(next).execute(&self.pool).await?;
            }
        }
        Ok(())
    }

    fn read_tenant(&self, row: &AnyRow) -> Result<Stored> {
        let (stored, sealed) = (Stored::without_settings(row)?, row.try_get::<String, _>("sealed")?);
        let name = stored.tenant.name;
        let bytes = if sealed.is_empty() {
            Vec::new()
        } else {
            self.keyring.open(&sealing_context(&name), &sealed)?
        };
        Ok(Stored {
            tenant: Tenant { name, ..Tenant::decode(&*bytes).map_err(anyhow::Error::new)? },
            ..stored
        })
    }
}
