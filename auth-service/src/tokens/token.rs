//! A stored token, and whom it stands for.

use sqlx::any::AnyRow;
use tabwire_ids::TokenId;
use tabwire_platform::{clock::now_ms, random, sql::number};
use tabwire_proto::auth::{self, token::Kind};

use crate::{model::Member, store::read, time::DAY_MS};

const SECRET_PREFIX: &str = "tw_";
/// 52 characters hold 256 bits.
const SECRET_LENGTH: usize = 52;
/// The longest that any token of a guest lasts.
pub const GUEST_LIFETIME_MS: u64 = DAY_MS;

pub fn new_secret() -> String {
    random::id(SECRET_PREFIX, SECRET_LENGTH)
}

pub fn is_secret(text: &str) -> bool {
    random::is_id(text, SECRET_PREFIX, SECRET_LENGTH)
}

pub struct Token {
    pub id: TokenId,
    pub kind: Kind,
    pub client_name: Option<String>,
    pub created_at_ms: u64,
    pub expires_at_ms: Option<u64>,
}

impl Token {
    pub fn new(kind: Kind, expires_at_ms: Option<u64>) -> Self {
        let id = TokenId::new(random::id("tok_", 10));
        Self { id, kind, client_name: None, created_at_ms: now_ms(), expires_at_ms }
    }

    /// From the columns of `auth_tokens`.
    pub fn read(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: read::parsed(row, "token_id", TokenId::parse)?,
            kind: read::parsed(row, "kind", Kind::from_str_name)?,
            client_name: read::optional_text(row, "client_name")?,
            created_at_ms: number(row, "created_at_ms")?,
            expires_at_ms: read::optional_time(row, "expires_at_ms")?,
        })
    }

    pub fn into_message(self, holder: Member) -> auth::Token {
        auth::Token {
            id: self.id.to_string(),
            user: Some(auth::Member::from(holder).user()),
            created_at_ms: self.created_at_ms,
            expires_at_ms: self.expires_at_ms,
            kind: self.kind.into(),
            client: self.client_name.unwrap_or_default(),
        }
    }
}

/// A token that has not expired, of a current member of an active tenant.
pub struct ValidToken {
    pub token: Token,
    pub principal: Principal,
    /// The tenant's, read in the same statement.
    pub revision: u64,
}

/// A member or a guest who has proved who they are.
pub struct Principal {
    pub member: Member,
    /// Set if a bearer token proved it. Whatever they sign in ends with that token.
    pub bearer: Option<Bearer>,
    /// Set if the provider or the app proved it. A provider can then sign them out here.
    pub provider_session: Option<ProviderSession>,
}

pub struct Bearer {
    pub id: TokenId,
    pub expires_at_ms: Option<u64>,
}

pub struct ProviderSession {
    pub subject: String,
    /// The `sid` claim.
    pub id: Option<String>,
}

impl Principal {
    /// For someone who needs no proof: a new guest, or a member whom an administrator names.
    pub fn new(member: Member) -> Self {
        Self { member, bearer: None, provider_session: None }
    }

    /// When a token of theirs expires that would last `lifetime_ms`.
    pub fn expiry_ms(&self, lifetime_ms: u64) -> u64 {
        let lifetime_ms =
            if self.member.is_guest() { lifetime_ms.min(GUEST_LIFETIME_MS) } else { lifetime_ms };
        let limit_ms = self.bearer.as_ref().and_then(|bearer| bearer.expires_at_ms);
        (now_ms() + lifetime_ms).min(limit_ms.unwrap_or(u64::MAX))
    }
}
