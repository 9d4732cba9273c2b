//! Bearer tokens, signed-in browsers and signed-in clients. Only their digests are stored.

use sqlx::{AnyExecutor, Row as _, any::AnyRow};
use tabwire_platform::{
    clock::now_ms,
    hex_digest, random,
    sql::{Values, number},
};
use tabwire_proto::{
    audit,
    auth::{Member, Secret, Token, token::Kind},
    link::User,
};

use crate::{change::Change, chores::DAY_MS, failure::Result, people};

const SECRET_PREFIX: &str = "tw_";
/// 52 characters hold 256 bits.
const SECRET_LENGTH: usize = 52;
/// Of browsers and clients. One more ends the oldest.
const MAX_SIGN_INS_PER_USER: i64 = 200;
const BROWSER_LIFE_MS: u64 = DAY_MS / 2;
/// The most that any token of a guest lasts.
pub const GUEST_LIFE_MS: u64 = DAY_MS;

pub fn new_secret() -> String {
    random::id(SECRET_PREFIX, SECRET_LENGTH)
}

pub fn is_secret(text: &str) -> bool {
    random::is_id(text, SECRET_PREFIX, SECRET_LENGTH)
}

/// A member or a guest who has proved who they are.
#[derive(Clone)]
pub struct Proof {
    pub member: Member,
    /// The id of the bearer token that proved it, and when that expires. What follows from it ends with it.
    pub bearer: Option<(String, Option<u64>)>,
    /// Set if the provider proved it.
    pub account: Option<Account>,
}

/// Someone's sign-in at the provider, by which it can end theirs here.
#[derive(Clone)]
pub struct Account {
    pub subject: String,
    /// The `sid` claim. Empty if it gave none.
    pub session: String,
}

impl Proof {
    /// For someone who needs no other proof: a new guest, or whom an administrator names.
    pub fn of(member: Member) -> Self {
        Self { member, bearer: None, account: None }
    }

    /// The end of something that would last `life_ms`.
    pub fn until(&self, life_ms: u64) -> u64 {
        let limit = self.bearer.as_ref().and_then(|(_, expires_at_ms)| *expires_at_ms);
        let life_ms = if self.member.is_guest() { life_ms.min(GUEST_LIFE_MS) } else { life_ms };
        (now_ms() + life_ms).min(limit.unwrap_or(u64::MAX))
    }
}

/// A token that is valid now.
pub struct Live {
    pub token: Token,
    pub proof: Proof,
    /// The tenant's, read in the same statement.
    pub revision: u64,
}

pub enum By<'a> {
    Secret(&'a str),
    Id(&'a str),
}

pub async fn find(
    database: impl AnyExecutor<'_>,
    tenant: &str,
    kind: Kind,
    by: By<'_>,
) -> Result<Option<Live>> {
    let (digest, id) = match by {
        By::Secret(secret) => (hex_digest(secret), ""),
        By::Id(id) => (String::new(), id),
    };
    let select = sqlx::query(
        "SELECT token.*, person.*, revision, parent.expires_at_ms AS parent_expires_at_ms FROM auth_tokens AS token
         JOIN auth_people AS person ON person.tenant = token.tenant AND person.user_id = token.user_id
         JOIN auth_tenants ON auth_tenants.tenant = token.tenant
         LEFT JOIN auth_tokens AS parent ON parent.tenant = token.tenant AND parent.token_id = token.parent_id
         WHERE token.tenant = $1 AND token.kind = $2 AND (token.digest = $3 OR token.token_id = $4)
         AND COALESCE(token.expires_at_ms, $5 + 1) > $5 AND removed_at_ms IS NULL AND state = 'TENANT_STATE_ACTIVE'",
    );
    let live = |row: AnyRow| {
        let (token, revision) = (token(&row)?, number(&row, "revision")?);
        let parent_expires_at_ms = time(&row, "parent_expires_at_ms")?;
        let parent = row.try_get::<Option<String>, _>("parent_id")?.map(|id| (id, parent_expires_at_ms));
        let bearer =
            if kind == Kind::Bearer { Some((token.id.clone(), token.expires_at_ms)) } else { parent };
        let account =
            Account { subject: row.try_get("provider_subject")?, session: row.try_get("provider_session")? };
        let account = Some(account).filter(|account| !account.subject.is_empty());
        Ok(Live { token, revision, proof: Proof { member: people::member(row)?, bearer, account } })
    };
    let select = select.bind(tenant).bind(kind.as_str_name()).bind(digest).bind(id).bind(now_ms() as i64);
    Ok(select.try_map(live).fetch_optional(database).await?)
}

/// `row` has the person's columns too.
pub fn token(row: &AnyRow) -> sqlx::Result<Token> {
    Ok(Token {
        id: row.try_get("token_id")?,
        user: Some(User {
            id: row.try_get("user_id")?,
            name: row.try_get("name")?,
            guest: row.try_get::<String, _>("source")? == Member::GUEST,
            ..User::default()
        }),
        created_at_ms: number(row, "created_at_ms")?,
        expires_at_ms: time(row, "expires_at_ms")?,
        kind: Kind::from_str_name(&row.try_get::<String, _>("kind")?).unwrap_or_default().into(),
        client: row.try_get("client_name")?,
    })
}

fn time(row: &AnyRow, column: &str) -> sqlx::Result<Option<u64>> {
    Ok(row.try_get::<Option<i64>, _>(column)?.map(|time| time as u64))
}

pub fn new_token(kind: Kind, member: &Member, expires_at_ms: Option<u64>) -> Token {
    Token {
        id: random::id("tok_", 10),
        user: Some(member.user()),
        created_at_ms: now_ms(),
        expires_at_ms,
        kind: kind.into(),
        client: String::new(),
    }
}

impl Change {
    /// Returns what the browser's cookie holds.
    pub async fn sign_browser_in(&mut self, proof: &Proof) -> Result<Secret> {
        let session = Secret { secret: new_secret(), expires_at_ms: proof.until(BROWSER_LIFE_MS) };
        let token = new_token(Kind::Browser, &proof.member, Some(session.expires_at_ms));
        self.put_token(&token, proof, &session.secret).await?;
        let action = if proof.bearer.is_some() { "signed_in_with_token" } else { "signed_in" };
        self.record(audit::Kind::SignIn, action, &proof.member.id, &token.id);
        Ok(session)
    }

    pub async fn put_token(&mut self, token: &Token, proof: &Proof, secret: &str) -> Result<()> {
        let make_room = self.query(
            "DELETE FROM auth_tokens WHERE tenant = $1 AND token_id IN (
                 SELECT token_id FROM auth_tokens WHERE tenant = $1 AND user_id = $2 AND kind = $3
                 AND kind <> 'KIND_BEARER' ORDER BY expires_at_ms DESC LIMIT $4 OFFSET $4)",
        );
        self.run(
            make_room.bind(&proof.member.id).bind(token.kind().as_str_name()).bind(MAX_SIGN_INS_PER_USER),
        )
        .await?;
        let insert = self.query(
            "INSERT INTO auth_tokens (tenant, token_id, kind, digest, user_id, parent_id, client_name, created_at_ms, expires_at_ms,
             provider_subject, provider_session) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        );
        let insert = insert
            .bind(&token.id)
            .bind(token.kind().as_str_name())
            .bind(hex_digest(secret))
            .bind(&proof.member.id)
            .bind(proof.bearer.as_ref().map(|(id, _)| id.clone()))
            .bind(&token.client)
            .bind(token.created_at_ms as i64)
            .bind(token.expires_at_ms.map(|time| time as i64))
            .bind(proof.account.as_ref().map_or("", |account| &account.subject))
            .bind(proof.account.as_ref().map_or("", |account| &account.session));
        self.run(insert).await.map(drop)
    }

    /// False if there is no such token.
    pub async fn end_token(&mut self, id: &str, action: &str) -> Result<bool> {
        let delete = self.query("DELETE FROM auth_tokens WHERE tenant = $1 AND token_id = $2 RETURNING *");
        let ended = delete.bind(id).fetch_all(self.database()).await?;
        Ok(self.record_ended(&ended, action)? > 0)
    }

    /// Returns how many there were.
    pub async fn end_tokens_of(&mut self, user_ids: &[&str], bearer_too: bool) -> Result<u32> {
        const SIGN_INS: Values = Values {
            before: "DELETE FROM auth_tokens WHERE kind <> 'KIND_BEARER' AND (tenant, user_id) IN (SELECT * FROM (",
            columns: 2,
            after: ") AS chosen) RETURNING *",
        };
        const ALL: Values = Values {
            before: "DELETE FROM auth_tokens WHERE (tenant, user_id) IN (SELECT * FROM (",
            ..SIGN_INS
        };
        // Sign-ins go first, since a bearer token would take its own along unrecorded.
        let mut ended = self.run_over(&SIGN_INS, user_ids, |statement, id| statement.bind(*id)).await?;
        if bearer_too {
            ended.extend(self.run_over(&ALL, user_ids, |statement, id| statement.bind(*id)).await?);
        }
        self.record_ended(&ended, "token_revoked")
    }

    /// Takes the rows of tokens that were deleted, and returns how many they are.
    pub fn record_ended(&mut self, rows: &[AnyRow], action: &str) -> Result<u32> {
        for row in rows {
            let (user_id, id): (String, String) = (row.try_get("user_id")?, row.try_get("token_id")?);
            self.record(audit::Kind::Revocation, action, &user_id, id).client = row.try_get("client_name")?;
        }
        Ok(rows.len() as u32)
    }
}
