//! What every `tools/call` goes through: its quota, cancellation, progress, metrics and the text of its error.

use std::{convert::Infallible, future::pending, time::Duration};

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject},
};
use tabwire_platform::trace::Span;
use tabwire_proto::{link::Reason, room::PageState};
use tabwire_rules::error_code;
use tokio::time::{Instant, timeout};

use super::{
    catalog,
    confirm::Confirmation,
    first_class,
    invocation::{Failure, Invocation, until_cancelled},
    page_call,
    relay_tools::{self, PAIR_TIMEOUT},
};
use crate::{
    auth::EndpointKind,
    exchange::{Context, Exchange, cancellation_key},
    limits::QuotaKind,
    services::Services,
    text::{render, wording},
};

const CALL_PAGE_TOOL: &str = "call_page_tool";
/// An error is not kept waiting for the list of pages that would improve it.
const HINT_TIMEOUT: Duration = Duration::from_secs(1);

// What is rare is boxed, so that it adds nothing to the size of each call's future.
pub async fn call(
    services: &Services,
    context: &Context,
    mut request: CallToolRequestParams,
) -> Result<CallToolResponse, ErrorData> {
    let started = Instant::now();
    let invocation = Invocation::new(services, Exchange::of(context)?, context);
    let identity = &invocation.exchange.identity;
    let (name, given) = resolve(&invocation, &request.name, request.arguments.take().unwrap_or_default())?;
    let cancellation = listen_for_cancellation(&invocation);
    let mut span = Span::entry("tools/call", context.meta.get_traceparent().unwrap_or(&identity.traceparent));

    let quota = match name {
        "get_page_state" | "wait_for_page_state" => QuotaKind::StateReads,
        _ => QuotaKind::Calls,
    };
    let result = match services.quotas.charge(&identity.context.tenant, &identity.user, quota) {
        Ok(charge) => charge.refund_if_refused(tokio::select! {
            biased;
            result = run(&invocation, name, given, Confirmation::of_retry(&request), &mut span) => result,
            never = invocation.progress.report() => match never {},
            never = cancellation => match never {},
        }),
        Err(refusal) => {
            if name == CALL_PAGE_TOOL {
                page_call::audit_over_quota(&invocation, &given, refusal.reason(), &mut span);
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
        Err(failure) => Box::pin(explain(&invocation, failure)).await.into(),
    })
}

/// The fixed tool that a name stands for, and its arguments.
fn resolve(
    invocation: &Invocation,
    name: &str,
    given: JsonObject,
) -> Result<(&'static str, JsonObject), ErrorData> {
    let identity = &invocation.exchange.identity;
    if let Some(tool) = catalog::fixed_for(identity.endpoint).find(|tool| tool.name == name) {
        return Ok((&tool.name, given));
    }
    if invocation.services.has_first_class_tools(identity)
        && let Some(call) = first_class::as_page_call(name, given)
    {
        return Ok((CALL_PAGE_TOOL, call));
    }
    let advice =
        "Unknown tool. A page's own tools are called through call_page_tool; tools/list shows the rest.";
    Err(ErrorData::invalid_params(advice, None))
}

/// Listens from now on. The future cancels the exchange when the session's client asks for that.
fn listen_for_cancellation(invocation: &Invocation) -> impl Future<Output = Infallible> {
    let Invocation { services, exchange, context, .. } = *invocation;
    let listener =
        exchange.identity.session_id().map(|id| services.signals.listen(cancellation_key(id, &context.id)));
    async move {
        if let Some(mut listener) = listener {
            listener.next().await;
            exchange.cancelled.cancel();
        }
        pending().await
    }
}

async fn run(
    invocation: &Invocation<'_>,
    name: &str,
    given: JsonObject,
    confirmation: Option<Confirmation>,
    span: &mut Span,
) -> Result<CallToolResponse, Failure> {
    let identity = &invocation.exchange.identity;
    if identity.endpoint == EndpointKind::Agents {
        invocation.progress.set(wording::AWAITING_OPERATOR);
        let seat = Box::pin(invocation.services.auth.agents.seat(identity, &invocation.caller, PAIR_TIMEOUT));
        until_cancelled(invocation.cancelled(), seat).await?;
    }
    if name == CALL_PAGE_TOOL {
        return page_call::run(invocation, given, confirmation, span).await;
    }
    let run = Box::pin(relay_tools::run(invocation, name, given));
    Ok(until_cancelled(invocation.cancelled(), run).await?.into())
}

async fn explain(invocation: &Invocation<'_>, Failure { refusal, origin }: Failure) -> CallToolResult {
    let Invocation { services, caller, .. } = invocation;
    let mut text = wording::refusal(&refusal, &origin);
    if matches!(refusal.reason(), Reason::NotAttached | Reason::PageGone | Reason::PageAsleep)
        && let Ok(Ok(mut pages)) = timeout(HINT_TIMEOUT, services.rooms.list_pages(caller)).await
    {
        pages.retain(|page| page.state() == PageState::Awake);
        text += &wording::live_pages(&pages);
    }
    render::error(text)
}

fn outcome_label(result: &Result<CallToolResponse, Failure>) -> &'static str {
    match result {
        Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "tool_error",
        Ok(CallToolResponse::InputRequired(_)) => "input_required",
        Ok(_) => "ok",
        Err(Failure { refusal, .. }) => error_code(refusal.reason()),
    }
}
