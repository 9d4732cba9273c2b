//! Admits a tenant's administrators, and nobody else. It also answers each form with a redirect, so that neither
//! Back nor a reload sends it again.

use axum::{
    body::Bytes,
    extract::{FromRequest as _, Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse as _, Redirect, Response},
};
use maud::html;
use tabwire_proto::auth::Member;
use tabwire_tenancy::TenantContext;
use tabwire_web::{card, sign_in_redirect, sign_out_form, signed_in, visitor};

use crate::{
    admin::{Admin, Services},
    draft::Draft,
    failure::Failure,
    layout,
    report::{Outcome, Report},
    section::{Section, own_route},
};

/// Middleware for every route.
pub async fn require_admin(
    State(services): State<Services>,
    context: TenantContext,
    request: Request,
    next: Next,
) -> Result<Response, Response> {
    if request.method().is_safe() {
        visit(services, context, request, next).await
    } else {
        submit(services, context, request, next).await
    }
}

/// A handler's [`Failure`] becomes a page.
async fn visit(
    services: Services,
    context: TenantContext,
    mut request: Request,
    next: Next,
) -> Result<Response, Response> {
    let section = Section::of(request.uri().path());
    let here = request.uri().path_and_query().map_or(section.route(), |route| route.as_str()).to_owned();
    let member = signed_in(&services.auth, &context, request.headers(), &here).await?;
    if !member.admin {
        return Err(forbidden(&context, &member));
    }
    let report = Report::read(&context, request.headers(), &here);
    let report = report.filter(|report| !report.draft.is_someone_elses(&member.id));
    let admin = Admin { context, member, section, here, report, services };
    request.extensions_mut().insert(admin.clone());
    let mut response = next.run(request).await;
    if let Some(failure) = response.extensions_mut().remove::<Failure>() {
        response = layout::failure_page(&admin, &failure);
    }
    // What was typed waits for a page that can show it.
    let shown =
        admin.report.filter(|report| report.notice().is_some() || !response.status().is_server_error());
    Ok((shown.map(|_| Report::clear(&admin.context)), response).into_response())
}

/// Unless the handler acts, this leads back to the form, with what was typed.
async fn submit(
    services: Services,
    context: TenantContext,
    request: Request,
    next: Next,
) -> Result<Response, Response> {
    let (head, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await;
    let body = body.map_err(|rejection| rejection.into_response())?;
    let section = Section::of(head.uri.path());
    let draft = Draft::parse(head.uri.path(), &body);
    let from = draft.get("from").and_then(own_route);
    let here = from.unwrap_or(section.route()).to_owned();
    let not_done = |outcome, redirect: Redirect| {
        (Report::new(&here, outcome, draft.clone()).to_cookie(&context), redirect).into_response()
    };
    let failed = |failure| not_done(Outcome::Failed(failure), Redirect::to(&context.path(&here)));

    let member = visitor(&services.auth, &context, &head.headers).await;
    let member = member.map_err(|problem| failed(problem.into()))?;
    let member = member.ok_or_else(|| not_done(Outcome::SignedOut, sign_in_redirect(&context, &here)))?;
    if !member.admin {
        return Err(forbidden(&context, &member));
    }
    if draft.is_someone_elses(&member.id) {
        let failure = Failure::conflict(
            "Someone else has signed in since that page was shown, so nothing has changed.",
        );
        let report = Report::new(&here, Outcome::Failed(failure), Draft::default());
        return Err((report.to_cookie(&context), Redirect::to(&context.path(&here))).into_response());
    }
    let mut request = Request::from_parts(head, body.into());
    let admin =
        Admin { context: context.clone(), member, section, here: here.clone(), report: None, services };
    request.extensions_mut().insert(admin.clone());
    let mut response = next.run(request).await;
    Ok(match response.extensions_mut().remove::<Failure>() {
        None => response,
        Some(failure) if from.is_some() => failed(failure),
        // It came from no page that could show this.
        Some(failure) => layout::failure_page(&admin, &failure),
    })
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
