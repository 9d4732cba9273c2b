//! Revoking a token.

use axum::{Form, extract::Query};
use maud::html;
use serde::Deserialize;
use tabwire_proto::auth::{RevokeTokenRequest, Token, revoke_token_request, token::Kind};
use tonic::Code;

use super::{
    parts::{details, holder},
    service::client,
};
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    layout::Confirmation,
    listing::Listed as _,
    notice::Notice,
    view::named,
};

pub const ROUTE: &str = "/console/tokens/revoke";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    id: String,
    confirmed: bool,
}

pub async fn confirm_revocation(admin: Admin, Query(Target { id, .. }): Query<Target>) -> Result {
    let token = Token::find(&admin, &id).await?.ok_or_else(no_such_token)?;
    let holder = holder(&token);
    let consequences = html! {
        p {
            @match token.kind() {
                Kind::Bearer => { "This bearer token of " (holder) " stops working at once. So does whatever was signed in with it." }
                Kind::Client => { "The client " (named(&token.client)) " of " (holder) " is signed out at once." }
                Kind::Browser => { "This browser of " (holder) " is signed out at once." }
            }
        }
        (details(&token))
        @if token.kind() != Kind::Client && token.user.as_ref().is_some_and(|user| user.id == admin.member.id) {
            p.note.warn { "It is one of your own, so this may sign you out of the console." }
        }
    };
    let fields = &[("id", &*token.id)];
    Ok(Confirmation { action: "Revoke this token", consequences, route: ROUTE, fields }.ask(&admin))
}

pub async fn revoke(admin: Admin, Form(Target { id, confirmed }): Form<Target>) -> Result {
    let target = Some(revoke_token_request::Target::TokenId(id));
    let request = RevokeTokenRequest { tenant: admin.tenant(), actor: admin.actor(), target };
    match client(&admin).revoke(request).await {
        Ok(_) => {}
        Err(status) if status.code() == Code::NotFound => no_such_token().unless_gone_since(confirmed)?,
        Err(status) => return Err(status.into()),
    }
    Ok(admin.done_and_return(Notice::TokenRevoked))
}

fn no_such_token() -> Failure {
    Failure::not_found("There is no such token. It may have expired, or been revoked already.")
}
