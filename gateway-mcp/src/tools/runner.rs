//! What every `tools/call` goes through: its quota, cancellation, progress, metrics and the text of its error.

use std::{convert::Infallible, future::pending, time::Duration};

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject},
};
use tabwire_platform::trace::Span;
use tabwire_proto::link::Reason;
use tabwire_rules::error_code;
use tokio::time::{Instant, timeout};

use super::{
    catalog::{self, CALL_PAGE_TOOL, READ_PAGE_TOOL},
    confirm::Confirmation,
    first_class,
    invocation::{Failure, Invocation, until_cancelled},
    page_call::{self, Route},
    pairing::PAIR_TIMEOUT,
    relay_tools,
};
use crate::{
    auth::EndpointKind,
    exchange::{Context, Exchange, cancellation_key},
    limits::QuotaKind,
    services::Services,
    text::{pages, render, wording},
};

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
    let Resolved { name, route, given } =
        resolve(&invocation, &request.name, request.arguments.take().unwrap_or_default())?;
    let cancellation = listen_for_cancellation(&invocation);
    let mut span = Span::entry("tools/call", context.meta.get_traceparent().unwrap_or(&identity.traceparent));

    let quota = match name {
        "get_page_state" | "wait_for_page_state" => QuotaKind::StateReads,
        _ => QuotaKind::Calls,
    };
    let result = match services.quotas.charge(&identity.context.tenant, &identity.user, quota) {
        Ok(charge) => charge.refund_if_refused(tokio::select! {
            biased;
            result = run(&invocation, name, route, given, Confirmation::of_retry(&request), &mut span) => result,
            never = invocation.progress.report() => match never {},
            never = cancellation => match never {},
        }),
        Err(refusal) => {
            if route.is_some() {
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
    let mut response = match result {
        Ok(response) => response,
        Err(failure) => Box::pin(explain(&invocation, failure)).await.into(),
    };
    if let CallToolResponse::Complete(result) = &mut response {
        render::add_notes(result, invocation.take_notes());
    }
    Ok(response)
}

/// The fixed tool that a name stands for, and its arguments.
struct Resolved {
    name: &'static str,
    /// Set if it calls a page's tool.
    route: Option<Route>,
    given: JsonObject,
}

fn resolve(invocation: &Invocation, name: &str, given: JsonObject) -> Result<Resolved, ErrorData> {
    let identity = &invocation.exchange.identity;
    if let Some(tool) = catalog::fixed(name).filter(|tool| catalog::may_call(identity, tool)) {
        let route = match name {
            CALL_PAGE_TOOL => Some(Route::CallPageTool),
            READ_PAGE_TOOL => Some(Route::ReadPageTool),
            _ => None,
        };
        return Ok(Resolved { name: &tool.name, route, given });
    }
    if let Some(given) = first_class::as_page_call(name, given, invocation.services.first_class(identity)) {
        return Ok(Resolved { name: CALL_PAGE_TOOL, route: Some(Route::FirstClass), given });
    }
    let advice = "Unknown tool. A page's own tools are called through read_page_tool and call_page_tool; tools/list shows the rest.";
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
    route: Option<Route>,
    given: JsonObject,
    confirmation: Option<Confirmation>,
    span: &mut Span,
) -> Result<CallToolResponse, Failure> {
    let identity = &invocation.exchange.identity;
    if identity.endpoint == EndpointKind::Agents {
        invocation.progress.set(wording::AWAITING_OPERATOR);
        let seat = invocation.services.auth.agents.seat(identity, &invocation.caller, PAIR_TIMEOUT);
        until_cancelled(invocation.cancelled(), seat).await?;
    }
    if let Some(route) = route {
        return page_call::run(invocation, route, given, confirmation, span).await;
    }
    let run = relay_tools::run(invocation, name, given);
    Ok(until_cancelled(invocation.cancelled(), run).await?.into())
}

async fn explain(invocation: &Invocation<'_>, failure: Failure) -> CallToolResult {
    let Invocation { services, caller, exchange, .. } = invocation;
    let reason = failure.reason();
    let mut text = match failure {
        Failure::Refused { refusal, origin } => wording::refusal(&refusal, &origin, exchange.identity.kind()),
        Failure::Explained { text, .. } => format!("{}: {text}", error_code(reason)),
    };
    if matches!(reason, Reason::NotAttached | Reason::PageGone | Reason::PageAsleep)
        && let Ok(Ok(listed)) = timeout(HINT_TIMEOUT, services.rooms.list_pages(caller)).await
    {
        text += &pages::live(&listed);
    }
    render::error(text)
}

fn outcome_label(result: &Result<CallToolResponse, Failure>) -> &'static str {
    match result {
        Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "tool_error",
        Ok(CallToolResponse::InputRequired(_)) => "input_required",
        Ok(_) => "ok",
        Err(failure) => error_code(failure.reason()),
    }
}
