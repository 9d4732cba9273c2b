//! The signed-in user of a browser, for pages outside the auth service.

use axum::{
    http::HeaderMap,
    response::{IntoResponse as _, Redirect, Response},
};
use maud::{Markup, html};
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{Member, VerifySignInRequest, auth_client::AuthClient};
use tabwire_tenancy::TenantContext;
use tonic::Code;
use url::form_urlencoded::byte_serialize;

use crate::{cookies, problem::Problem};

/// The member or guest who is signed in, if anyone is.
pub async fn visitor(
    auth: &Channel,
    site: &TenantContext,
    headers: &HeaderMap,
) -> Result<Option<Member>, Problem> {
    let Some(secret) = cookies::read(site, headers, cookies::SESSION) else { return Ok(None) };
    let request = VerifySignInRequest { tenant: site.name().into(), secret };
    match AuthClient::new(auth.clone()).verify_sign_in(request).await {
        Ok(member) => Ok(Some(member.into_inner())),
        Err(status) if status.code() == Code::Unauthenticated => Ok(None),
        Err(_) => Err(Problem::unavailable()),
    }
}

/// The same, or else the response that sends them to sign in and back to `route`.
pub async fn signed_in(
    auth: &Channel,
    site: &TenantContext,
    headers: &HeaderMap,
    route: &str,
) -> Result<Member, Response> {
    let member = visitor(auth, site, headers).await.map_err(Problem::into_response)?;
    member.ok_or_else(|| sign_in_redirect(site, route).into_response())
}

/// Of the sign-in page that leads on to `route`.
pub fn sign_in_path(site: &TenantContext, route: &str) -> String {
    let then: String = byte_serialize(route.as_bytes()).collect();
    site.path(&format!("/oauth/sign-in?then={then}"))
}

pub fn sign_in_redirect(site: &TenantContext, route: &str) -> Redirect {
    Redirect::to(&sign_in_path(site, route))
}

/// Names the member, with a button that signs them out and leads to `route`. A guest first gives up their seats.
pub fn sign_out_form(site: &TenantContext, member: &Member, route: &str) -> Markup {
    let action = if member.is_guest() { "/i" } else { "/oauth/sign-out" };
    html! {
        form.signed-in method="post" action=(site.path(action)) {
            input type="hidden" name="choice" value="sign-out";
            input type="hidden" name="then" value=(route);
            span { "Signed in as " strong { bdi { (member.name) } } @if member.is_guest() { ", a guest" } }
            button.quiet { "Sign out" }
        }
    }
}
