//! Admits a tenant's administrators, and nobody else.

use axum::{
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse as _, Response},
};
use maud::html;
use tabwire_proto::auth::Member;
use tabwire_tenancy::TenantContext;
use tabwire_web::{card, sign_out_form, signed_in};

use crate::{
    admin::{Admin, Services},
    failure::Failure,
    layout,
    notice::Notice,
    section::Section,
};

/// Middleware for every route. It also renders a handler's [`Failure`] as a page.
pub async fn require_admin(
    State(services): State<Services>,
    context: TenantContext,
    mut request: Request,
    next: Next,
) -> Result<Response, Response> {
    let section = Section::of(request.uri().path());
    let is_visit = request.method().is_safe();
    // Signing in cannot lead back to a form's submission, so that leads to its section.
    let return_route = match request.uri().path_and_query() {
        Some(route) if is_visit => route.as_str(),
        _ => section.route(),
    };
    let member = signed_in(&services.auth, &context, request.headers(), return_route).await?;
    if !member.admin {
        return Err(forbidden(&context, &member));
    }

    let notice = if is_visit { Notice::read(&context, request.headers()) } else { None };
    let clear_notice = notice.as_ref().map(|_| Notice::clear(&context));
    let admin = Admin { context, member, section, notice, services };
    request.extensions_mut().insert(admin.clone());
    let mut response = next.run(request).await;
    if let Some(failure) = response.extensions_mut().remove::<Failure>() {
        response = layout::failure_page(&admin, &failure);
    }
    Ok((clear_notice, response).into_response())
}

fn forbidden(context: &TenantContext, member: &Member) -> Response {
    let body = html! {
        @if member.is_guest() { p { "You are a guest here. To use the console, sign in as an administrator." } }
        @else { p { "You are a member here, but not an administrator. Ask one to make you one, or sign in as someone else." } }
        (sign_out_form(context, member, Section::Overview.route()))
    };
    (StatusCode::FORBIDDEN, card(context.tenant.title(), "The console is for administrators", body))
        .into_response()
}
