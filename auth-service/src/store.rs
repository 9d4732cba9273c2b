//! The auth service's tables.

use sqlx::Result;
use tabwire_platform::{hex_digest, sql::Pool};
use tabwire_proto::{
    auth::{Token, VerifyTokenReply, session_keys::Key},
    link::User,
};

#[derive(Clone)]
pub struct Store(pub Pool);

impl Store {
    /// Adds a token, or gives an existing one a new secret.
    pub async fn put_token(&self, tenant: &str, id: &str, user: &User, secret: &str, now: u64) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        sqlx::query(
            "INSERT INTO auth_users (tenant, user_id, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(tenant)
        .bind(&user.id)
        .bind(&user.name)
        .execute(&mut *transaction)
        .await?;
        sqlx::query(
            "INSERT INTO auth_tokens (tenant, token_id, digest, user_id, created_at_ms) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (tenant, token_id) DO UPDATE SET digest = $3, created_at_ms = $5
             WHERE auth_tokens.digest <> $3",
        )
        .bind(tenant)
        .bind(id)
        .bind(hex_digest(secret))
        .bind(&user.id)
        .bind(now as i64)
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await
    }

    pub async fn verify(&self, tenant: &str, secret: &str) -> Result<Option<VerifyTokenReply>> {
        // One statement, so the generation is the one at which the token was seen.
        let row: Option<(String, String, i64)> = sqlx::query_as(
            "SELECT user_id, name, (SELECT generation FROM auth_revocations)
             FROM auth_tokens JOIN auth_users USING (tenant, user_id) WHERE tenant = $1 AND digest = $2",
        )
        .bind(tenant)
        .bind(hex_digest(secret))
        .fetch_optional(&self.0)
        .await?;
        Ok(row.map(|(id, name, generation)| VerifyTokenReply {
            user: member(id, name),
            generation: generation as u64,
        }))
    }

    pub async fn tokens(&self, tenant: &str) -> Result<Vec<Token>> {
        let rows: Vec<(String, String, String, i64)> = sqlx::query_as(
            "SELECT token_id, user_id, name, created_at_ms FROM auth_tokens JOIN auth_users USING (tenant, user_id)
             WHERE tenant = $1 ORDER BY created_at_ms, token_id",
        )
        .bind(tenant)
        .fetch_all(&self.0)
        .await?;
        let token =
            |(id, user_id, name, at)| Token { id, user: member(user_id, name), created_at_ms: at as u64 };
        Ok(rows.into_iter().map(token).collect())
    }

    pub async fn delete_tokens(&self, tenant: &str, token_ids: &[String]) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        for id in token_ids {
            sqlx::query("DELETE FROM auth_tokens WHERE tenant = $1 AND token_id = $2")
                .bind(tenant)
                .bind(id)
                .execute(&mut *transaction)
                .await?;
        }
        sqlx::query("UPDATE auth_revocations SET generation = generation + 1")
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await
    }

    pub async fn generation(&self) -> Result<u64> {
        let generation: i64 =
            sqlx::query_scalar("SELECT generation FROM auth_revocations").fetch_one(&self.0).await?;
        Ok(generation as u64)
    }

    /// Makes the first key if there is none. Of replicas that race to, one wins.
    pub async fn session_keys(&self) -> anyhow::Result<Vec<Key>> {
        sqlx::query("INSERT INTO auth_session_keys (key_id, secret) VALUES (1, $1) ON CONFLICT DO NOTHING")
            .bind(hex::encode(rand::random::<[u8; 32]>()))
            .execute(&self.0)
            .await?;
        let rows: Vec<(i64, String)> =
            sqlx::query_as("SELECT key_id, secret FROM auth_session_keys ORDER BY key_id")
                .fetch_all(&self.0)
                .await?;
        rows.into_iter()
            .map(|(id, secret)| Ok(Key { id: id.try_into()?, secret: hex::decode(secret)? }))
            .collect()
    }
}

fn member(id: String, name: String) -> Option<User> {
    Some(User { id, name, guest: false })
}
