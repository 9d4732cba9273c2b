//! Admits a tenant's administrators, and nobody else.

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{StatusCode, request::Parts},
    middleware::Next,
    response::{IntoResponse as _, Redirect, Response},
};
use maud::html;
use tabwire_platform::grpc::{Channel, Peers};
use tabwire_proto::auth::Member;
use tabwire_tenancy::TenantContext;
use tabwire_web::{card, sign_out_form, signed_in};
use url::form_urlencoded::Serializer;

use crate::{failure::Failure, notice::Notice, section::Section, view};

#[derive(Clone)]
pub struct Services {
    pub auth: Channel,
    pub audit: Channel,
    pub rooms: Peers,
}

/// One request of a signed-in administrator.
#[derive(Clone)]
pub struct Admin {
    pub site: TenantContext,
    pub member: Member,
    pub section: Section,
    /// What their last change did, if they have not been told yet.
    pub notice: Option<Notice>,
    pub services: Services,
}

impl Admin {
    pub fn tenant(&self) -> String {
        self.site.name().into()
    }

    pub fn actor(&self) -> String {
        self.member.id.clone()
    }

    /// The path of the section that they are in.
    pub fn home(&self) -> String {
        self.site.path(self.section.route())
    }

    /// The tenant's path for `route`, with the parameters that have a value.
    pub fn link(&self, route: &str, parameters: &[(&str, &str)]) -> String {
        let given = parameters.iter().filter(|(_, value)| !value.is_empty());
        let query = Serializer::new(String::new()).extend_pairs(given).finish();
        [&*self.site.path(route), if query.is_empty() { "" } else { "?" }, &query].concat()
    }

    /// Ends a change with a redirect, so that reloading does not repeat it.
    pub fn done(&self, notice: Notice) -> Response {
        (notice.leave(&self.site), Redirect::to(&self.home())).into_response()
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.remove().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

/// Stands before every route. It also gives a handler's [`Failure`] its page.
pub async fn admit(
    State(services): State<Services>,
    site: TenantContext,
    mut request: Request,
    next: Next,
) -> Result<Response, Response> {
    let (section, is_visit) = (Section::of(request.uri().path()), request.method().is_safe());
    // Signing in cannot lead back to a form's submission, so that leads to its section.
    let visited = request.uri().path_and_query().filter(|_| is_visit);
    let return_route = visited.map_or(section.route(), |route| route.as_str());
    let member = signed_in(&services.auth, &site, request.headers(), return_route).await?;
    if !member.admin {
        return Err(turn_away(&site, &member));
    }

    let notice = Notice::read(&site, request.headers()).filter(|_| is_visit);
    let told = notice.as_ref().map(|_| Notice::clear(&site));
    let admin = Admin { site, member, section, notice, services };
    request.extensions_mut().insert(admin.clone());
    let mut response = next.run(request).await;
    if let Some(failure) = response.extensions_mut().remove::<Failure>() {
        response = view::failure_page(&admin, &failure);
    }
    Ok((told, response).into_response())
}

fn turn_away(site: &TenantContext, member: &Member) -> Response {
    let body = html! {
        @if member.is_guest() { p { "You are a guest here. To use the console, sign in as an administrator." } }
        @else { p { "You are a member here, but not an administrator. Ask one to make you one, or sign in as someone else." } }
        (sign_out_form(site, member, Section::Overview.route()))
    };
    (StatusCode::FORBIDDEN, card(site.tenant.title(), "The console is for administrators", body))
        .into_response()
}
