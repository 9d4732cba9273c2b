//! The digests of the grants that browsers remember.

use sqlx::{
    Any, Result, Row as _,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tabwire_ids::{TenantId, UserId, or_empty};
use tabwire_platform::sql::{Pool, now_ms, number};
use tabwire_room_core::RememberedGrant;

/// Past it, the one that a tab showed least recently is dropped.
const MAX_PER_USER: i64 = 100;
const DAY_MS: u64 = 86_400_000;
/// Longer than the 30 days after which the browser drops a grant, so that the browser decides.
const LAPSES_AFTER_MS: u64 = 35 * DAY_MS;

/// Where a grant counts. A secret that is shown anywhere else is unknown.
pub struct Scope {
    pub tenant: TenantId,
    pub generation: u64,
    pub origin: String,
    /// Whom the page's token names.
    pub page_user: Option<UserId>,
}

/// A grant that was in force until its row was deleted.
#[derive(Debug, PartialEq)]
pub struct Deleted {
    pub tenant: String,
    pub generation: u64,
    pub user_id: String,
    pub origin: String,
}

pub struct RememberedGrants {
    pub(super) pool: Pool,
}

impl RememberedGrants {
    /// False if it was there already, in force or ended. `removal` is the user's last from the tenant.
    pub async fn add(
        &self,
        scope: &Scope,
        grant: &RememberedGrant,
        name: &str,
        removal: u64,
    ) -> Result<bool> {
        let now = now_ms(&self.pool).await?;
        let insert =
            "INSERT INTO room_remembered (tenant, user_id, generation, origin, page_user, digest, name,
                                                   removal, is_ended, made_at, seen_at)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, $9) ON CONFLICT DO NOTHING";
        let insert = grant_query(scope, grant, insert).bind(hex::encode(name)).bind(removal as i64);
        Ok(insert.bind(now as i64).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The user's name, if the grant is in force. That also keeps it from lapsing.
    pub async fn find(&self, scope: &Scope, grant: &RememberedGrant, removal: u64) -> Result<Option<String>> {
        let select = "SELECT name, seen_at FROM room_remembered
                      WHERE (tenant, user_id, generation, origin, page_user, digest) = ($1, $2, $3, $4, $5, $6)
                      AND is_ended = 0 AND removal >= $7";
        let select = grant_query(scope, grant, select).bind(removal as i64);
        let Some(row) = select.fetch_optional(&self.pool).await? else { return Ok(None) };
        let now = now_ms(&self.pool).await?;
        if now.abs_diff(number(&row, "seen_at")?) > DAY_MS {
            let update = "UPDATE room_remembered SET seen_at = $7
                          WHERE (tenant, user_id, generation, origin, page_user, digest) = ($1, $2, $3, $4, $5, $6)";
            grant_query(scope, grant, update).bind(now as i64).execute(&self.pool).await?;
        }
        let name = hex::decode(row.try_get::<String, _>("name")?).map_err(sqlx::Error::decode)?;
        Ok(Some(String::from_utf8_lossy(&name).into()))
    }

    /// False if it was not in force.
    pub async fn end(&self, scope: &Scope, grant: &RememberedGrant) -> Result<bool> {
        let update = "UPDATE room_remembered SET is_ended = 1
                      WHERE (tenant, user_id, generation, origin, page_user, digest) = ($1, $2, $3, $4, $5, $6)
                      AND is_ended = 0";
        Ok(grant_query(scope, grant, update).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The digests of the user's grants that have ended.
    pub async fn ended(&self, tenant: &TenantId, user: &UserId) -> Result<Vec<String>> {
        let select = "SELECT digest FROM room_remembered WHERE tenant = $1 AND user_id = $2 AND is_ended = 1";
        sqlx::query_scalar(select).bind(tenant.as_str()).bind(user.as_str()).fetch_all(&self.pool).await
    }

    /// Those that have ended go first.
    pub async fn delete_over_limit(&self, tenant: &TenantId, user: &UserId) -> Result<Vec<Deleted>> {
        let delete = sqlx::query(
            "DELETE FROM room_remembered WHERE tenant = $1 AND user_id = $2
             AND (generation, origin, page_user, digest) NOT IN (
                 SELECT generation, origin, page_user, digest FROM room_remembered WHERE tenant = $1 AND user_id = $2
                 ORDER BY is_ended, seen_at DESC LIMIT $3)
             RETURNING *",
        );
        self.delete(delete.bind(tenant.as_str()).bind(user.as_str()).bind(MAX_PER_USER)).await
    }

    /// A grant that was made after `removal` stays, since the user has been restored.
    pub async fn delete_of_removed(&self, tenant: &str, user: &str, removal: u64) -> Result<Vec<Deleted>> {
        let delete =
            "DELETE FROM room_remembered WHERE tenant = $1 AND user_id = $2 AND removal < $3 RETURNING *";
        self.delete(sqlx::query(delete).bind(tenant).bind(user).bind(removal as i64)).await
    }

    pub async fn delete_before_generation(&self, tenant: &str, generation: u64) -> Result<()> {
        let delete = sqlx::query("DELETE FROM room_remembered WHERE tenant = $1 AND generation < $2");
        delete.bind(tenant).bind(generation as i64).execute(&self.pool).await.map(drop)
    }

    pub async fn delete_lapsed(&self) -> Result<Vec<Deleted>> {
        let before = now_ms(&self.pool).await?.saturating_sub(LAPSES_AFTER_MS);
        self.delete(
            sqlx::query("DELETE FROM room_remembered WHERE seen_at < $1 RETURNING *").bind(before as i64),
        )
        .await
    }

    async fn delete(&self, statement: Query<'_, Any, AnyArguments>) -> Result<Vec<Deleted>> {
        let rows = statement.fetch_all(&self.pool).await?;
        let deleted = |row: &AnyRow| {
            Ok(Deleted {
                tenant: row.try_get("tenant")?,
                generation: number(row, "generation")?,
                user_id: row.try_get("user_id")?,
                origin: row.try_get("origin")?,
            })
        };
        rows.iter().filter(|row| number(row, "is_ended").is_ok_and(|it| it == 0)).map(deleted).collect()
    }
}

/// A statement whose first six parameters are a row's primary key.
fn grant_query(
    scope: &Scope,
    grant: &RememberedGrant,
    sql: &'static str,
) -> Query<'static, Any, AnyArguments> {
    sqlx::query(sql)
        .bind(scope.tenant.to_string())
        .bind(grant.user.to_string())
        .bind(scope.generation as i64)
        .bind(scope.origin.clone())
        .bind(or_empty(scope.page_user.as_ref()))
        .bind(grant.digest.clone())
}
