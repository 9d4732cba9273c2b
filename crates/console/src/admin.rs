//! What every handler is given: the signed-in administrator, their tenant, and the services to call.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse as _, Redirect, Response},
};
use maud::{Markup, html};
use tabwire_platform::grpc::{Channel, Peers};
use tabwire_proto::auth::Member;
use tabwire_tenancy::TenantContext;
use tabwire_web::{form_key, shown_to};
use url::form_urlencoded::{self, Serializer};

use crate::{
    adapter::Adapter,
    draft::Draft,
    notice::Notice,
    report::{Outcome, Report},
    section::{Section, own_route},
};

#[derive(Clone)]
pub struct Services {
    pub auth: Channel,
    pub audit: Channel,
    pub rooms: Peers,
    pub adapter: Adapter,
}

/// One request of a signed-in administrator.
#[derive(Clone)]
pub struct Admin {
    pub context: TenantContext,
    pub member: Member,
    pub section: Section,
    /// The route and query of the page that they see, or whose form they have sent.
    pub here: String,
    /// What became of their last form, if they have not been told yet.
    pub report: Option<Report>,
    pub services: Services,
}

impl Admin {
    pub fn tenant(&self) -> String {
        self.context.name().into()
    }

    pub fn actor(&self) -> String {
        self.member.id.clone()
    }

    /// The path of the section that they are in.
    pub fn home(&self) -> String {
        self.context.path(self.section.route())
    }

    /// The tenant's path for `route`, with the parameters that have a value.
    pub fn link(&self, route: &str, parameters: &[(&str, &str)]) -> String {
        let given = parameters.iter().filter(|(_, value)| !value.is_empty());
        let query = Serializer::new(String::new()).extend_pairs(given).finish();
        [&*self.context.path(route), if query.is_empty() { "" } else { "?" }, &query].concat()
    }

    /// The same, for a page that leads back to this place in a list.
    pub fn link_with_return(&self, route: &str, parameters: &[(&str, &str)]) -> String {
        let back = if self.here == self.section.route() { "" } else { &self.here };
        self.link(route, &[parameters, &[("back", back)]].concat())
    }

    /// The route of the list that they came from.
    pub fn return_route(&self) -> String {
        let query = self.here.split_once('?').map_or("", |(_, query)| query);
        let back = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "back");
        back.as_ref().and_then(|(_, route)| own_route(route)).unwrap_or(self.section.route()).into()
    }

    /// The hidden fields that every posted form has.
    pub fn form_fields(&self) -> Markup {
        html! { input type="hidden" name="from" value=(self.here); (form_key()) (shown_to(&self.member.id)) }
    }

    /// What they typed into a field of the form that posts to `action`, if that form was not accepted.
    pub fn typed(&self, action: &str, field: &str) -> Option<&str> {
        self.report.as_ref().filter(|report| report.draft.is_for(action))?.draft.get(field)
    }

    pub fn notice(&self) -> Option<&Notice> {
        self.report.as_ref()?.notice()
    }

    /// Ends a change, at the page with its form.
    pub fn done(&self, notice: Notice) -> Response {
        self.done_at(&self.here, notice)
    }

    /// Ends a change that had a page of its own.
    pub fn done_and_return(&self, notice: Notice) -> Response {
        self.done_at(&self.return_route(), notice)
    }

    pub fn done_at(&self, route: &str, notice: Notice) -> Response {
        let report = Report::new(route, Outcome::Done(notice), Draft::default());
        (report.to_cookie(&self.context), Redirect::to(&self.context.path(route))).into_response()
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.remove().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}
