//! The `Auth` service, which the other services call.

use std::sync::Arc;

use tabwire_platform::{grpc::ReplyStream, rate::PerMinute};
use tabwire_proto::auth::{
    AdmitGuestRequest, GetSessionKeysRequest, IssueTicketRequest, Member, PageUser, Secret, SessionKeys,
    TenantChanges, VerifyPageTokenRequest, VerifySignInRequest, VerifyTokenReply, VerifyTokenRequest,
    WatchTenantsRequest, auth_server::Auth, token::Kind,
};
use tonic::{Request, Response, Result, Status};

use crate::{
    Core,
    failure::Failure,
    keys::Purpose,
    oauth::access_token,
    page_token,
    tenants::{Feed, guests_issuer},
    tokens::{self, By, Proof},
};

pub struct Verifier {
    pub core: Arc<Core>,
    pub feed: Feed,
    /// By tenant and address.
    pub new_guests: PerMinute<[String; 2]>,
}

fn unknown() -> Status {
    Status::unauthenticated("unknown token")
}

#[tonic::async_trait]
impl Auth for Verifier {
    type WatchTenantsStream = ReplyStream<TenantChanges>;

    async fn watch_tenants(
        self: Arc<Self>,
        _: Request<WatchTenantsRequest>,
    ) -> Result<Response<Self::WatchTenantsStream>> {
        Ok(Response::new(self.feed.stream().await?))
    }

    async fn verify_token(
        self: Arc<Self>,
        request: Request<VerifyTokenRequest>,
    ) -> Result<Response<VerifyTokenReply>> {
        let (VerifyTokenRequest { tenant, token, resource }, pool) = (request.into_inner(), &self.core.pool);
        let (live, own_end) = if tokens::is_secret(&token) {
            (tokens::find(pool, &tenant, Kind::Bearer, By::Secret(&token)).await?, None)
        } else {
            let keys = self.core.keys(Purpose::AccessTokens).await?;
            let claims = access_token::read(&token, &keys, &resource).ok_or_else(unknown)?;
            (tokens::find(pool, &tenant, Kind::Client, By::Id(&claims.sid)).await?, Some(claims.exp * 1_000))
        };
        let live = live.ok_or_else(unknown)?;
        let expires_at_ms = live.token.expires_at_ms.into_iter().chain(own_end).min();
        Ok(Response::new(VerifyTokenReply { user: live.token.user, revision: live.revision, expires_at_ms }))
    }

    async fn verify_sign_in(
        self: Arc<Self>,
        request: Request<VerifySignInRequest>,
    ) -> Result<Response<Member>> {
        let VerifySignInRequest { tenant, secret } = request.into_inner();
        let live = tokens::find(&self.core.pool, &tenant, Kind::Browser, By::Secret(&secret)).await?;
        Ok(Response::new(live.ok_or_else(unknown)?.proof.member))
    }

    async fn admit_guest(self: Arc<Self>, request: Request<AdmitGuestRequest>) -> Result<Response<Secret>> {
        let AdmitGuestRequest { tenant, name, invite_digest, address } = request.into_inner();
        self.new_guests.check(|| [tenant.clone(), address]).map_err(|over| {
            Status::resource_exhausted(format!(
                "the limit is {} new guests a minute from one address (MAX_SIGN_INS_PER_ADDRESS); try again in {} s",
                over.limit,
                over.retry_after_ms.div_ceil(1_000).max(1)
            ))
        })?;
        let mut change = self.core.begin(&tenant).await?;
        if guests_issuer(&self.core.tenant(change.database(), &tenant).await?.tenant).is_some() {
            return Err(Status::failed_precondition("guests here sign in with the identity provider"));
        }
        let member = change.admit_named_guest(name, &invite_digest).await?;
        let session = change.sign_browser_in(&Proof::of(member)).await?;
        change.commit().await?;
        Ok(Response::new(session))
    }

    async fn issue_ticket(self: Arc<Self>, request: Request<IssueTicketRequest>) -> Result<Response<Secret>> {
        let IssueTicketRequest { tenant, invite } = request.into_inner();
        Ok(Response::new(self.core.seal_ticket(&tenant, &invite)))
    }

    async fn create_guest_token(
        self: Arc<Self>,
        request: Request<VerifySignInRequest>,
    ) -> Result<Response<Secret>> {
        let VerifySignInRequest { tenant, secret } = request.into_inner();
        let mut change = self.core.begin(&tenant).await?;
        let live = tokens::find(change.database(), &tenant, Kind::Browser, By::Secret(&secret)).await?;
        // A member's token reaches all their pages, and perhaps the console, so only an administrator makes one.
        let guest = live.filter(|live| live.proof.member.is_guest()).ok_or_else(unknown)?;
        let token = change.create_guest_token(&guest.proof).await?;
        change.commit().await?;
        Ok(Response::new(token))
    }

    async fn verify_page_token(
        self: Arc<Self>,
        request: Request<VerifyPageTokenRequest>,
    ) -> Result<Response<PageUser>> {
        let (VerifyPageTokenRequest { tenant, token, audience, origin }, core) =
            (request.into_inner(), &self.core);
        let refused = |fault| Status::unauthenticated(format!("the page token {fault}"));
        let stored = core.find_tenant(&core.pool, &tenant).await?;
        let keys = stored.and_then(|stored| stored.tenant.page_tokens).unwrap_or_default().keys;
        let named = page_token::verify(&token, &keys, &audience, &origin).map_err(refused)?;
        // Someone who has never signed in has no row yet, and will have their subject as their id.
        let select = sqlx::query_as(
            "SELECT user_id, removed_at_ms FROM auth_people WHERE tenant = $1 AND (subject = $2 OR seen_subject = $2 OR user_id = $2)
             ORDER BY removed_at_ms IS NOT NULL, source = 'provider', subject <> $2, seen_subject <> $2 LIMIT 1",
        );
        let person = select
            .bind(&tenant)
            .bind(&named.subject)
            .fetch_optional(&core.pool)
            .await
            .map_err(Failure::from)?;
        match person.unwrap_or((named.subject, None::<i64>)) {
            (user_id, None) => Ok(Response::new(PageUser {
                user_id,
                expired: named.valid_ms == 0,
                valid_ms: named.valid_ms,
            })),
            (_, Some(_removed_at_ms)) => Err(refused("names someone who is no longer a member")),
        }
    }

    async fn get_session_keys(
        self: Arc<Self>,
        _: Request<GetSessionKeysRequest>,
    ) -> Result<Response<SessionKeys>> {
        Ok(Response::new(SessionKeys { keys: self.core.keys(Purpose::SessionIds).await? }))
    }
}
