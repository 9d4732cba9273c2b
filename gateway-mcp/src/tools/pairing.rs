//! Asks a tab for a seat: by `pair_page`, or by the first request to the user's own tab.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt as _, future::BoxFuture};
use tabwire_ids::PageId;
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{Caller, Page},
};
use tokio::time::Instant;

use super::{
    arguments::Pairing,
    invocation::{Invocation, until_cancelled},
};
use crate::{
    room_client::RoomClient,
    text::{pages, wording},
};

/// How long a call waits for the operator to grant a seat. Clients give up after 60 s of silence.
pub const PAIR_TIMEOUT: Duration = Duration::from_secs(50);

pub async fn pair(invocation: &Invocation<'_>, pairing: Pairing) -> Result<Page, Refusal> {
    let Invocation { services, caller, .. } = invocation;
    let rooms = &services.rooms;
    let started = Instant::now();
    let time_left = || PAIR_TIMEOUT.saturating_sub(started.elapsed());
    match pairing {
        Pairing::Code(code) => {
            let page_id = rooms.find_code(caller, &code).await?;
            wait_for_seat(
                invocation,
                &page_id,
                rooms.page(caller, &page_id).redeem_code(&code, time_left()).boxed(),
            )
            .await
        }
        Pairing::Invite(secret) => {
            let invite = rooms.find_invite_for(caller, &secret).await?.ok_or(Reason::InviteInvalid)?;
            if invite.agent.is_some() {
                return Err(Reason::InviteInvalid.into());
            }
            // A link for several people is redeemed in a browser, where each gets an identity of their own.
            if !invite.is_one_use {
                return Err(Reason::InviteNeedsABrowser.into());
            }
            let asking = rooms.page(caller, &invite.page_id).redeem_invite(&secret, time_left());
            wait_for_seat(invocation, &invite.page_id, asking.boxed()).await
        }
    }
}

/// The tab's page token names the caller, so no code is needed.
pub async fn ask_own_tab(invocation: &Invocation<'_>, page_id: &PageId) -> Result<(), Refusal> {
    let asking = invocation.services.rooms.page(&invocation.caller, page_id).redeem_code("", PAIR_TIMEOUT);
    wait_for_seat(invocation, page_id, asking.boxed()).await.map(drop)
}

/// For a page that has said `not_attached`. True if it is the user's own tab, and has now allowed them.
pub async fn ask_if_own_tab(invocation: &Invocation<'_>, page_id: &PageId) -> Result<bool, Refusal> {
    if !invocation.exchange.identity.is_member() {
        return Ok(false);
    }
    let listed = invocation.services.rooms.list_pages(&invocation.caller).await?;
    let is_own = listed.iter().any(|page| page.id == page_id.as_str() && !pages::is_allowed(page));
    if is_own {
        ask_own_tab(invocation, page_id).await?;
    }
    Ok(is_own)
}

/// Makes a request, and makes it again if it first had to ask the user's own tab.
pub async fn with_seat<T, F: Future<Output = Result<T, Refusal>>>(
    invocation: &Invocation<'_>,
    page_id: &PageId,
    request: impl Fn() -> F,
) -> Result<T, Refusal> {
    match Box::pin(request()).await {
        Err(refusal) if refusal.reason() == Reason::NotAttached => {
            if Box::pin(ask_if_own_tab(invocation, page_id)).await? {
                Box::pin(request()).await
            } else {
                Err(refusal)
            }
        }
        outcome => outcome,
    }
}

async fn wait_for_seat(
    invocation: &Invocation<'_>,
    page_id: &PageId,
    asking: BoxFuture<'_, Result<Page, Refusal>>,
) -> Result<Page, Refusal> {
    let Invocation { services, caller, progress, .. } = invocation;
    progress.set(wording::AWAITING_OPERATOR);
    let asking = async {
        let mut request = OpenRequest { rooms: &services.rooms, caller, page_id, is_awaited: true };
        let outcome = asking.await;
        request.is_awaited = false;
        outcome
    };
    let outcome =
        until_cancelled(invocation.cancelled(), until_cancelled(invocation.hung_up(), asking)).await;
    progress.set(wording::WAITING);
    outcome
}

/// A request in the tab's widget. If it is dropped while it is awaited, its client has given up, so it is withdrawn.
struct OpenRequest<'a> {
    rooms: &'a Arc<RoomClient>,
    caller: &'a Caller,
    page_id: &'a PageId,
    is_awaited: bool,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if self.is_awaited {
            let (rooms, caller, page_id) = (self.rooms.clone(), self.caller.clone(), self.page_id.clone());
            tokio::spawn(async move { rooms.page(&caller, &page_id).withdraw_request().await.ok() });
        }
    }
}
