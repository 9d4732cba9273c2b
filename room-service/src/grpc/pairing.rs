//! The requests by which someone gets a seat, and gives it up.

use std::sync::Arc;

use tabwire_ids::{TenantId, UserId};
use tabwire_platform::{clock::now_ms, rate::PerMinute};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{
        DetachReply, FindCodeRequest, FindInviteRequest, GetSeatReply, GetSeatRequest, Page, PageRequest,
        PairRequest, Redirect, ReserveCodeRequest, find_invite_reply,
    },
};
use tabwire_room_core::{CODE_RESERVED_MS, CODE_REUSE_MS, Credential, Invite, RoomKey, code_digest};

use super::{
    call_stream::rate_limited,
    request::{Failure, find_room, parse_caller, try_again, wait_limit, wait_until_stored},
};
use crate::{registry::Registry, store::Listed};

const CODES_PER_MINUTE: u32 = 60;

pub struct Pairing {
    registry: Arc<Registry>,
    guess_rate: PerMinute<(TenantId, UserId)>,
}

impl Pairing {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self { registry, guess_rate: PerMinute::new(CODES_PER_MINUTE) }
    }

    pub async fn find_code(&self, request: FindCodeRequest) -> Result<String, Failure> {
        let if_none = if request.code.is_empty() { Reason::NoOwnPage } else { Reason::CodeInvalid };
        let (tenant, caller) = parse_caller(request.caller).ok_or(if_none)?;
        if caller.user.profile.guest {
            return Err(Reason::InviteRequired.into());
        }
        let services = &self.registry.services;
        let page_id = if request.code.is_empty() {
            services.store.listings.own_page(&tenant, caller.id()).await.map_err(try_again)?
        } else {
            let digest = code_digest(&request.code).ok_or(if_none)?;
            services.find_code(&tenant, &digest).await.map_err(try_again)?
        };
        // Counted after the look-up, so that waiting for presence to return uses up no guesses.
        let within_limit = self.guess_rate.check(|| (tenant, caller.user.id));
        within_limit.map_err(|over| rate_limited(Reason::TooManyGuesses, over))?;
        Ok(page_id.ok_or(if_none)?.to_string())
    }

    pub async fn reserve_code(
        &self,
        ReserveCodeRequest { tenant, code }: ReserveCodeRequest,
    ) -> Result<(), Redirect> {
        let (Some(tenant), Some(digest)) = (TenantId::parse(&tenant), code_digest(&code)) else {
            return Ok(());
        };
        let services = &self.registry.services;
        // A code that is not reserved still works for a while, so nobody should wait for presence to return.
        let Ok(Some(page_id)) = services.find_code(&tenant, &digest).await else { return Ok(()) };
        let key = RoomKey { tenant, page_id };
        if let Some(actor) = self.registry.find(&key).await?
            && actor.apply(|room| room.handle_reserve_code(&digest))?
        {
            services.publish_code(&key, &digest, CODE_RESERVED_MS).await.ok();
        }
        Ok(())
    }

    pub async fn find_invite(
        &self,
        request: FindInviteRequest,
    ) -> sqlx::Result<Option<find_invite_reply::Invite>> {
        let Some(tenant) = TenantId::parse(&request.tenant) else { return Ok(None) };
        let listings = &self.registry.services.store.listings;
        let found = listings.invite(&tenant, &request.digest).await?;
        if let Some((page, invite)) = found.map(|(page, stored)| (page, Invite::from(stored)))
            && invite.is_usable(now_ms())
        {
            return Ok(Some(find_invite_reply::Invite {
                agent: invite.agent(),
                label: invite.terms.label,
                role: invite.terms.role,
                is_one_use: invite.terms.uses == 1 && !invite.terms.reusable,
                ..invite_to(page)
            }));
        }
        let Some(user) = UserId::parse(&request.user_id) else { return Ok(None) };
        let is_by_it = |listed: &Listed| {
            let seat = listed.seat.as_ref().filter(|seat| !seat.user.agent);
            seat.and_then(|seat| seat.invitation.as_ref()).is_some_and(|it| it.digest == request.digest)
        };
        Ok(listings.pages_of(&tenant, &user).await?.into_iter().find(is_by_it).map(|it| invite_to(it.page)))
    }

    pub async fn pair(&self, request: PairRequest) -> Result<Page, Failure> {
        let (credential, if_none) = match (&*request.invite_digest, &*request.code) {
            _ if request.inquire => (None, Reason::RequestDenied),
            ("", "") => (Some(Credential::PageToken), Reason::NoOwnPage),
            ("", code) => (Some(Credential::Code(code)), Reason::CodeInvalid),
            (digest, _) => (Some(Credential::Invite(digest)), Reason::InviteInvalid),
        };
        let (actor, caller) = find_room(&self.registry, request.caller, &request.page_id, if_none).await?;
        if let Some(credential) = credential {
            if !actor.query(|room| room.is_claimed())
                && let Some(quota) = actor.exhausted_quota().await.map_err(try_again)?
            {
                return Err(Refusal::at_limit(Reason::OverPageQuota, quota as usize).into());
            }
            actor.apply(|room| room.handle_join(&caller, credential, request.repeat))??;
            // So that a second try still finds the room.
            if let Credential::Code(code) = credential
                && let Some(digest) = code_digest(code)
            {
                self.registry.services.publish_code(&actor.claim.key, &digest, CODE_REUSE_MS).await.ok();
            }
        }
        let outcome =
            actor.wait_for(wait_limit(request.wait_ms), |room| room.join_outcome(caller.id())).await?;
        Ok(outcome.ok_or(Reason::RequestPending)??)
    }

    pub async fn withdraw_request(&self, request: PageRequest) -> Result<(), Failure> {
        let (actor, caller) =
            find_room(&self.registry, request.caller, &request.page_id, Reason::NotAttached).await?;
        Ok(actor.apply(|room| room.handle_withdraw_request(caller.id()))?)
    }

    pub async fn get_seat(&self, request: GetSeatRequest) -> Result<GetSeatReply, Redirect> {
        let Some(key) = RoomKey::parse(&request.tenant, &request.page_id) else {
            return Ok(GetSeatReply::default());
        };
        let Some(actor) = self.registry.find(&key).await? else { return Ok(GetSeatReply::default()) };
        actor.apply(|room| room.view().seat(request.user))
    }

    pub async fn detach(&self, request: PageRequest) -> Result<DetachReply, Failure> {
        let (actor, caller) =
            find_room(&self.registry, request.caller, &request.page_id, Reason::NotAttached).await?;
        let grant = actor.forget_grant_of(caller.id(), "detached").await.map_err(try_again)?;
        let other_page_ids = match &grant {
            Some(grant) => actor.grants().other_page_ids(grant).await.map_err(try_again)?,
            None => Vec::new(),
        };
        let revision = actor.apply(|room| room.handle_detach(caller.id()))??;
        wait_until_stored(&actor, revision).await?;
        Ok(DetachReply { refusal: None, other_page_ids, was_remembered: grant.is_some() })
    }
}

fn invite_to(Page { id, origin, title, role, .. }: Page) -> find_invite_reply::Invite {
    find_invite_reply::Invite { page_id: id, origin, title, role, ..Default::default() }
}
