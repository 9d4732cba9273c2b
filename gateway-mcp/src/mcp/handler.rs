//! The MCP methods.

use std::{borrow::Cow, sync::Arc, time::Duration};

use futures::StreamExt as _;
use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, InitializeRequestParams, InitializeResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse, ServerConfig,
        SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
    },
    service::SubscriptionContext,
};
use tabwire_proto::room::Caller;

use crate::{
    Gateway,
    admit::quota::{Budget, Spent},
    admit::{admission::Admitted, session::Session},
    call::{confirm, tool_call},
    http::exchange::{Context, caller, client, exchange},
    mcp::{first_class::List, resources, tools},
    notices::{self, Notice, list_changes::GivenList},
};

const LIST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Handler(pub Arc<Gateway>);

// rmcp moves one future for each request, as large as the largest here. So whatever is large is boxed.
impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        tools::server_info(self.0.first_class_tools)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(tools::REVISIONS)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let (exchange, result) = (exchange(&context)?, self.negotiate_initialize(&request)?);
        let elicits_forms = confirm::has_forms(&request.capabilities)
            && result.protocol_version != ProtocolVersion::V_2025_03_26;
        let session =
            Session::new(client(request.client_info), result.protocol_version.to_string(), elicits_forms);
        let id = self.0.sessions.seal(&session, exchange.admitted.site.name(), &exchange.admitted.user.id);
        exchange.new_session_id.set(id.ok_or(ErrorData::internal_error("cannot seal a session", None))?).ok();
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let admitted = &exchange(&context)?.admitted;
        let mut tools: Vec<_> = tools::fixed_for(admitted.entrance).cloned().collect();
        if self.0.has_first_class_tools(admitted) {
            // Some clients list only once, so over a limit the fixed tools still come.
            let list = match self.spend(&context) {
                Ok((_, caller, _)) => Box::pin(self.0.list_first_class(&caller, LIST_PATIENCE)).await,
                Err(_) => List::default(),
            };
            GivenList::of(&self.0, admitted, &caller(admitted, &context)).note(&list.tools);
            tools.extend(list.tools);
        }
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        Box::pin(tool_call::serve(&self.0, exchange(&context)?, &context, request)).await
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let pages = Box::pin(self.0.rooms.list_pages(&self.spend(&context)?.1)).await;
        Ok(resources::list(&pages.map_err(resources::error)?))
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
        let read = async {
            let page_id = resources::page_of(&request.uri)?;
            let admitted = &exchange(&context)?.admitted;
            let spent = self.0.quotas.spend(&admitted.site.tenant, &admitted.user, Budget::StateReads);
            let spent = spent.map_err(resources::error)?;
            let view = spent.on(self.0.rooms.read_state(&caller(admitted, &context), page_id).await);
            Ok(resources::state(page_id, &view.map_err(resources::error)?).into())
        };
        Box::pin(read).await.map_err(|error| resources::about(&request.uri, error))
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        let (page_id, (admitted, caller, spent)) = (resources::page_of(&request.uri)?, self.spend(&context)?);
        let subscribed = async {
            let subscriptions = self.0.subscriptions(admitted)?;
            self.0.rooms.check_seat(&caller, page_id).await.map_err(resources::error)?;
            subscriptions.add(page_id).await
        };
        spent.on(Box::pin(subscribed).await)
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.0.subscriptions(self.spend(&context)?.0)?.remove(resources::page_of(&request.uri)?).await
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(resources::accepted(requested))
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let (context, accepted, sink) =
            (subscription.request_context(), subscription.accepted(), subscription.sink());
        let (exchange, (_, caller, spent)) = (exchange(context)?, self.spend(context)?);
        let uris = accepted.resource_subscriptions.iter().flatten();
        let pages = uris.filter_map(|uri| Some(resources::page_of(uri).ok()?.to_owned())).collect();
        let notices = Box::pin(notices::of_listener(
            &self.0,
            exchange,
            caller,
            accepted.tools_list_changed == Some(true),
            pages,
        ))
        .await;
        let notices = spent.on(notices).map_err(|full| ErrorData::invalid_request(full.to_string(), None))?;
        let mut notices = Box::pin(notices.take_until(subscription.cancelled()));
        while let Some(notice) = notices.next().await {
            let sent = match notice {
                Notice::ToolsChanged => sink.notify_tool_list_changed().await,
                Notice::StateChanged(page_id) => sink.notify_resource_updated(resources::uri(&page_id)).await,
            };
            if sent.is_err() {
                break;
            }
        }
        Ok(())
    }
}

impl Handler {
    /// Counts a request that will reach a room.
    fn spend<'a>(&'a self, context: &'a Context) -> Result<(&'a Admitted, Caller, Spent<'a>), ErrorData> {
        let admitted = &exchange(context)?.admitted;
        let spent = self.0.quotas.spend(&admitted.site.tenant, &admitted.user, Budget::Calls);
        Ok((admitted, caller(admitted, context), spent.map_err(resources::error)?))
    }
}
