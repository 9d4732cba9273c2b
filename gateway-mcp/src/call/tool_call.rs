//! One `tools/call`, from its name and arguments to its result.

use std::{convert::Infallible, future::pending, time::Duration};

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, JsonObject},
};
use serde_json::Value;
use tabwire_platform::{random, trace::Span};
use tabwire_proto::{
    link::{Reason, Refusal, answer::Outcome},
    room::{CallRequest, Caller, PageState},
};
use tabwire_rules::{cut, error_code};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Gateway,
    admit::{admission::Entrance, open_call::OpenCall, quota::Budget},
    call::{
        arguments::{self, Pairing},
        confirm::{self, Confirmation},
        integers,
        progress::Progress,
    },
    http::exchange::{Context, Exchange, caller, cancellation_key},
    mcp::{first_class, tools},
    rooms::{PAIR_WAIT, calls::Reply},
    text::{render, wording},
};

const CALL_PAGE_TOOL: &str = "call_page_tool";
/// An error is not kept waiting for the list of pages that would improve it.
const HINT_TIMEOUT: Duration = Duration::from_secs(1);

struct ToolCall<'a> {
    gateway: &'a Gateway,
    exchange: &'a Exchange,
    context: &'a Context,
    caller: Caller,
    /// The request is of 2026-07-28.
    is_sessionless: bool,
    progress: Progress<'a>,
}

/// A refusal, and the origin of the page if the refusal may quote it.
struct Failure {
    refusal: Refusal,
    origin: String,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, origin: String::new() }
    }
}

pub async fn serve(
    gateway: &Gateway,
    exchange: &Exchange,
    context: &Context,
    mut request: CallToolRequestParams,
) -> Result<CallToolResponse, ErrorData> {
    let (admitted, started) = (&exchange.admitted, Instant::now());
    let given = request.arguments.take().unwrap_or_default();
    let (name, given) = match tools::fixed_for(admitted.entrance).find(|tool| tool.name == request.name) {
        Some(tool) => (&*tool.name, given),
        None => {
            let call = first_class::as_page_call(&request.name, given)
                .filter(|_| gateway.has_first_class_tools(admitted));
            let advice = "Unknown tool. A page's own tools are called through call_page_tool; tools/list shows the rest.";
            (CALL_PAGE_TOOL, call.ok_or(ErrorData::invalid_params(advice, None))?)
        }
    };
    let call = ToolCall {
        gateway,
        exchange,
        context,
        caller: caller(admitted, context),
        is_sessionless: context.protocol_version().is_some_and(|revision| !revision.has_initialize()),
        progress: Progress::new(context.meta.get_progress_token(), &exchange.asides),
    };
    let cancellation =
        admitted.session_id().map(|id| gateway.signals.listen(cancellation_key(id, &context.id)));
    let pass_on = async {
        if let Some(mut cancellation) = cancellation {
            cancellation.next().await;
            exchange.cancelled.cancel();
        }
        pending::<Infallible>().await
    };

    let mut span = Span::entry("tools/call", context.meta.get_traceparent().unwrap_or(&admitted.traceparent));
    let budget = match name {
        "get_page_state" | "wait_for_page_state" => Budget::StateReads,
        _ => Budget::Calls,
    };
    let spent = gateway.quotas.spend(&admitted.site.tenant, &admitted.user, budget);
    let in_rate = spent.as_ref().map(drop).map_err(Refusal::clone);
    let result = tokio::select! {
        biased;
        result = call.run(name, in_rate, given, Confirmation::of_retry(&request), &mut span) => result,
        never = call.progress.report() => match never {},
        never = pass_on => match never {},
    };
    let result = if let Ok(spent) = spent { spent.on(result) } else { result };
    let outcome = match &result {
        Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "tool_error",
        Ok(CallToolResponse::InputRequired(_)) => "input_required",
        Ok(_) => "ok",
        Err(Failure { refusal, .. }) => error_code(refusal.reason()),
    };
    span.set("gen_ai.tool.name", name);
    span.set("tabwire.outcome", outcome);
    metrics::counter!("tabwire_mcp_calls_total", "tool" => name, "outcome" => outcome).increment(1);
    metrics::histogram!("tabwire_mcp_call_seconds", "tool" => name).record(started.elapsed());
    Ok(match result {
        Ok(response) => response,
        Err(failure) => Box::pin(call.explain(failure)).await.into(),
    })
}

fn new_call_id() -> String {
    random::rising_id("call_", 20)
}

// What is rare is boxed, so that it adds nothing to the size of each call's future.
impl ToolCall<'_> {
    /// From 2026-07-28 a client cancels by hanging up. Before, that meant nothing, and it sends a notice.
    fn cancelled(&self) -> &CancellationToken {
        if self.is_sessionless { &self.context.ct } else { &self.exchange.cancelled }
    }

    async fn unless<T>(
        ended: &CancellationToken,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        ended.run_until_cancelled(work).await.unwrap_or(Err(Reason::Cancelled.into()))
    }

    async fn run(
        &self,
        name: &str,
        in_rate: Result<(), Refusal>,
        given: JsonObject,
        consent: Option<Confirmation>,
        span: &mut Span,
    ) -> Result<CallToolResponse, Failure> {
        let admitted = &self.exchange.admitted;
        if in_rate.is_ok() && admitted.entrance == Entrance::Agents {
            self.progress.set(wording::AWAITING_OPERATOR);
            let seat = self.gateway.agents.seat(&self.caller, &admitted.token, PAIR_WAIT);
            Box::pin(Self::unless(self.cancelled(), seat)).await?;
        }
        if name == CALL_PAGE_TOOL {
            return self.call_page_tool(in_rate, given, consent, span).await;
        }
        in_rate?;
        Ok(Box::pin(Self::unless(self.cancelled(), self.run_in_relay(name, given))).await?.into())
    }

    async fn run_in_relay(&self, name: &str, given: JsonObject) -> Result<CallToolResult, Refusal> {
        // A wait that nobody will hear the end of gives up its place, in any revision.
        let (rooms, caller, hung_up) = (&self.gateway.rooms, &self.caller, &self.context.ct);
        self.progress.set(wording::WAITING);
        match name {
            "pair_page" => {
                self.progress.set(wording::AWAITING_OPERATOR);
                Ok(render::paired(&match arguments::read::<arguments::Pair>(given)?.pairing()? {
                    Pairing::Code(code) => rooms.pair(caller, &code).await?,
                    Pairing::Invite(secret) => rooms.pair_by_invite(caller, &secret).await?,
                }))
            }
            "list_page_tools" => {
                let arguments::ListTools { page, query } = arguments::read(given)?;
                Ok(render::tools(rooms.list_tools(caller, &page).await?, &query.unwrap_or_default()))
            }
            "detach_page" => {
                let arguments::Page { page } = arguments::read(given)?;
                rooms.detach(caller, &page).await.map(|()| render::detached(&page))
            }
            "get_page_state" => {
                let arguments::Page { page } = arguments::read(given)?;
                Ok(render::success(render::state(&page, &rooms.read_state(caller, &page).await?, None)))
            }
            "wait_for_page_state" => {
                self.exchange.place.leave();
                let waiting =
                    self.gateway.watches.wait(caller, arguments::read(given)?, &self.exchange.stopping);
                Self::unless(hung_up, waiting).await.map(render::success)
            }
            "get_proposal" => {
                let arguments::GetProposal { page, proposal, wait_ms } = arguments::read(given)?;
                let waiting = rooms.get_proposal(caller, &page, &proposal, wait_ms.duration());
                Self::unless(hung_up, waiting).await.map(render::proposal)
            }
            "withdraw_proposal" => {
                let arguments::Proposal { page, proposal } = arguments::read(given)?;
                rooms.withdraw_proposal(caller, &page, &proposal).await.map(render::proposal)
            }
            _ => {
                let arguments::Nothing {} = arguments::read(given)?;
                Ok(render::pages(&rooms.list_pages(caller).await?))
            }
        }
    }

    async fn call_page_tool(
        &self,
        in_rate: Result<(), Refusal>,
        given: JsonObject,
        consent: Option<Confirmation>,
        span: &mut Span,
    ) -> Result<CallToolResponse, Failure> {
        let rooms = &self.gateway.rooms;
        // Read leniently, so that the audit log can say what a malformed call was meant for.
        let text = |field| {
            let mut text = given.get(field).and_then(Value::as_str).unwrap_or_default().to_owned();
            cut(&mut text, 200);
            text
        };
        let mut request = CallRequest {
            id: new_call_id(),
            caller: Some(self.caller.clone()),
            page_id: text("page"),
            tool: text("tool"),
            traceparent: span.traceparent(),
            wants_progress: self.progress.is_wanted(),
            can_confirm: self.can_confirm(),
            ..Default::default()
        };
        span.set("tabwire.call_id", &request.id);
        if let Err(refusal) = &in_rate
            && !self.gateway.quotas.may_audit_refusal(&self.caller.tenant)
        {
            return Err(refusal.clone().into());
        }
        let call = in_rate
            .and_then(|()| integers::check(&given))
            .and_then(|()| arguments::read::<arguments::Call>(given));
        let call = call.inspect_err(|refusal| rooms.audit_refusal(&request, refusal.reason()))?;
        request.idempotency = call.idempotency(self.caller.user_id());
        (request.page_id, request.arguments) =
            (call.page, Value::Object(call.arguments.unwrap_or_default()).to_string());
        if let Some(consent) = consent {
            consent.attach_to(&mut request);
        }

        let open_call = OpenCall { gateway: self.gateway, admitted: &self.exchange.admitted };
        let (mut reply, mut origin) =
            rooms.call(&mut request, open_call, self.cancelled(), &self.progress).await;
        if let Reply::Question(question) = reply {
            if self.is_sessionless {
                return Ok(confirm::input_required(question, &origin, &request)?.into());
            }
            self.progress.set(wording::AWAITING_USER);
            let consent =
                Box::pin(self.gateway.elicit(self.exchange, &self.context.ct, question, &origin, &request))
                    .await;
            // A no goes to the room even for a call that was cancelled, to be audited and to free its place.
            let cancelled = if consent.is_given { self.cancelled() } else { &CancellationToken::new() };
            (request.id, request.repeat) = (new_call_id(), false);
            span.set("tabwire.call_id", &request.id);
            consent.attach_to(&mut request);
            (reply, origin) = Box::pin(rooms.call(&mut request, open_call, cancelled, &self.progress)).await;
        }
        match reply {
            Reply::Outcome(Outcome::Output(output)) => {
                Ok(render::output(&origin, &request.tool, output).into())
            }
            Reply::Outcome(Outcome::Proposed(proposed)) => {
                Ok(render::proposed(&request.page_id, &proposed).into())
            }
            Reply::Outcome(Outcome::Refusal(refusal)) => Err(Failure { refusal, origin }),
            Reply::Question(_) => Err(Refusal::from(Reason::NotConfirmed).into()),
        }
    }

    fn can_confirm(&self) -> bool {
        let admitted = &self.exchange.admitted;
        admitted.is_member()
            && match self.is_sessionless {
                true => self
                    .context
                    .meta
                    .client_capabilities()
                    .is_some_and(|declared| confirm::has_forms(&declared)),
                false => admitted.session.as_ref().is_some_and(|(_, session)| session.elicits_forms),
            }
    }

    async fn explain(&self, Failure { refusal, origin }: Failure) -> CallToolResult {
        let mut text = wording::refusal(&refusal, &origin);
        if matches!(refusal.reason(), Reason::NotAttached | Reason::PageGone | Reason::PageAsleep)
            && let Ok(Ok(mut pages)) =
                timeout(HINT_TIMEOUT, self.gateway.rooms.list_pages(&self.caller)).await
        {
            pages.retain(|page| page.state() == PageState::Awake);
            text += &wording::live_pages(&pages);
        }
        render::error(text)
    }
}
