//! `call_page_tool`: checks the arguments, sends the call to its room, and gets the user's confirmation if the
//! room asks for it.

use rmcp::model::{CallToolResponse, JsonObject};
use serde_json::Value;
use tabwire_platform::{random, trace::Span};
use tabwire_proto::{
    link::{Reason, Refusal, answer::Outcome},
    room::CallRequest,
};
use tabwire_rules::cut;
use tokio_util::sync::CancellationToken;

use super::{
    arguments,
    confirm::{self, Confirmation},
    integers,
    invocation::{Failure, Invocation},
};
use crate::{
    room_client::{self, Reply},
    text::{render, wording},
};

pub async fn run(
    invocation: &Invocation<'_>,
    given: JsonObject,
    confirmation: Option<Confirmation>,
    span: &mut Span,
) -> Result<CallToolResponse, Failure> {
    let rooms = &invocation.services.rooms;
    let mut request = new_request(invocation, &given, span);
    let call = integers::check(&given).and_then(|()| arguments::read::<arguments::Call>(given));
    let call = call.inspect_err(|refusal| room_client::audit_refusal(rooms, &request, refusal.reason()))?;
    request.idempotency = call.idempotency(invocation.caller.user_id());
    request.page_id = call.page.into_string();
    request.arguments = Value::Object(call.arguments.unwrap_or_default()).to_string();
    request.verified_at = Some(invocation.exchange.identity.context.tenant.view.revision);
    if let Some(confirmation) = confirmation {
        confirmation.attach_to(&mut request);
    }

    let (mut reply, mut origin) =
        room_client::call(rooms, &mut request, invocation.cancelled(), invocation).await;
    if let Reply::Question(question) = reply {
        if invocation.is_sessionless {
            return Ok(confirm::input_required(question, &origin, &request)?.into());
        }
        // This is rare, so its futures are boxed and add nothing to the size of each call's.
        invocation.progress.set(wording::AWAITING_USER);
        let confirmation = Box::pin(confirm::elicit(invocation, question, &origin, &request)).await;
        // A no goes to the room even for a cancelled call, to be audited and to close the question.
        let cancelled =
            if confirmation.is_given { invocation.cancelled() } else { &CancellationToken::new() };
        request.id = new_call_id(span);
        request.repeat = false;
        confirmation.attach_to(&mut request);
        (reply, origin) = Box::pin(room_client::call(rooms, &mut request, cancelled, invocation)).await;
    }
    match reply {
        Reply::Outcome(Outcome::Output(output)) => Ok(render::output(&origin, &request.tool, output).into()),
        Reply::Outcome(Outcome::Proposed(proposed)) => {
            Ok(render::proposed(&request.page_id, &proposed).into())
        }
        Reply::Outcome(Outcome::Refusal(refusal)) => Err(Failure { refusal, origin }),
        Reply::Question(_) => Err(Refusal::from(Reason::NotConfirmed).into()),
    }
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
        cut(&mut text, 200);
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
        exchange.identity.session().is_some_and(|session| session.elicits_forms)
    }
}

fn new_call_id(span: &mut Span) -> String {
    let id = random::rising_id("call_", 20);
    span.set("tabwire.call_id", &id);
    id
}
