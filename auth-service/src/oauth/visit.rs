//! A browser's visit to the provider, and what follows from its answer.

use axum::{
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
};
use maud::html;
use tabwire_platform::hex_digest;
use tabwire_proto::{
    audit,
    auth::{Member, tenant::Provider},
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, card};

use super::{
    Server, Shared,
    pending::{self, Next, Pending},
    provider::{Callback, Client, Refused, SHARED_ISSUER_ADVICE, SharedIssuer, SignedIn, Wishes},
    sign_in::{came_by_provider, is_switching, set_switching},
};
use crate::{
    failure::Failure,
    people::{Admission, Identity, Refusal, Standing},
    tokens::{Account, Proof},
};

type Result<T, E = Problem> = std::result::Result<T, E>;

/// The cause is for the operator's log: it may quote the provider, or a host that only the relay reaches.
fn failed(site: &TenantContext, error: &anyhow::Error) -> Problem {
    tracing::warn!(
        tenant = site.name(),
        "cannot sign someone in at the provider: {:.500}",
        format!("{error:#}")
    );
    if error.is::<SharedIssuer>() {
        let advice = format!("The relay's operator must change this tenant: {SHARED_ISSUER_ADVICE}.");
        return Problem::new(StatusCode::BAD_REQUEST, advice);
    }
    let advice = "Signing in at your identity provider failed. Try again. If it goes on, the relay's log tells its operator why.";
    Problem::new(StatusCode::BAD_GATEWAY, advice)
}

fn explain(site: &TenantContext, identity: &Identity, refusal: Refusal, next: &Next) -> String {
    let Identity { subject, email, .. } = identity;
    let who = if email.is_empty() { &format!("{subject}, with no verified email,") } else { email };
    let by_subject = format!("Ask an administrator to let in your subject, {subject}.");
    let advice = match refusal {
        Refusal::Stranger => "Ask one of its administrators to add you.".into(),
        Refusal::Removed => "An administrator removed this person, and can restore them.".into(),
        Refusal::EmailTaken => format!("Another account signed in with this email first. {by_subject}"),
        Refusal::PrivateAccount => {
            format!("This is a private account, which its domain does not manage. {by_subject}")
        }
        Refusal::Withheld => {
            format!(
                "Your identity provider held back your email or your groups, so try again in a minute. {by_subject}"
            )
        }
    };
    let may_be_a_guest = matches!(next, Next::Allow(_)) && refusal != Refusal::Removed;
    let for_guests = if may_be_a_guest { " If you have an invite, open its link first." } else { "" };
    format!("{who} is not a member of {}. {advice}{for_guests}", site.tenant.title())
}

impl Server {
    pub async fn send_to_provider(
        &self,
        site: &TenantContext,
        headers: &HeaderMap,
        next: Next,
    ) -> Result<Response> {
        let wishes = Wishes {
            refresh_token: matches!(next, Next::Allow(_)),
            choice_of_account: is_switching(site, headers),
        };
        self.leave(site, headers, next, wishes).await
    }

    async fn leave(
        &self,
        site: &TenantContext,
        headers: &HeaderMap,
        next: Next,
        wishes: Wishes,
    ) -> Result<Response> {
        let provider = self.required_provider(site).await?;
        let client =
            Client::discover(&self.fetcher, &provider).await.map_err(|error| failed(site, &error))?;
        let (url, attempt) = client.begin(site.url("/oauth/callback"), wishes);
        Ok((self.remember(site, headers, &Pending { attempt, next }), Redirect::to(url.as_str()))
            .into_response())
    }

    async fn required_provider(&self, site: &TenantContext) -> Result<Provider> {
        let none = Problem::new(
            StatusCode::BAD_REQUEST,
            "This tenant has no identity provider. Go back, and sign in with a token.",
        );
        self.provider_of(site).await?.ok_or(none)
    }

    async fn come_back(
        &self,
        site: &TenantContext,
        headers: &HeaderMap,
        pending: Pending,
        answer: &Callback,
    ) -> Result<Response> {
        let Pending { attempt, next } = pending;
        if answer.error == "access_denied" {
            let cause = "The sign-in was cancelled, or your identity provider refused it.";
            return Ok(match &next {
                Next::Allow(authorization) => {
                    (set_switching(site, true), authorization.deny(site)).into_response()
                }
                _ => self.turn_away(site, &next, cause),
            });
        }
        let provider = self.required_provider(site).await?;
        let finish =
            async { Client::discover(&self.fetcher, &provider).await?.finish(&attempt, answer).await };
        let SignedIn { identity, session, refresh_token } = match finish.await {
            // It offers refresh tokens, but not to this client or this person. The second code is Keycloak's.
            Err(error)
                if attempt.wishes.refresh_token && Refused::is(&error, &["invalid_scope", "not_allowed"]) =>
            {
                return self
                    .leave(site, headers, next, Wishes { refresh_token: false, ..attempt.wishes })
                    .await;
            }
            finished => finished.map_err(|error| failed(site, &error))?,
        };
        let admitted = self.admit_visitor(site, &provider, &identity, &next).await?;
        // The provider has just said who is at this browser, so its earlier word no longer holds.
        let earlier = self.session(site, headers).await?.filter(|live| came_by_provider(site, &live.proof));
        self.end_session(site, earlier).await?;
        let member = match admitted {
            Ok(member) => member,
            Err(refusal) => {
                return Ok(self.turn_away(site, &next, &explain(site, &identity, refusal, &next)));
            }
        };
        // A guest's client ends before the provider would be asked again.
        let refresh_token = refresh_token.filter(|_| !member.is_guest());
        let proof =
            Proof { account: Some(Account { subject: identity.subject, session }), ..Proof::of(member) };
        let onward = self.finish_sign_in(site, &next, &proof, refresh_token.as_deref()).await?;
        Ok((is_switching(site, headers).then(|| set_switching(site, false)), onward).into_response())
    }

    fn turn_away(&self, site: &TenantContext, next: &Next, cause: &str) -> Response {
        let body = html! {
            p role="alert" { (cause) }
            form method="post" action=(site.path("/oauth/sign-in")) {
                input type="hidden" name="next" value=(self.seal(site, next));
                button.primary name="choice" value="provider" { "Sign in as someone else" }
            }
        };
        let page = card(site.tenant.title(), "You are not signed in", body);
        (StatusCode::FORBIDDEN, set_switching(site, true), page).into_response()
    }

    /// As a member, or else as a guest.
    async fn admit_visitor(
        &self,
        site: &TenantContext,
        provider: &Provider,
        identity: &Identity,
        next: &Next,
    ) -> Result<Result<Member, Refusal>, Failure> {
        let refusal = match self.admit(site.name(), provider, identity).await? {
            Ok(member) => return Ok(Ok(member)),
            Err(refusal) => refusal,
        };
        let (mut change, mut guest) = (self.core.begin(site.name()).await?, None);
        if site.tenant.view.guests_use_provider {
            let invite = if let Next::Join(invite) = next { Some(hex_digest(invite)) } else { None };
            guest = change.admit_provider_guest(&provider.issuer, identity, invite.as_deref()).await?;
        }
        change.record(
            audit::Kind::SignIn,
            if guest.is_some() { "guest_identified" } else { "sign_in_refused" },
            guest.as_ref().map_or("", |guest| &guest.id),
            format!("{} {}", identity.subject, identity.email).trim(),
        );
        change.commit().await?;
        Ok(guest.ok_or(refusal))
    }

    /// Judges by the provider's latest word, and tells the other services if that changes who is a member.
    pub async fn admit(
        &self,
        tenant: &str,
        provider: &Provider,
        identity: &Identity,
    ) -> Result<Result<Member, Refusal>, Failure> {
        let mut change = self.core.begin(tenant).await?;
        let mut admission = change.admit(provider, identity).await?;
        if matches!(admission, Admission::Returned(_) | Admission::Lapsed(_)) {
            // Such changes take turns, so this one starts over in its turn.
            drop(change);
            change = self.core.begin_revision(tenant, "(provider)").await?;
            admission = change.admit(provider, identity).await?;
        }
        let verdict = match admission {
            Admission::Member(member) => Ok(member),
            Admission::Returned(member) => {
                change.record(audit::Kind::Admin, "member_restored", &member.id, "");
                Ok(member)
            }
            Admission::Lapsed(id) => {
                change.remove_members(&[&id], Standing::Lapsed).await?;
                Err(Refusal::Stranger)
            }
            Admission::Refused(refusal) => Err(refusal),
        };
        change.commit().await?;
        Ok(verdict)
    }
}

pub async fn callback(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    Query(answer): Query<Callback>,
) -> Result<Response> {
    let stale = "This sign-in has expired, or began in another browser. Start it again.";
    let pending =
        server.recall(&site, &headers, &answer).ok_or(Problem::new(StatusCode::BAD_REQUEST, stale))?;
    let onward = server.come_back(&site, &headers, pending, &answer).await;
    Ok((pending::forget(&site, &answer.state), onward).into_response())
}
