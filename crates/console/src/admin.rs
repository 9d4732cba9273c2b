//! What every handler is given: the signed-in administrator, their tenant, and the services to call.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse as _, Redirect, Response},
};
use tabwire_platform::grpc::{Channel, Peers};
use tabwire_proto::auth::Member;
use tabwire_tenancy::TenantContext;
use url::form_urlencoded::Serializer;

use crate::{notice::Notice, section::Section};

#[derive(Clone)]
pub struct Services {
    pub auth: Channel,
    pub audit: Channel,
    pub rooms: Peers,
}

/// One request of a signed-in administrator.
#[derive(Clone)]
pub struct Admin {
    pub context: TenantContext,
    pub member: Member,
    pub section: Section,
    /// What their last change did, if they have not been told yet.
    pub notice: Option<Notice>,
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

    /// Ends a change with a redirect, so that reloading does not repeat it.
    pub fn done(&self, notice: Notice) -> Response {
        (notice.to_cookie(&self.context), Redirect::to(&self.home())).into_response()
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.remove().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}
