//! `tabwire stdio`. It connects for each request, so it can start before the relay and outlive a restart.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleServer, ServerHandler, ServiceError, ServiceExt as _,
    model::{
        CallToolRequestParams, CallToolResponse, ClientCapabilities, ClientConfig, ClientResult,
        DiscoverResult, ErrorCode, InitializeRequestParams, InitializeResult, InputRequest,
        InputRequiredResult, InputResponses, ListResourceTemplatesResult, ListResourcesResult,
        ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerConfig, ServerRequest, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use serde_json::json;
use tabwire_gateway_mcp::{resources, tool_error, tools};
use tabwire_platform::settings::Settings;
use tabwire_proto::auth::TenantView;
use tokio::{sync::mpsc, task::AbortHandle, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    connection::Connection,
    lines::Lines,
    notifications::{Forwarder, Listener},
};

const MAX_UNSENT_NOTIFICATIONS: usize = 8;
/// Clients give a server about 10 s to start, which must cover its first list too.
const INTRODUCTION_TIMEOUT: Duration = Duration::from_secs(3);
/// A client that gets no list at its start may never ask again.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// The relay would reject a later answer.
const ELICITATION_TIMEOUT: Duration = Duration::from_secs(120);

type Context = RequestContext<RoleServer>;

struct Bridge {
    settings: Settings,
    /// A 2025 client's, by URI.
    subscriptions: Mutex<HashMap<String, AbortHandle>>,
}

pub async fn bridge(settings: Settings) -> Result<()> {
    let bridge = Bridge { settings, subscriptions: Mutex::default() };
    bridge.serve(Lines::open()).await?.waiting().await?;
    Ok(())
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        tools::server_info(&TenantView::default(), true)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let negotiated = self.negotiate_initialize(&request)?;
        Ok(self.as_the_relay(negotiated, &context).await)
    }

    async fn discover(&self, context: Context) -> Result<DiscoverResult, ErrorData> {
        let info = self.as_the_relay(self.get_info(), &context).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        tokio::spawn(self.forwarder(context.peer).run(filter));
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = async { self.connect(&context).await.ok()?.peer().list_tools(None).await.ok() };
        let listed = timeout(LIST_TIMEOUT, listed).await.ok().flatten();
        Ok(ListToolsResult::with_all_items(listed.map_or_else(|| tools::FIXED.clone(), |list| list.tools)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (progress, mut notifications) = mpsc::channel(MAX_UNSENT_NOTIFICATIONS);
        let forward = async {
            match Connection::with_progress(&self.settings, client_of(&context), Some(progress)).await {
                Ok(relay) => call(&relay, request, &context).await,
                Err(error) => Ok(tool_error(format!("unavailable: {error:#}.")).into()),
            }
        };
        let forward_notifications = async {
            // A confirmed call is two requests, and the relay counts each from the start.
            let mut count = 0.0;
            while let (Some(mut notification), Some(token)) =
                (notifications.recv().await, context.meta.get_progress_token())
            {
                count = notification.progress.max(count + 1.0);
                notification.progress_token = token;
                notification.progress = count;
                context.peer.notify_progress(notification).await.ok();
            }
            context.ct.cancelled().await
        };
        let result = tokio::select! {
            result = context.ct.run_until_cancelled(forward) => result,
            () = forward_notifications => None,
        };
        result.unwrap_or(Err(ErrorData::internal_error("cancelled", None)))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let Ok(relay) = self.connect(&context).await else { return Ok(ListResourcesResult::default()) };
        relay.peer().list_resources(None).await.map_err(resource_error)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let relay = self.connect(&context).await?;
        let read = relay.peer().read_resource(ReadResourceRequestParams::new(request.uri)).await;
        read.map(Into::into).map_err(resource_error)
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        let uri = request.uri;
        let forwarder = self.forwarder(context.peer.clone());
        match self.read_resource(ReadResourceRequestParams::new(&uri), context).await {
            Err(error) if error.code == ErrorCode::RESOURCE_NOT_FOUND => return Err(error),
            // A page that is asleep, or a relay that is down, may come back.
            _ => {}
        }
        let filter = SubscriptionFilter::builder().resource_subscription(&uri).build();
        let start = || tokio::spawn(forwarder.run(filter)).abort_handle();
        self.subscriptions.lock().entry(uri).or_insert_with(start);
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.lock().remove(&request.uri).inspect(|task| task.abort());
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(resources::accepted(requested))
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let context = subscription.request_context();
        let forwarder = Forwarder {
            settings: self.settings.clone(),
            client: context.client_info().unwrap_or_default(),
            listener: Listener::Subscription(subscription.sink().clone()),
        };
        context.ct.run_until_cancelled(forwarder.run(subscription.accepted().clone())).await;
        Ok(())
    }
}

impl Bridge {
    /// `info` with the tenant's title and instructions, if the relay is there to tell them.
    async fn as_the_relay(&self, mut info: ServerConfig, context: &Context) -> ServerConfig {
        if let Ok(Ok(relay)) = timeout(INTRODUCTION_TIMEOUT, self.connect(context)).await
            && let Some(relay) = relay.peer().peer_info()
        {
            info.instructions = relay.instructions.clone();
            info.server_info = relay.server_info.clone().unwrap_or(info.server_info);
        }
        info
    }

    async fn connect(&self, context: &Context) -> Result<Connection, ErrorData> {
        let connected = Connection::open(&self.settings, context.client_info().unwrap_or_default()).await;
        connected.map_err(|error| ErrorData::internal_error(format!("unavailable: {error:#}."), None))
    }

    fn forwarder(&self, session: Peer<RoleServer>) -> Forwarder {
        let client = session.peer_info().map(|info| info.client_info.clone()).unwrap_or_default();
        Forwarder { settings: self.settings.clone(), client, listener: Listener::Session(session) }
    }
}

/// Of the client's capabilities, the relay needs only elicitation.
fn client_of(context: &Context) -> ClientConfig {
    let mut capabilities = ClientCapabilities::default();
    capabilities.elicitation = context.client_capabilities().and_then(|declared| declared.elicitation);
    ClientConfig::new(capabilities, context.client_info().unwrap_or_default())
}

/// The bridge speaks 2026-07-28 to the relay, so it puts the relay's question to a 2025 client itself.
async fn call(
    relay: &Connection,
    mut request: CallToolRequestParams,
    context: &Context,
) -> Result<CallToolResponse, ErrorData> {
    // It describes the client's connection to the bridge.
    request.meta = None;
    let has_session = context.protocol_version().is_none_or(|revision| revision.has_initialize());
    match relay.call_once(request.clone()).await? {
        CallToolResponse::InputRequired(InputRequiredResult { input_requests, request_state, .. })
            if has_session =>
        {
            let mut answers = InputResponses::new();
            for (name, question) in input_requests.unwrap_or_default() {
                if let InputRequest::Elicitation(question) = question
                    && let Ok(Some(answer)) = tokio::spawn(ask(
                        context.peer.clone(),
                        ServerRequest::ElicitRequest(question),
                        context.ct.clone(),
                    ))
                    .await
                {
                    answers.insert(name, json!(answer));
                }
            }
            request.input_responses = Some(answers);
            request.request_state = request_state;
            relay.call_once(request).await
        }
        response => Ok(response),
    }
}

/// It runs as a task, so that it can withdraw the question of a call that has been dropped.
async fn ask(
    client: Peer<RoleServer>,
    question: ServerRequest,
    call: CancellationToken,
) -> Option<ClientResult> {
    let mut asked = client.send_cancellable_request(question, Default::default()).await.ok()?;
    match call.run_until_cancelled(timeout(ELICITATION_TIMEOUT, &mut asked.rx)).await {
        Some(Ok(answer)) => answer.ok()?.ok(),
        _ => asked.cancel(None).await.ok().and(None),
    }
}

/// A resource's error. 2026-07-28 has no code of its own for one that is not found.
fn resource_error(error: ServiceError) -> ErrorData {
    match error {
        ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
            ErrorData::resource_not_found(error.message, error.data)
        }
        ServiceError::McpError(error) => error,
        error => ErrorData::internal_error(format!("unavailable: The relay did not answer ({error})."), None),
    }
}
