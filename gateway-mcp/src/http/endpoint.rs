//! The HTTP side of `/mcp` and `/g/mcp`. Once a request is admitted and read, rmcp takes over.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use futures::{FutureExt as _, StreamExt as _};
use http_body_util::{BodyExt as _, LengthLimitError, Limited};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientNotification, ErrorCode},
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use serde_json::Value;
use tabwire_platform::http::{Expendable, Stopping, UnauthenticatedConnection};
use tabwire_tenancy::TenantContext;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tower::{Layer as _, ServiceExt as _, service_fn};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::{
    Gateway,
    admit::admission::{Admitted, Entrance, SESSION_ID},
    call::integers,
    http::{
        capacity::Place,
        exchange::{Exchange, cancellation_key, client},
        reply::{self, Asides, Refused, refused},
    },
    mcp::handler::Handler,
    notices,
};

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Endpoint {
    gateway: Arc<Gateway>,
    entrance: Entrance,
    cors: CorsLayer,
    mcp: StreamableHttpService<Handler, NeverSessionManager>,
}

pub fn routes(gateway: Arc<Gateway>) -> Router {
    route("/mcp", Entrance::People, gateway.clone()).merge(route("/g/mcp", Entrance::Agents, gateway))
}

fn route(path: &str, entrance: Entrance, gateway: Arc<Gateway>) -> Router {
    // Stateless, because rmcp's own sessions live in one process. Host is checked before this route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let (handler, origins) = (Handler(gateway.clone()), gateway.allowed_origins.clone());
    let mcp = StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origin.to_str().is_ok_and(|origin| origins.allows(origin))
        }))
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([SESSION_ID, header::WWW_AUTHENTICATE]);
    let route = any(receive);
    Router::new()
        .route(path, route.clone())
        .route(&format!("{path}/"), route)
        .with_state(Arc::new(Endpoint { gateway, entrance, cors, mcp }))
}

/// Only a browser sends an Origin, so the other clients are spared the cost of CORS.
async fn receive(State(endpoint): State<Arc<Endpoint>>, site: TenantContext, request: Request) -> Response {
    if !request.headers().contains_key(header::ORIGIN) {
        return serve(endpoint, site, request).await;
    }
    let cors = endpoint.cors.clone();
    let serve =
        service_fn(move |request| serve(endpoint.clone(), site.clone(), request).never_error().boxed());
    let Ok(response) = cors.layer(serve).oneshot(request).boxed().await;
    response
}

async fn serve(endpoint: Arc<Endpoint>, site: TenantContext, request: Request) -> Response {
    // Asked first, so that a refusal is cheap. But only a request that is admitted takes a place.
    if endpoint.gateway.capacity.is_full_for(site.name()) {
        let busy = "unavailable: The relay is too busy (MAX_REQUESTS_AT_ONCE), and nothing ran. Try again.";
        return refused(StatusCode::SERVICE_UNAVAILABLE, busy).into_response();
    }
    match endpoint.gateway.admit(&site, endpoint.entrance, request.headers()).await {
        Ok(admitted) => {
            request
                .extensions()
                .get()
                .inspect(|unauthenticated: &&UnauthenticatedConnection| unauthenticated.authenticate());
            let (is_member, place) =
                (admitted.is_member(), Arc::new(endpoint.gateway.capacity.take(site.name())));
            let mut response = tokio::select! {
                biased;
                response = endpoint.serve_admitted(admitted, place.clone(), request) => response.into_response(),
                never = place.expire() => match never {},
            };
            // A stream keeps its exchange for as long as it lasts.
            place.leave();
            if !is_member {
                response.extensions_mut().insert(Expendable);
            }
            response
        }
        Err(refused @ Refused(StatusCode::UNAUTHORIZED, ..)) => {
            let challenge = challenge(&site, endpoint.entrance, request.headers());
            ([(header::WWW_AUTHENTICATE, challenge)], refused).into_response()
        }
        Err(refused) => refused.into_response(),
    }
}

/// Tells a person's client where to sign in, by RFC 9728.
fn challenge(site: &TenantContext, entrance: Entrance, headers: &HeaderMap) -> String {
    let error = if headers.contains_key(header::AUTHORIZATION) { ", error=\"invalid_token\"" } else { "" };
    if entrance == Entrance::Agents {
        return format!("Bearer realm=\"agents\"{error}");
    }
    let metadata =
        format!("{}/.well-known/oauth-protected-resource{}", site.origin.as_str(), site.path("/mcp"));
    format!("Bearer resource_metadata=\"{metadata}\"{error}")
}

async fn read_body(body: Body) -> Result<Bytes, Refused> {
    match timeout(BODY_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(refused(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The request body is over the limit of 1 MiB. Send smaller arguments.",
        )),
        Ok(Err(error)) => {
            Err(refused(StatusCode::BAD_REQUEST, &format!("The request body broke off: {error}.")))
        }
        Err(_) => Err(refused(StatusCode::REQUEST_TIMEOUT, "The request body did not arrive within 30 s.")),
    }
}

pub fn not_json(error: serde_json::Error) -> Refused {
    Refused(
        StatusCode::BAD_REQUEST,
        ErrorCode::PARSE_ERROR,
        format!("The request body is not JSON: {error}."),
    )
}

fn stopping(head: &Parts) -> Stopping {
    head.extensions.get().cloned().unwrap_or_default()
}

impl Endpoint {
    async fn serve_admitted(
        self: Arc<Self>,
        admitted: Arc<Admitted>,
        place: Arc<Place>,
        request: Request,
    ) -> Result<Response, Refused> {
        let (head, body) = request.into_parts();
        if head.method == Method::GET && admitted.session.is_some() {
            self.announce_agent(&admitted, b"").await;
            let notices = Box::pin(notices::of_session(&self.gateway, admitted, stopping(&head))).await;
            let notices =
                notices.map_err(|full| refused(StatusCode::TOO_MANY_REQUESTS, &full.to_string()))?;
            return Ok(reply::events(notices.map(|notice| notice.to_message().to_string())));
        }
        if head.method != Method::POST {
            let rule = "This endpoint takes POST, and GET with an Mcp-Session-Id.";
            return Err(refused(StatusCode::METHOD_NOT_ALLOWED, rule));
        }
        let mut body = read_body(body).await?;
        if let Cow::Owned(marked) = integers::mark(&body) {
            body = marked.into();
        }
        self.announce_agent(&admitted, &body).await;
        let serve = async move |asides| {
            if body.trim_ascii_start().starts_with(b"[") {
                Box::pin(self.serve_batch(admitted, place, asides, head, &body)).await.into_response()
            } else {
                self.serve_message(admitted, place, asides, head, body).await.into_response()
            }
        };
        Ok(reply::promptly(|asides| serve(asides).boxed()).await)
    }

    /// An agent asks for its seat with whatever it sends first, so the operator can answer before a call waits.
    async fn announce_agent(&self, admitted: &Admitted, body: &[u8]) {
        if self.entrance == Entrance::Agents {
            let message: Value = serde_json::from_slice(body).unwrap_or_default();
            let named = ["/params/clientInfo", "/params/_meta/io.modelcontextprotocol~1clientInfo"]
                .into_iter()
                .find_map(|path| serde_json::from_value(message.pointer(path)?.clone()).ok());
            let caller = admitted.caller(named.map(client));
            Box::pin(self.gateway.agents.seat(&caller, &admitted.token, Duration::ZERO)).await.ok();
        }
    }

    pub async fn serve_message(
        &self,
        admitted: Arc<Admitted>,
        place: Arc<Place>,
        asides: Asides,
        mut head: Parts,
        body: Bytes,
    ) -> Result<Response, Refused> {
        let exchange = Arc::new(Exchange {
            admitted,
            asides,
            stopping: stopping(&head),
            place,
            new_session_id: OnceLock::new(),
            cancelled: CancellationToken::new(),
        });
        head.extensions.insert(exchange.clone());
        let mut response =
            self.mcp.handle(Request::from_parts(head, Body::from(body.clone()))).await.map(Body::new);

        if response.status() == StatusCode::ACCEPTED {
            self.take_notification(&exchange.admitted, &body).await;
        } else if response.status().is_client_error() {
            // Without sessions of its own, rmcp refuses a client's answer.
            let message = serde_json::from_slice(&body).map_err(not_json)?;
            if self.gateway.take_answer(&exchange.admitted, &message).await {
                return Ok(StatusCode::ACCEPTED.into_response());
            }
        } else if exchange.cancelled.is_cancelled() {
            // A cancelled request gets no response, and an empty stream is how HTTP says so.
            return Ok([(header::CONTENT_TYPE, "text/event-stream")].into_response());
        } else if let Some(id) = exchange.new_session_id.get().and_then(|id| id.parse().ok()) {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }

    /// Without sessions of its own, rmcp accepts a notification and tells nobody.
    async fn take_notification(&self, admitted: &Admitted, body: &[u8]) {
        if let Some(session_id) = admitted.session_id()
            && let Ok(ClientJsonRpcMessage::Notification(message)) = serde_json::from_slice(body)
            && let ClientNotification::CancelledNotification(cancelled) = message.notification
            && let Some(request) = cancelled.params.request_id
        {
            self.gateway.signals.raise(&cancellation_key(session_id, &request), "").await;
        }
    }
}
