//! Making, listing and revoking bearer tokens.

use std::sync::Arc;

use tabwire_platform::{clock::now_ms, grpc::unavailable, random};
use tabwire_proto::{
    auth::{
        CreateTokenReply, CreateTokenRequest, ListTokensReply, ListTokensRequest, RevokeTokenReply,
        RevokeTokenRequest, Token, revoke_token_request::Target, tokens_server::Tokens,
    },
    link::User,
};
use tonic::{Request, Response, Result, Status};

use crate::{owner, revocations, store::Store};

const MAX_NAME_CHARS: usize = 64;
const SECRET_PREFIX: &str = "tw_";
/// 52 characters hold 256 bits.
const SECRET_LENGTH: usize = 52;

pub fn new_secret() -> String {
    random::id(SECRET_PREFIX, SECRET_LENGTH)
}

pub fn is_secret(text: &str) -> bool {
    random::is_id(text, SECRET_PREFIX, SECRET_LENGTH)
}

fn user_named(name: &str) -> Result<User> {
    let words: Vec<_> = name.split_whitespace().collect();
    let name = words.join(" ");
    let is_plain = |character: char| character.is_alphanumeric() || " .-_@+'".contains(character);
    if !name.chars().any(char::is_alphanumeric)
        || name.chars().count() > MAX_NAME_CHARS
        || !name.chars().all(is_plain)
    {
        let rule = format!("a user's name is 1 to {MAX_NAME_CHARS} letters, digits, spaces or any of .-_@+'");
        return Err(Status::invalid_argument(rule));
    }
    Ok(User { id: words.join("-").to_lowercase(), name, guest: false })
}

#[tonic::async_trait]
impl Tokens for Store {
    async fn create(
        self: Arc<Self>,
        request: Request<CreateTokenRequest>,
    ) -> Result<Response<CreateTokenReply>> {
        let CreateTokenRequest { tenant, user_name } = request.into_inner();
        let (id, user, secret, now) =
            (random::id("tok_", 8), user_named(&user_name)?, new_secret(), now_ms());
        self.put_token(&tenant, &id, &user, &secret, now).await.map_err(unavailable)?;
        let token = Token { id, user: Some(user), created_at_ms: now };
        Ok(Response::new(CreateTokenReply { token: Some(token), secret }))
    }

    async fn list(self: Arc<Self>, request: Request<ListTokensRequest>) -> Result<Response<ListTokensReply>> {
        let tokens = self.tokens(&request.into_inner().tenant).await.map_err(unavailable)?;
        Ok(Response::new(ListTokensReply { tokens }))
    }

    async fn revoke(
        self: Arc<Self>,
        request: Request<RevokeTokenRequest>,
    ) -> Result<Response<RevokeTokenReply>> {
        let RevokeTokenRequest { tenant, target } = request.into_inner();
        let mut tokens = self.tokens(&tenant).await.map_err(unavailable)?;
        match target.ok_or(Status::invalid_argument("name a token or a user"))? {
            Target::TokenId(id) => tokens.retain(|token| token.id.eq_ignore_ascii_case(id.trim())),
            Target::UserName(name) => {
                let wanted = user_named(&name)?;
                tokens.retain(|token| token.user.as_ref().is_some_and(|user| user.id == wanted.id));
            }
        }
        let ids: Vec<_> = tokens.into_iter().map(|token| token.id).collect();
        if ids.is_empty() {
            return Err(Status::not_found("no such token; `tabwire token list` shows their ids"));
        }
        if ids.iter().any(|id| id == owner::TOKEN_ID) {
            let remedy =
                "the owner token comes from its file; to replace it, delete that file and restart the relay";
            return Err(Status::failed_precondition(remedy));
        }
        self.delete_tokens(&tenant, &ids).await.map_err(unavailable)?;
        tokio::time::sleep(revocations::SPREAD_TIME).await;
        Ok(Response::new(RevokeTokenReply { revoked: ids.len() as u32 }))
    }
}
