//! The `Tokens` service.

use std::{collections::HashSet, sync::Arc};

use tabwire_platform::clock::now_ms;
use tabwire_proto::{
    audit,
    auth::{
        CreateTokenReply, CreateTokenRequest, ListTokensReply, ListTokensRequest, Member, RevokeTokenReply,
        RevokeTokenRequest, revoke_token_request::Target, token::Kind, tokens_server::Tokens,
    },
};
use tonic::{Request, Response, Result, Status};

use crate::{
    Core,
    change::Change,
    chores::DAY_MS,
    people::{self, source},
    tokens::{self, Proof},
};

const MAX_LIFETIME_MS: u64 = 3_660 * DAY_MS;

async fn add_member(change: &mut Change, name: String) -> Result<Member> {
    let member = people::check(Member { name, source: source::ADDED.into(), ..Member::default() })?;
    // Whoever types an email means its owner.
    let as_email = Member { email: member.name.to_lowercase(), ..member.clone() };
    let roster = change.roster_around(&as_email).await?;
    if let Some(removed) = roster.removed_as(&as_email, None) {
        return Err(people::was_removed(&removed.member));
    }
    let id = roster.free_id(&member.id, &HashSet::new());
    Ok(change.put_member(&roster, None, Member { id, ..member }).await?)
}

#[tonic::async_trait]
impl Tokens for Core {
    async fn create(
        self: Arc<Self>,
        request: Request<CreateTokenRequest>,
    ) -> Result<Response<CreateTokenReply>> {
        let CreateTokenRequest { tenant, user_name, actor, lifetime_ms, by_id } = request.into_inner();
        if lifetime_ms.is_some_and(|lifetime| !(1..=MAX_LIFETIME_MS).contains(&lifetime)) {
            return Err(Status::invalid_argument("a token's lifetime is more than 0, and at most ten years"));
        }
        let mut change = self.administer(&tenant, &actor).await?;
        let known = if by_id {
            let member =
                change.member(&user_name.replace('\0', " ")).await?.filter(|member| !member.is_guest());
            Some(member.ok_or(Status::not_found("there is no such member"))?)
        } else {
            change.find_member(&user_name).await?
        };
        let (member, member_added) = match known {
            Some(member) => (member, false),
            None => (add_member(&mut change, user_name).await?, true),
        };
        let (token, secret) = (
            tokens::new_token(Kind::Bearer, &member, lifetime_ms.map(|life| now_ms() + life)),
            tokens::new_secret(),
        );
        change.record(audit::Kind::Grant, "token_created", &member.id, &token.id);
        change.put_token(&token, &Proof::of(member), &secret).await?;
        change.commit().await?;
        Ok(Response::new(CreateTokenReply { token: Some(token), secret, member_added }))
    }

    async fn list(self: Arc<Self>, request: Request<ListTokensRequest>) -> Result<Response<ListTokensReply>> {
        let ListTokensRequest { tenant, after } = request.into_inner();
        let select = sqlx::query(
            "SELECT * FROM auth_tokens JOIN auth_people USING (tenant, user_id)
             WHERE token_id > $1 AND COALESCE(expires_at_ms, $2 + 1) > $2 AND tenant = $3 ORDER BY token_id LIMIT $4",
        );
        let select = select.bind(after.replace('\0', "")).bind(now_ms() as i64);
        let (tokens, more) = self.page(select, &tenant, |row| tokens::token(&row)).await?;
        Ok(Response::new(ListTokensReply { tokens, more }))
    }

    async fn revoke(
        self: Arc<Self>,
        request: Request<RevokeTokenRequest>,
    ) -> Result<Response<RevokeTokenReply>> {
        let RevokeTokenRequest { tenant, target, actor } = request.into_inner();
        let mut change = self.administer(&tenant, &actor).await?;
        let revoked = match target.ok_or(Status::invalid_argument("name a token or a user"))? {
            Target::TokenId(id) => {
                let id = id.trim().to_lowercase().replace('\0', "");
                change.spare_owner(&id).await?;
                change.end_token(&id, "token_revoked").await?.into()
            }
            Target::UserName(user) => {
                let member = change.known_member(&user).await?;
                change.spare_owner(&member.id).await?;
                change.end_tokens_of(&[&member.id], true).await?
            }
        };
        if revoked == 0 {
            return Err(Status::not_found("there is no such token; `tabwire token list` shows them"));
        }
        change.commit().await?;
        Ok(Response::new(RevokeTokenReply { revoked }))
    }
}
