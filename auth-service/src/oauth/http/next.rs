//! What follows a sign-in.

use serde::{Deserialize, Serialize};

use crate::{browser::sign_in_route, oauth::authorization::Authorization};

#[derive(Clone, Deserialize, Serialize)]
pub enum Next {
    Allow(Authorization),
    /// One of the tenant's own routes.
    Visit(String),
    /// The invite with this secret.
    Join(String),
}

impl Next {
    /// The tenant's route at which such a sign-in begins.
    pub fn start_route(&self) -> String {
        match self {
            Self::Allow(authorization) => authorization.route(),
            Self::Visit(route) => sign_in_route(route),
            Self::Join(invite) => format!("/i#{invite}"),
        }
    }
}
