//! A call of a page's tool: reads the arguments, finds the page, sends the call to its room, and gets the user's
//! confirmation if the room asks for it.

use rmcp::model::{CallToolResponse, JsonObject};
use serde_json::Value;
use tabwire_ids::PageId;
use tabwire_platform::{random, trace::Span};
use tabwire_proto::{
    link::{Reason, Refusal, answer::Outcome},
    room::{CallRequest, ToolListing},
};
use tabwire_rules::{cut, why_left_out};
use tokio_util::sync::CancellationToken;

use super::{
    arguments::{self, Call},
    catalog::CALL_PAGE_TOOL,
    confirm::{self, Confirmation},
    invocation::{Failure, Invocation},
    lenient::{self, CLIENT_KEY, Tidied},
    pairing::{self, with_seat},
    strays,
    target::{self, Target, Unaddressed, tabs::find_tool},
};
use crate::{
    json::integers,
    room_client::{self, Reply, Response},
    text::{listing::input_schema, notes, render, wording},
};

/// Longer than any name that can be right.
const MAX_NAME_CHARS: usize = 200;

/// The name that a client used for the call.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    CallPageTool,
    ReadPageTool,
    /// A first-class name. If it has no page id, it is a plain one.
    FirstClass,
}

// What is rare is boxed, so that it adds nothing to the size of each call's future.
pub async fn run(
    invocation: &Invocation<'_>,
    route: Route,
    given: JsonObject,
    confirmation: Option<Confirmation>,
    span: &mut Span,
) -> Result<CallToolResponse, Failure> {
    let rooms = &invocation.services.rooms;
    let mut request = new_request(invocation, &given, span);
    let filled = fill(invocation, route, given, &mut request).await;
    let page_id =
        filled.inspect_err(|failure| room_client::audit_refusal(rooms, &request, failure.reason()))?;

    let mut response = send(invocation, &mut request, confirmation).await;
    if response.is_refused(Reason::NotAttached)
        && Box::pin(pairing::ask_if_own_tab(invocation, &page_id)).await?
    {
        renew(&mut request, span);
        response = Box::pin(send(invocation, &mut request, None)).await;
    }
    if let Reply::Question(question) = response.reply {
        if invocation.is_sessionless {
            return Ok(confirm::input_required(question, &response.origin, &request)?.into());
        }
        invocation.progress.set(wording::AWAITING_USER);
        let confirmation = Box::pin(confirm::elicit(invocation, question, &response.origin, &request)).await;
        renew(&mut request, span);
        response = Box::pin(send(invocation, &mut request, Some(confirmation))).await;
    }

    let Response { reply, origin, change } = response;
    if let Some(note) = change.and_then(|change| notes::change(&origin, change)) {
        invocation.note(note);
    }
    match reply {
        Reply::Outcome(Outcome::Output(output)) => Ok(render::output(&origin, &request.tool, output).into()),
        Reply::Outcome(Outcome::Proposed(proposed)) => Ok(render::proposed(&page_id, &proposed).into()),
        Reply::Outcome(Outcome::Refusal(refusal)) => Err(match refusal.reason() {
            Reason::MalformedRequest if route == Route::ReadPageTool => target::not_read_only(),
            Reason::MalformedRequest if request.read_only => {
                Box::pin(target::ask_the_model(invocation)).await
            }
            Reason::ToolLeftOut => Box::pin(explain_left_out(invocation, &page_id, &request.tool)).await,
            _ => Failure::Refused { refusal, origin },
        }),
        Reply::Question(_) => Err(Refusal::from(Reason::NotConfirmed).into()),
    }
}

/// Completes `request` from what the client sent. Returns its page.
async fn fill(
    invocation: &Invocation<'_>,
    route: Route,
    given: JsonObject,
    request: &mut CallRequest,
) -> Result<PageId, Failure> {
    let Tidied { declared, strays } = lenient::tidy(CALL_PAGE_TOOL, given)?;
    integers::check(&declared)?;
    let mut call: Call = arguments::read(declared)?;
    let Target { page_id, is_a_guess } = match &call.page {
        Some(page) => Target { page_id: page.page_id()?, is_a_guess: false },
        None => {
            let unaddressed = Unaddressed {
                tool: &call.tool,
                is_by_plain_name: route == Route::FirstClass,
                is_read_only: route == Route::ReadPageTool,
                has_key: call.has_key(),
            };
            Box::pin(target::for_call(invocation, unaddressed)).await?
        }
    };
    request.page_id = page_id.to_string();
    let has_client_key =
        route == Route::FirstClass && call.arguments.iter().any(|it| it.contains_key(CLIENT_KEY));
    if has_client_key || !strays.is_empty() {
        Box::pin(sort_out_keys(invocation, &page_id, &mut call, strays)).await?;
    }
    request.read_only = route == Route::ReadPageTool || is_a_guess;
    request.idempotency = call.idempotency(invocation.caller.user_id());
    request.arguments = Value::Object(call.arguments.unwrap_or_default()).to_string();
    request.verified_at = Some(invocation.exchange.identity.context.tenant.view.revision);
    request.tool = call.tool;
    cut(&mut request.tool, MAX_NAME_CHARS);
    Ok(page_id)
}

/// Tells the client's own keys from the tool's, by the tool's schema.
async fn sort_out_keys(
    invocation: &Invocation<'_>,
    page_id: &PageId,
    call: &mut Call,
    strays: JsonObject,
) -> Result<(), Failure> {
    let room = invocation.services.rooms.page(&invocation.caller, page_id);
    let listing = with_seat(invocation, page_id, || room.peek_at_tools()).await?;
    let schema = find_tool(&listing, &call.tool).map(input_schema);
    if strays.is_empty() {
        // A tool that is not listed may be about to appear, and its room waits for that.
        if let Some(arguments) = &mut call.arguments {
            strays::remove_client_key(arguments, &schema.unwrap_or_default());
        }
        return Ok(());
    }
    let Some(schema) = schema else {
        return Err(
            left_out(&listing, &call.tool).unwrap_or_else(|| Refusal::from(Reason::NoSuchTool).into())
        );
    };
    strays::check(&strays, call.arguments.as_ref(), &schema)?;
    invocation.note(notes::ignored(strays.keys()));
    Ok(())
}

async fn send(
    invocation: &Invocation<'_>,
    request: &mut CallRequest,
    confirmation: Option<Confirmation>,
) -> Response {
    if let Some(confirmation) = confirmation {
        confirmation.attach_to(request);
    }
    // A no goes to the room even for a cancelled call, to be audited and to close the question.
    let is_no = request.question_id.is_some() && !request.confirmed;
    let cancelled = if is_no { &CancellationToken::new() } else { invocation.cancelled() };
    room_client::call(&invocation.services.rooms, request, cancelled, invocation).await
}

/// Makes a call that has been answered into a new one.
fn renew(request: &mut CallRequest, span: &mut Span) {
    request.id = new_call_id(span);
    request.repeat = false;
}

async fn explain_left_out(invocation: &Invocation<'_>, page_id: &PageId, tool: &str) -> Failure {
    let listing = invocation.services.rooms.page(&invocation.caller, page_id).peek_at_tools().await;
    left_out(&listing.unwrap_or_default(), tool).unwrap_or_else(|| Refusal::from(Reason::ToolLeftOut).into())
}

/// Why `tool` is left out, if the listing says so.
fn left_out(listing: &ToolListing, tool: &str) -> Option<Failure> {
    let found = listing.left_out.iter().find(|it| it.name == tool)?;
    let text = format!(
        "The page has this tool, but it is left out: {}. Only the page's author can change that. Use another from list_page_tools.",
        why_left_out(found.cause())
    );
    Some(Failure::Explained { reason: Reason::ToolLeftOut, text })
}

/// For a call that is refused before `run`.
pub fn audit_over_quota(invocation: &Invocation, given: &JsonObject, reason: Reason, span: &mut Span) {
    let request = new_request(invocation, given, span);
    if invocation.services.quotas.may_audit_refusal(&invocation.caller.tenant) {
        room_client::audit_refusal(&invocation.services.rooms, &request, reason);
    }
}

/// It reads the arguments leniently, so that the audit log can say what a refused call was meant for.
fn new_request(invocation: &Invocation, given: &JsonObject, span: &mut Span) -> CallRequest {
    let text = |field| {
        let mut text = given.get(field).and_then(Value::as_str).unwrap_or_default().to_owned();
        cut(&mut text, MAX_NAME_CHARS);
        text
    };
    CallRequest {
        id: new_call_id(span),
        caller: Some(invocation.caller.clone()),
        page_id: text("page"),
        tool: text("tool"),
        traceparent: span.traceparent(),
        wants_progress: invocation.progress.is_wanted(),
        can_confirm: can_confirm(invocation),
        ..Default::default()
    }
}

fn can_confirm(Invocation { exchange, context, is_sessionless, .. }: &Invocation) -> bool {
    if !exchange.identity.is_member() {
        false
    } else if *is_sessionless {
        context.meta.client_capabilities().is_some_and(|declared| confirm::has_forms(&declared))
    } else {
        exchange.sse.is_open() && exchange.identity.session().is_some_and(|session| session.elicits_forms)
    }
}

fn new_call_id(span: &mut Span) -> String {
    let id = random::rising_id("call_", 20);
    span.set("tabwire.call_id", &id);
    id
}
