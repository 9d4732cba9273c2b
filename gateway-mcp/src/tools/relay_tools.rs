//! The tools that the relay answers itself: all but `call_page_tool`.

use std::time::Duration;

use rmcp::model::{CallToolResult, JsonObject};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{Caller, Page},
};
use tokio::time::Instant;

use super::{
    arguments::{self, Pairing},
    invocation::{Invocation, until_cancelled},
};
use crate::{
    room_client::{RoomClient, WaitEnd, wait_for_state},
    text::{render, wording},
};

/// How long a call waits for the operator to grant a seat. Clients give up after 60 s of silence.
pub const PAIR_TIMEOUT: Duration = Duration::from_secs(50);

/// A wait ends when its client hangs up, in any revision, so that it frees its slot in the room.
pub async fn run(
    invocation: &Invocation<'_>,
    name: &str,
    given: JsonObject,
) -> Result<CallToolResult, Refusal> {
    let rooms = &invocation.services.rooms;
    let caller = &invocation.caller;
    invocation.progress.set(wording::WAITING);
    match name {
        "pair_page" => {
            invocation.progress.set(wording::AWAITING_OPERATOR);
            let pairing = arguments::read::<arguments::Pair>(given)?.pairing()?;
            Ok(render::paired(&pair(rooms, caller, pairing).await?))
        }
        "list_page_tools" => {
            let arguments::ListTools { page, query } = arguments::read(given)?;
            let listing = rooms.page(caller, &page.page_id()?).list_tools().await?;
            Ok(render::tools(listing, &query.unwrap_or_default()))
        }
        "detach_page" => {
            let page_id = arguments::read::<arguments::Page>(given)?.page.page_id()?;
            rooms.page(caller, &page_id).detach().await?;
            Ok(render::detached(&page_id))
        }
        "get_page_state" => {
            let page_id = arguments::read::<arguments::Page>(given)?.page.page_id()?;
            let view = rooms.page(caller, &page_id).read_state().await?;
            Ok(render::success(render::state(&page_id, &view, None)))
        }
        "wait_for_page_state" => {
            invocation.exchange.permit.release();
            let waiting = wait(invocation, arguments::read(given)?);
            until_cancelled(invocation.hung_up(), waiting).await.map(render::success)
        }
        "get_proposal" => {
            let arguments::GetProposal { page, proposal, wait_ms } = arguments::read(given)?;
            let page_id = page.page_id()?;
            let id = proposal.proposal_id();
            let waiting = rooms.page(caller, &page_id).get_proposal(id.as_ref(), wait_ms.duration());
            until_cancelled(invocation.hung_up(), waiting).await.map(render::proposal)
        }
        "withdraw_proposal" => {
            let arguments::Proposal { page, proposal } = arguments::read(given)?;
            let id = proposal.proposal_id();
            rooms.page(caller, &page.page_id()?).withdraw_proposal(id.as_ref()).await.map(render::proposal)
        }
        // Only `list_pages` is left.
        _ => {
            let arguments::Nothing {} = arguments::read(given)?;
            Ok(render::pages(&rooms.list_pages(caller).await?))
        }
    }
}

async fn pair(rooms: &RoomClient, caller: &Caller, pairing: Pairing) -> Result<Page, Refusal> {
    let started = Instant::now();
    let time_left = || PAIR_TIMEOUT.saturating_sub(started.elapsed());
    match pairing {
        Pairing::Code(code) => {
            let page_id = rooms.find_code(caller, &code).await?;
            rooms.page(caller, &page_id).redeem_code(&code, time_left()).await
        }
        Pairing::Invite(secret) => {
            let invite = rooms.find_invite(&caller.tenant, &secret).await?.ok_or(Reason::InviteInvalid)?;
            if invite.agent.is_some() {
                return Err(Reason::InviteInvalid.into());
            }
            // A link for several people is redeemed in a browser, where each gets an identity of their own.
            if !invite.is_one_use {
                return Err(Reason::InviteNeedsABrowser.into());
            }
            rooms.page(caller, &invite.page_id).redeem_invite(&secret, time_left()).await
        }
    }
}

async fn wait(
    Invocation { services, caller, exchange, .. }: &Invocation<'_>,
    arguments::Wait { page, after, timeout_ms }: arguments::Wait,
) -> Result<String, Refusal> {
    let page_id = page.page_id()?;
    let timeout = timeout_ms.duration();
    let end = wait_for_state(&services.watches, caller, &page_id, after, timeout, &exchange.stopping).await?;
    Ok(match end {
        WaitEnd::Read(view) => render::state(&page_id, &view, Some(view.version != after)),
        WaitEnd::Changed(change) => {
            change.rendered.get_or_init(|| render::state(&page_id, &change.view, Some(true))).clone()
        }
    })
}
