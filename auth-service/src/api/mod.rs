//! The HTTP API for a tenant's back end. openapi.json describes it.

mod audit;
mod backend;
mod error;
mod users;

use std::sync::{Arc, LazyLock};

use axum::{
    Json, Router,
    http::StatusCode,
    middleware,
    routing::{MethodRouter, any, delete, get, post},
};
use serde_json::{Value, json};
use tabwire_tenancy::{Directory, TenantContext};

use self::{backend::Api, error::ApiError};
use crate::components::Components;

const BASE: &str = "/api/v1";
static OPENAPI: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("openapi.json")).expect("the document is JSON"));

pub fn routes(components: Arc<Components>, directory: &Arc<Directory>) -> Router {
    let mut routes = Router::new().route("/api/{*rest}", any(no_such_route));
    for (path, handler) in operations() {
        routes = routes.route(&format!("{BASE}{path}"), handler);
    }
    let routes = directory.serve(routes.with_state(Arc::new(Api::new(components))));
    routes.route_layer(middleware::map_response(error::as_json))
}

fn operations() -> [(&'static str, MethodRouter<Arc<Api>>); 7] {
    [
        ("/users/{sub}", delete(users::remove)),
        ("/users/{sub}/restore", post(users::restore)),
        ("/users/{sub}/sign-out", post(users::sign_out)),
        ("/users/{sub}/clients", get(users::list_clients)),
        ("/users/{sub}/clients/{id}", delete(users::revoke_client)),
        ("/audit", get(audit::list)),
        ("/openapi.json", get(openapi)),
    ]
}

async fn openapi(context: TenantContext) -> Json<Value> {
    let mut document = OPENAPI.clone();
    document["servers"] = json!([{"url": context.url(BASE)}]);
    Json(document)
}

async fn no_such_route(context: TenantContext) -> ApiError {
    let message = format!("There is no such route. {}/openapi.json lists them.", context.url(BASE));
    ApiError::new(StatusCode::NOT_FOUND, message)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_document_has_each_route_and_no_other() {
        let documented: BTreeSet<_> =
            OPENAPI["paths"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(documented, operations().map(|(path, _)| path).into());
    }
}
