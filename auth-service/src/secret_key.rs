//! What the secret key encrypts, and recovery when that key is lost.

use anyhow::Result;
use sqlx::AnyConnection;
use tabwire_ids::TenantId;
use tabwire_platform::{keyring::Sealed, sql};
use tabwire_proto::{
    RELAY_LOG,
    audit::Kind,
    auth::{Tenant, TenantState},
};

use crate::{components::Components, keys, tenants};

/// The signing keys, newest first, and then the tenants' settings.
pub async fn sealed_secrets(database: &mut AnyConnection) -> Result<Vec<Sealed>> {
    if !sql::has_table(database, "auth_keys").await? {
        return Ok(Vec::new());
    }
    let select = sqlx::query_scalar("SELECT sealed FROM auth_keys ORDER BY key_id DESC");
    let mut secrets = Vec::new();
    for text in select.fetch_all(&mut *database).await? {
        secrets.push(Sealed { context: keys::SEALING_CONTEXT.into(), text });
    }
    for (name, text) in tenants::sealed_settings(database).await? {
        secrets.push(Sealed { context: tenants::sealing_context(&name), text });
    }
    Ok(secrets)
}

/// Makes new signing keys, and clears the settings that the secret key does not open. Returns whose those were.
pub async fn reset(components: &Components, actor: &str) -> Result<Vec<String>> {
    let Components { keyring, store, keys, tenants, .. } = components;
    let mut tx = store.begin_revision(&TenantId::new(RELAY_LOG), actor).await?;
    keys.replace_all(&mut tx).await?;
    // Without the provider's refresh token, nobody could ask it about these clients again.
    let sign_out = "DELETE FROM auth_tokens WHERE (tenant, token_id) IN
                    (SELECT tenant, token_id FROM auth_grants WHERE provider_token <> '')";
    tx.execute(sqlx::query(sign_out)).await?;
    tx.record(Kind::Admin, "secret_key_reset", None, "");
    let mut lost = tenants::sealed_settings(tx.connection()).await?;
    lost.retain(|(name, sealed)| keyring.open(&tenants::sealing_context(name), sealed).is_err());
    for (name, _) in &lost {
        tx.switch_to(&TenantId::new(name));
        // The defaults could allow more than its own settings did, and could trim its log sooner.
        let blank = Tenant { name: name.clone(), audit_retention_days: Some(0), ..Tenant::default() };
        tenants.save(&mut tx, &blank, TenantState::Suspended).await?;
        tx.record(Kind::Admin, "tenant_suspended", None, "its settings were lost with the secret key");
    }
    tx.commit().await?;
    Ok(lost.into_iter().map(|(name, _)| name).collect())
}
