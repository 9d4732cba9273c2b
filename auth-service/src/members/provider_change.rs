//! What happens to members when a tenant's provider, or its rules, change.

use sqlx::{Row as _, any::AnyRow};
use tabwire_proto::auth::tenant::Provider;

use super::{admission::rules_allow, roster::Standing, table};
use crate::{
    error::Result,
    model::Member,
    store::{Transaction, read},
};

/// Removes those whom the provider's rules no longer let in.
pub async fn apply_rules(tx: &mut Transaction, provider: &Provider) -> Result<()> {
    lapse_unless(tx, |member, groups| rules_allow(provider, member.email.as_deref(), groups)).await
}

/// A new issuer's subjects are other people. The old ones are kept, in case the tenant returns to that issuer.
pub async fn change_issuer(tx: &mut Transaction, old: Option<&str>, new: Option<&str>) -> Result<()> {
    // With no old issuer, a provider's members are here only because a reset of the key cleared its settings.
    if let Some(old) = old {
        lapse_unless(tx, |_, _| false).await?;
        sign_out_all(tx).await?;
        let archive = tx.query(
            "UPDATE auth_people SET former_issuer = $2, former_subject = COALESCE(NULLIF(seen_subject, ''), subject),
                 seen_subject = '', subject = CASE WHEN removed_at_ms IS NULL THEN subject ELSE '' END
             WHERE tenant = $1 AND (seen_subject <> '' OR subject <> '' AND removed_at_ms IS NOT NULL)",
        );
        tx.execute(archive.bind(old.trim_end_matches('/'))).await?;
    }
    if let Some(new) = new {
        let restore = tx.query(
            "UPDATE auth_people SET seen_subject = former_subject, former_issuer = ''
             WHERE tenant = $1 AND former_issuer = $2",
        );
        tx.execute(restore.bind(new.trim_end_matches('/'))).await?;
    }
    Ok(())
}

/// Ends every sign-in but those that were made with a bearer token.
pub async fn sign_out_all(tx: &mut Transaction) -> Result<()> {
    let delete = "DELETE FROM auth_tokens WHERE tenant = $1 AND kind <> 'KIND_BEARER' AND parent_id IS NULL";
    tx.execute(tx.query(delete)).await.map(drop)
}

/// `stays` gets each of the provider's members, with the groups of their last sign-in.
async fn lapse_unless(tx: &mut Transaction, stays: impl Fn(&Member, &[String]) -> bool) -> Result<()> {
    let select = tx.query(
        "SELECT * FROM auth_people WHERE tenant = $1 AND source = 'provider' AND removed_at_ms IS NULL",
    );
    let with_groups = |row: AnyRow| {
        let groups: Vec<String> =
            serde_json::from_str(&row.try_get::<String, _>("seen_groups")?).unwrap_or_default();
        Ok((read::member(row)?, groups))
    };
    let members = select.try_map(with_groups).fetch_all(tx.connection()).await?;
    let lapsed = members.into_iter().filter(|(member, groups)| !stays(member, groups));
    let ids: Vec<_> = lapsed.map(|(member, _)| member.id).collect();
    table::remove(tx, &ids, Standing::Lapsed).await
}
