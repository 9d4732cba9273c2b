//! What the secret key encrypts, and the way on when that key is lost.

use std::sync::Arc;

use anyhow::Result;
use sqlx::AnyConnection;
use tabwire_platform::{keyring::Sealed, sql};
use tabwire_proto::{
    RELAY_LOG,
    audit::Kind,
    auth::{Tenant, TenantState},
};

use crate::{Core, keys, tenants};

const SEALED_TENANTS: &str = "SELECT tenant, sealed FROM auth_tenants WHERE sealed <> '' ORDER BY tenant";

/// The signing keys, newest first, and then the tenants' settings.
pub async fn sealed_secrets(database: &mut AnyConnection) -> Result<Vec<Sealed>> {
    if !sql::has_table(database, "auth_keys").await? {
        return Ok(Vec::new());
    }
    let select = sqlx::query_scalar("SELECT sealed FROM auth_keys ORDER BY key_id DESC");
    let keys = select.fetch_all(&mut *database).await?;
    let tenants: Vec<(String, String)> = sqlx::query_as(SEALED_TENANTS).fetch_all(database).await?;
    let keys = keys.into_iter().map(|text| Sealed { context: keys::SEALING_CONTEXT.into(), text });
    Ok(keys
        .chain(
            tenants.into_iter().map(|(name, text)| Sealed { context: tenants::sealing_context(&name), text }),
        )
        .collect())
}

impl Core {
    /// Makes new signing keys, and clears the settings that this secret key does not open. Returns whose those were.
    pub async fn reset_secrets(self: &Arc<Self>, actor: &str) -> Result<Vec<String>> {
        let mut change = self.begin_revision(RELAY_LOG, actor).await?;
        self.replace_keys(&mut change).await?;
        // Without the provider's refresh token, nobody could ask it about these clients again.
        let unchecked = "DELETE FROM auth_tokens WHERE (tenant, token_id) IN
                         (SELECT tenant, token_id FROM auth_grants WHERE provider_token <> '')";
        change.run(sqlx::query(unchecked)).await?;
        change.record(Kind::Admin, "secret_key_reset", "", "");
        let mut lost: Vec<(String, String)> =
            sqlx::query_as(SEALED_TENANTS).fetch_all(change.database()).await?;
        lost.retain(|(name, sealed)| self.keyring.open(&tenants::sealing_context(name), sealed).is_err());
        for (name, _) in &lost {
            change.tenant.clone_from(name);
            // The defaults could allow more than its own settings did, and could trim its log sooner.
            let blank = Tenant { name: name.clone(), audit_retention_days: Some(0), ..Tenant::default() };
            self.save_tenant(&mut change, &blank, TenantState::Suspended).await?;
            change.record(Kind::Admin, "tenant_suspended", "", "its settings were lost with the secret key");
        }
        change.commit().await?;
        Ok(lost.into_iter().map(|(name, _)| name).collect())
    }
}
