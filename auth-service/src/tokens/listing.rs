//! Lists of the tokens that have not expired: a tenant's, and the clients of one person.

use sqlx::any::AnyRow;
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::ListTokensRequest;

use super::token::Token;
use crate::{
    error::Result,
    model::{Member, names},
    store::{Page, Store, read},
};

/// A guest has no `name_key`, so the name itself is searched too.
macro_rules! select_tokens {
    ($range_and_order:literal) => {
        concat!(
            "SELECT * FROM auth_tokens JOIN auth_people USING (tenant, user_id)
             WHERE tenant = $1 AND COALESCE(expires_at_ms, $2 + 1) > $2
             AND ($3 IN ('', user_id) OR token_id = $4 OR REPLACE(name_key, $4, '') <> name_key
                 OR REPLACE(email, $4, '') <> email OR REPLACE(LOWER(name), LOWER($3), '') <> LOWER(name)) AND ",
            $range_and_order
        )
    };
}

/// Something that can act as a person: a client that signed in, or a bearer token.
pub struct Client {
    pub token: Token,
    /// When it last got an access token. `None` for a bearer token, whose use is not stored.
    pub refreshed_at_ms: Option<u64>,
}

/// Each with its holder.
pub async fn of_tenant(
    store: &Store,
    tenant: &TenantId,
    request: &ListTokensRequest,
) -> Result<Page<(Token, Member)>> {
    let sql = if request.newest_first {
        select_tokens!(
            "($5 = '' OR (created_at_ms, token_id) < ($6, $5)) ORDER BY created_at_ms DESC, token_id DESC LIMIT $7"
        )
    } else {
        select_tokens!("token_id > $5 ORDER BY token_id LIMIT $6")
    };
    let search = request.search.trim().replace('\0', " ");
    let mut select = sqlx::query(sql)
        .bind(tenant.as_str())
        .bind(now_ms() as i64)
        .bind(&search)
        .bind(names::key(&search))
        .bind(request.after.replace('\0', ""));
    if request.newest_first {
        select = select.bind(request.after_created_at_ms as i64);
    }
    store.page(select, |row| Ok((Token::read(&row)?, read::member(row)?))).await
}

/// Newest first.
pub async fn clients_of(store: &Store, tenant: &TenantId, user: &UserId) -> Result<Vec<Client>> {
    let select = sqlx::query(
        "SELECT auth_tokens.*, COALESCE(refreshed_at_ms, 0) AS refreshed_at_ms
         FROM auth_tokens LEFT JOIN auth_grants USING (tenant, token_id)
         WHERE tenant = $1 AND user_id = $2 AND kind <> 'KIND_BROWSER' AND COALESCE(expires_at_ms, $3 + 1) > $3
         ORDER BY created_at_ms DESC, token_id",
    );
    let select = select.bind(tenant.as_str()).bind(user.as_str()).bind(now_ms() as i64);
    Ok(select.try_map(read_client).fetch_all(&store.pool).await?)
}

fn read_client(row: AnyRow) -> sqlx::Result<Client> {
    let refreshed_at_ms = read::optional_time(&row, "refreshed_at_ms")?.filter(|at_ms| *at_ms > 0);
    Ok(Client { token: Token::read(&row)?, refreshed_at_ms })
}
