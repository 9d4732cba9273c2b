//! `tabwire stdio`. It connects for each call, so it can start before the relay and outlive a restart.

use anyhow::Result;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceError, ServiceExt as _,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerConfig,
    },
    service::RequestContext,
};
use tabwire_gateway_mcp::tools;
use tabwire_platform::settings::Settings;

use super::connection::Connection;

struct Bridge(Settings);

pub async fn bridge(settings: Settings) -> Result<()> {
    Bridge(settings).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        tools::server_info()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::FIXED.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let forward = async {
            let relay = match Connection::open(&self.0, context.client_info().unwrap_or_default()).await {
                Ok(relay) => relay,
                Err(error) => return Ok(failure(format!("unavailable: {error:#}."))),
            };
            match relay.call(request).await {
                Ok(result) => Ok(result),
                Err(ServiceError::McpError(error)) => Err(error),
                Err(_) => Ok(failure("outcome_unknown: The relay went away during the call. Check the page before you repeat it.".into())),
            }
        };
        let result = context.ct.run_until_cancelled(forward).await;
        result.unwrap_or(Err(ErrorData::internal_error("cancelled", None))).map(Into::into)
    }
}
