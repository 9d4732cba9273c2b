//! Guests: people who came by an invite.

use sqlx::Row as _;
use tabwire_platform::{hex_digest, random};
use tabwire_proto::{audit::Kind, auth::Secret};

use super::table;
use crate::{
    error::{Error, Result},
    model::{
        Identity, Member, Source,
        names::{self, GUEST_ID_LENGTH, GUEST_ID_PREFIX},
    },
    once::Repeatable,
    store::{Store, Transaction, read},
    tokens::{self, GUEST_LIFETIME_MS, Principal},
};

const MAX_PER_TENANT: i64 = 20_000;
/// Twice the most seats that a page can have. So whoever holds one link cannot use up the tenant's share.
const MAX_PER_INVITE: i64 = 2_000;
const MAX_BEARER_TOKENS: i64 = 20;

pub async fn get(tx: &mut Transaction, id: &str) -> Result<Option<Member>> {
    if names::is_guest_id(id) { table::get(tx, id).await } else { Ok(None) }
}

pub async fn admit_by_name(tx: &mut Transaction, name: &str, invite_digest: &str) -> Result<Member> {
    let name = Member::named(name, Source::Guest)?.name;
    add(tx, &random::id(GUEST_ID_PREFIX, GUEST_ID_LENGTH), &name, invite_digest).await
}

/// For someone who is no member. With no invite, they must be a guest already.
pub async fn admit_by_provider(
    tx: &mut Transaction,
    issuer: &str,
    identity: &Identity,
    invite_digest: Option<&str>,
) -> Result<Option<Member>> {
    // Derived, so that a seat or a revocation still finds them after their row has been deleted as idle.
    let digest = hex_digest(&format!("{}\n{issuer}\n{}", tx.tenant(), identity.subject));
    let id = [GUEST_ID_PREFIX, &digest[..GUEST_ID_LENGTH]].concat();
    let removed = tx.query(
        "SELECT 1 FROM auth_people WHERE tenant = $1 AND is_blocked <> 0
         AND (user_id IN ($2, $3) OR subject = $3 OR seen_subject = $3 OR email = $4 AND email <> '')",
    );
    let removed =
        removed.bind(&id).bind(&identity.subject).bind(identity.email.as_deref().unwrap_or_default());
    if removed.fetch_optional(tx.connection()).await?.is_some() {
        return Ok(None);
    }
    match (get(tx, &id).await?, invite_digest) {
        (None, Some(invite)) => add(tx, &id, &identity.name, invite).await.map(Some),
        (known, _) => Ok(known),
    }
}

pub async fn create_token(
    tx: &mut Transaction,
    guest: &Principal,
    request: &Repeatable<'_>,
) -> Result<Secret> {
    if let Some((valid, Some(secret))) = tokens::made_earlier(tx, request).await? {
        return Ok(Secret { secret, expires_at_ms: valid.token.expires_at_ms.unwrap_or_default() });
    }
    if tokens::count_bearer(tx, &guest.member.id).await? >= MAX_BEARER_TOKENS {
        return Err(Error::over_limit(format!(
            "a guest may have {MAX_BEARER_TOKENS} tokens; use one that you have"
        )));
    }
    let expires_at_ms = guest.expiry_ms(GUEST_LIFETIME_MS);
    let (token, secret) = tokens::create_bearer(tx, guest, Some(expires_at_ms)).await?;
    request.remember(tx, &token.id, Some(&secret)).await?;
    Ok(Secret { secret, expires_at_ms })
}

/// For when the tenant changes how its guests prove who they are. Removals stay.
pub async fn delete_all(tx: &mut Transaction) -> Result<()> {
    let delete = "DELETE FROM auth_people WHERE tenant = $1 AND source = 'guest' AND is_blocked = 0";
    tx.execute(tx.query(delete)).await.map(drop)
}

/// Those of any tenant who have no token left. Removals stay.
pub async fn delete_idle(store: &Store) -> sqlx::Result<()> {
    let delete = sqlx::query(
        "DELETE FROM auth_people WHERE source = 'guest' AND is_blocked = 0 AND NOT EXISTS (
             SELECT 1 FROM auth_tokens
             WHERE auth_tokens.tenant = auth_people.tenant AND auth_tokens.user_id = auth_people.user_id)",
    );
    delete.execute(&store.pool).await.map(drop)
}

async fn add(tx: &mut Transaction, id: &str, name: &str, invite_digest: &str) -> Result<Member> {
    let count = tx.query(
        "SELECT COUNT(*), COUNT(CASE WHEN invite_digest = $2 THEN 1 END) FROM auth_people
         WHERE tenant = $1 AND source = 'guest'",
    );
    let counts = count.bind(invite_digest).fetch_one(tx.connection()).await?;
    if counts.try_get::<i64, _>(0)? >= MAX_PER_TENANT {
        return Err(Error::over_limit(format!(
            "this tenant has {MAX_PER_TENANT} guests, which is the limit; try again later"
        )));
    }
    if counts.try_get::<i64, _>(1)? >= MAX_PER_INVITE {
        return Err(Error::over_limit(format!(
            "{MAX_PER_INVITE} guests came by this invite, which is the limit; ask for a new one"
        )));
    }
    // Unlike writing a member, this never undoes a removal.
    let insert = tx.query(
        "INSERT INTO auth_people (tenant, user_id, name, name_key, email, subject, is_admin, source, invite_digest)
         VALUES ($1, $2, $3, '', '', '', 0, 'guest', $4) ON CONFLICT (tenant, user_id) DO UPDATE SET name = $3 RETURNING *",
    );
    let insert = insert.bind(id).bind(name).bind(invite_digest);
    let guest = insert.try_map(read::member).fetch_one(tx.connection()).await?;
    tx.record(Kind::SignIn, "guest_admitted", Some(&guest.id), name);
    Ok(guest)
}
