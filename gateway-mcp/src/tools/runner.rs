//! What every `tools/call` goes through: its quota, cancellation, progress, metrics and the text of its error.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject},
};
use tabwire_platform::trace::Span;
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{Caller, PageState},
};
use tabwire_rules::error_code;
use tokio::time::{Instant, timeout};

use super::{
    catalog,
    confirm::Confirmation,
    first_class::{self, FirstClassTools},
    invocation::{Failure, Invocation, until_cancelled},
    page_call::PageCall,
    relay_tools::{self, PAIR_TIMEOUT},
};
use crate::{
    auth::{Authenticator, EndpointKind, Identity},
    exchange::{Context, Exchange, cancellation_key},
    limits::{QuotaKind, Quotas},
    room_client::{RoomClient, Watches},
    signals::Signals,
    text::{render, wording},
};

const CALL_PAGE_TOOL: &str = "call_page_tool";
/// An error is not kept waiting for the list of pages that would improve it.
const HINT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct ToolRunner {
    auth: Arc<Authenticator>,
    quotas: Arc<Quotas>,
    rooms: Arc<RoomClient>,
    watches: Arc<Watches>,
    signals: Arc<Signals>,
    first_class: FirstClassTools,
}

// What is rare is boxed, so that it adds nothing to the size of each call's future.
impl ToolRunner {
    pub fn new(
        auth: Arc<Authenticator>,
        quotas: Arc<Quotas>,
        rooms: Arc<RoomClient>,
        watches: Arc<Watches>,
        signals: Arc<Signals>,
        first_class: FirstClassTools,
    ) -> Self {
        Self { auth, quotas, rooms, watches, signals, first_class }
    }

    pub async fn call(
        &self,
        exchange: &Exchange,
        context: &Context,
        mut request: CallToolRequestParams,
    ) -> Result<CallToolResponse, ErrorData> {
        let started = Instant::now();
        let identity = &exchange.identity;
        let (name, given) =
            self.resolve(identity, &request.name, request.arguments.take().unwrap_or_default())?;
        let invocation = Invocation::new(exchange, context);
        let cancellation = self.listen_for_cancellation(exchange, context);
        let mut span =
            Span::entry("tools/call", context.meta.get_traceparent().unwrap_or(identity.traceparent()));

        let quota = match name {
            "get_page_state" | "wait_for_page_state" => QuotaKind::StateReads,
            _ => QuotaKind::Calls,
        };
        let result = match self.quotas.charge(identity.tenant(), identity.user(), quota) {
            Ok(charge) => charge.refund_if_refused(tokio::select! {
                biased;
                result = self.run(&invocation, name, given, Confirmation::of_retry(&request), &mut span) => result,
                never = invocation.progress.report() => match never {},
                never = cancellation => match never {},
            }),
            Err(refusal) => {
                if name == CALL_PAGE_TOOL {
                    self.audit_over_quota(&invocation, &given, &refusal, &mut span);
                }
                Err(refusal.into())
            }
        };

        let outcome = outcome_label(&result);
        span.set("gen_ai.tool.name", name);
        span.set("tabwire.outcome", outcome);
        metrics::counter!("tabwire_mcp_calls_total", "tool" => name, "outcome" => outcome).increment(1);
        metrics::histogram!("tabwire_mcp_call_seconds", "tool" => name).record(started.elapsed());
        Ok(match result {
            Ok(response) => response,
            Err(failure) => Box::pin(self.explain(&invocation.caller, failure)).await.into(),
        })
    }

    /// The fixed tool that a name stands for, and its arguments.
    fn resolve(
        &self,
        identity: &Identity,
        name: &str,
        given: JsonObject,
    ) -> Result<(&'static str, JsonObject), ErrorData> {
        if let Some(tool) = catalog::fixed_for(identity.endpoint()).find(|tool| tool.name == name) {
            return Ok((&tool.name, given));
        }
        if self.first_class.is_enabled_for(identity)
            && let Some(call) = first_class::as_page_call(name, given)
        {
            return Ok((CALL_PAGE_TOOL, call));
        }
        let advice =
            "Unknown tool. A page's own tools are called through call_page_tool; tools/list shows the rest.";
        Err(ErrorData::invalid_params(advice, None))
    }

    /// Listens from now on. The future cancels the exchange when the session's client asks for that.
    fn listen_for_cancellation(
        &self,
        exchange: &Exchange,
        context: &Context,
    ) -> impl Future<Output = Infallible> {
        let listener =
            exchange.identity.session_id().map(|id| self.signals.listen(cancellation_key(id, &context.id)));
        async move {
            if let Some(mut listener) = listener {
                listener.next().await;
                exchange.cancelled.cancel();
            }
            pending().await
        }
    }

    async fn run(
        &self,
        invocation: &Invocation<'_>,
        name: &str,
        given: JsonObject,
        confirmation: Option<Confirmation>,
        span: &mut Span,
    ) -> Result<CallToolResponse, Failure> {
        let identity = &invocation.exchange.identity;
        if identity.endpoint() == EndpointKind::Agents {
            invocation.progress.set(wording::AWAITING_OPERATOR);
            let seat = Box::pin(self.auth.seat_agent(identity, &invocation.caller, PAIR_TIMEOUT));
            until_cancelled(invocation.cancelled(), seat).await?;
        }
        if name == CALL_PAGE_TOOL {
            return self.page_call(invocation).run(given, confirmation, span).await;
        }
        let run = Box::pin(relay_tools::run(&self.watches, invocation, name, given));
        Ok(until_cancelled(invocation.cancelled(), run).await?.into())
    }

    fn page_call<'a>(&'a self, invocation: &'a Invocation<'a>) -> PageCall<'a> {
        PageCall { auth: &self.auth, rooms: &self.rooms, signals: &self.signals, invocation }
    }

    fn audit_over_quota(
        &self,
        invocation: &Invocation,
        given: &JsonObject,
        refusal: &Refusal,
        span: &mut Span,
    ) {
        let request = self.page_call(invocation).new_request(given, span);
        if self.quotas.may_audit_refusal(&invocation.caller.tenant) {
            self.rooms.audit_refusal(&request, refusal.reason());
        }
    }

    async fn explain(&self, caller: &Caller, Failure { refusal, origin }: Failure) -> CallToolResult {
        let mut text = wording::refusal(&refusal, &origin);
        if matches!(refusal.reason(), Reason::NotAttached | Reason::PageGone | Reason::PageAsleep)
            && let Ok(Ok(mut pages)) = timeout(HINT_TIMEOUT, self.rooms.list_pages(caller)).await
        {
            pages.retain(|page| page.state() == PageState::Awake);
            text += &wording::live_pages(&pages);
        }
        render::error(text)
    }
}

fn outcome_label(result: &Result<CallToolResponse, Failure>) -> &'static str {
    match result {
        Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "tool_error",
        Ok(CallToolResponse::InputRequired(_)) => "input_required",
        Ok(_) => "ok",
        Err(Failure { refusal, .. }) => error_code(refusal.reason()),
    }
}
