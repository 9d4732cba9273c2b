//! Refuses a request that came under a name which only points here for now (DNS rebinding).

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::HOST},
    middleware::{self, Next},
    response::IntoResponse as _,
};

use crate::origin::Origin;

const PROXY_HEADERS: [&str; 7] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
];

#[derive(Clone)]
pub enum HostCheck {
    /// This machine's names, and no proxy.
    Local,
    /// The public URL's name too, and any proxy.
    Hosted(Option<Origin>),
}

impl HostCheck {
    pub fn guard(self, routes: Router) -> Router {
        routes.layer(middleware::from_fn_with_state(
            self,
            async |State(check): State<Self>, request: Request, next: Next| match check.refusal(&request) {
                Some(refusal) => (StatusCode::FORBIDDEN, refusal).into_response(),
                None => next.run(request).await,
            },
        ))
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let headers = request.headers();
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let is_this_machine =
            || format!("http://{host}").parse().is_ok_and(|origin: Origin| origin.is_loopback());
        match self {
            Self::Local if !is_this_machine() => Some(
                "This relay is in local mode, and the Host header is not this machine. Use localhost or 127.0.0.1.\n",
            ),
            Self::Local if PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) => {
                Some("This relay is in local mode, and refuses proxied requests. Connect to it directly.\n")
            }
            Self::Hosted(public)
                if !public.as_ref().is_some_and(|public| public.is_named_by(host)) && !is_this_machine() =>
            {
                Some(
                    "The Host header is not this relay's name. Its operator sets that in TABWIRE_PUBLIC_URL.\n",
                )
            }
            _ => None,
        }
    }
}
