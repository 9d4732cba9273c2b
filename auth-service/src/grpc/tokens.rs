//! The `Tokens` service.

use std::sync::Arc;

use tabwire_ids::TokenId;
use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::{
    CreateTokenReply, CreateTokenRequest, ListTokensReply, ListTokensRequest, RevokeTokenReply,
    RevokeTokenRequest, revoke_token_request::Target, tokens_server::Tokens,
};
use tonic::{Request, Response, Result, Status};

use crate::{
    components::Components,
    members::{self, admin, owner},
    once::Repeatable,
    tenants::parse_id,
    time::DAY_MS,
    tokens::{self, Principal, listing},
};

const MAX_LIFETIME_MS: u64 = 3_660 * DAY_MS;

#[tonic::async_trait]
impl Tokens for Components {
    async fn create(
        self: Arc<Self>,
        request: Request<CreateTokenRequest>,
    ) -> Result<Response<CreateTokenReply>> {
        let CreateTokenRequest { tenant, user_name, actor, lifetime_ms, by_id, idempotency_key } =
            request.into_inner();
        if lifetime_ms.is_some_and(|lifetime| !(1..=MAX_LIFETIME_MS).contains(&lifetime)) {
            return Err(Status::invalid_argument("a token's lifetime is more than 0, and at most ten years"));
        }
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let request = Repeatable::new(&self.keyring, "token", &actor, &idempotency_key);
        if let Some((valid, secret)) = tokens::made_earlier(&mut tx, &request).await? {
            let id = &valid.token.id;
            let secret = secret
                .ok_or(Status::already_exists(format!("this request has made the token {id} already")))?;
            let token = Some(valid.token.into_message(valid.principal.member));
            return Ok(Response::new(CreateTokenReply { token, secret, member_added: false }));
        }
        let found = if by_id {
            members::get(&mut tx, &user_name).await?
        } else {
            admin::find(&mut tx, &user_name).await?
        };
        let member_added = found.is_none();
        let holder = Principal::new(match found {
            Some(member) if !member.is_guest() => member,
            None if !by_id => admin::add_named(&mut tx, &user_name).await?,
            _ => return Err(admin::no_such_member().into()),
        });
        let expires_at_ms = lifetime_ms.map(|lifetime| now_ms() + lifetime);
        let (token, secret) = tokens::create_bearer(&mut tx, &holder, expires_at_ms).await?;
        request.remember(&mut tx, &token.id, Some(&secret)).await?;
        tx.commit().await?;
        let token = Some(token.into_message(holder.member));
        Ok(Response::new(CreateTokenReply { token, secret, member_added }))
    }

    async fn list(self: Arc<Self>, request: Request<ListTokensRequest>) -> Result<Response<ListTokensReply>> {
        let request = request.into_inner();
        let tenant = parse_id(&request.tenant)?;
        self.tenants.get(&tenant).await?;
        let page = listing::of_tenant(&self.store, &tenant, &request).await?;
        let tokens = page.items.into_iter().map(|(token, holder)| token.into_message(holder)).collect();
        Ok(Response::new(ListTokensReply { tokens, more: page.has_more }))
    }

    async fn revoke(
        self: Arc<Self>,
        request: Request<RevokeTokenRequest>,
    ) -> Result<Response<RevokeTokenReply>> {
        let RevokeTokenRequest { tenant, target, actor } = request.into_inner();
        let no_such_token = || Status::not_found("there is no such token; `tabwire token list` shows them");
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let revoked = match target.ok_or(Status::invalid_argument("name a token or a user"))? {
            Target::TokenId(id) => {
                let id =
                    TokenId::parse(&id.trim().to_lowercase().replace('\0', "")).ok_or_else(no_such_token)?;
                owner::protect(&mut tx, &id).await?;
                tokens::revoke(&mut tx, &id, "token_revoked").await?
            }
            Target::UserName(user) => {
                let member = admin::get_member_or_guest(&mut tx, &user).await?;
                owner::protect(&mut tx, &member.id).await?;
                tokens::revoke_all_of(&mut tx, &[member.id]).await?
            }
        };
        if revoked == 0 {
            return Err(no_such_token());
        }
        tx.commit().await?;
        Ok(Response::new(RevokeTokenReply { revoked }))
    }
}
