//! A member's own page: the clients that can act as them, and what those have done.

mod activity;
mod view;

use std::{sync::Arc, time::Duration};

use axum::{
    Form, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
    routing::get,
};
use serde::Deserialize;
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::rate::PerMinute;
use tabwire_tenancy::{Directory, TenantContext};
use tabwire_web::{Problem, flash};

use self::view::Notice;
use crate::{
    browser::{self, ACCOUNT_ROUTE},
    components::Components,
    members::owner,
    tokens::{self, Principal, listing},
};

/// Each view of the page searches the audit log.
const MAX_REQUESTS_PER_MINUTE: u32 = 120;
const NOTICE: &str = "account";
/// It may have to outlast a sign-in.
const NOTICE_LIFETIME: Duration = Duration::from_secs(600);

type Result<T, E = Problem> = std::result::Result<T, E>;

struct AccountPage {
    components: Arc<Components>,
    rate: PerMinute<(TenantId, UserId)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disconnect {
    /// The id of the member whom the page showed.
    user: String,
    client: String,
}

pub fn routes(components: Arc<Components>, directory: &Arc<Directory>) -> Router {
    let page = Arc::new(AccountPage { components, rate: PerMinute::new(MAX_REQUESTS_PER_MINUTE) });
    directory.serve(tabwire_web::protect(
        Router::new().route(ACCOUNT_ROUTE, get(show).post(disconnect)).with_state(page),
    ))
}

async fn show(
    State(page): State<Arc<AccountPage>>,
    context: TenantContext,
    headers: HeaderMap,
) -> Result<Response> {
    let store = &page.components.store;
    let tenant = TenantId::new(context.name());
    let member = match page.visitor(&context, &headers).await? {
        Some(visitor) if !page.must_ask_app(&context, &headers, &visitor).await? => visitor.member,
        _ => return Ok(Redirect::to(&context.path(&browser::sign_in_route(ACCOUNT_ROUTE))).into_response()),
    };
    let clients = listing::clients_of(store, &tenant, &member.id).await?;
    let activity = activity::recent(&store.audit, &tenant, &member.id).await;
    let notice = flash::read(&context, &headers, NOTICE);
    let body = view::page(&context, &member, notice, &clients, activity.as_deref());
    Ok((browser::set_confirmed(&context, false), flash::clear(&context, NOTICE), body).into_response())
}

/// A client that is gone already is no failure, so the form is safe to send twice.
async fn disconnect(
    State(page): State<Arc<AccountPage>>,
    context: TenantContext,
    headers: HeaderMap,
    Form(form): Form<Disconnect>,
) -> Result<Response> {
    let store = &page.components.store;
    let tenant = TenantId::new(context.name());
    let back = |notice: Notice| {
        (flash::set(&context, NOTICE, &notice, NOTICE_LIFETIME), Redirect::to(&context.path(ACCOUNT_ROUTE)))
    };
    let visitor = page.visitor(&context, &headers).await?.map(|visitor| visitor.member.id);
    let Some(user) = visitor.filter(|id| **id == form.user) else {
        return Ok(back(Notice::NotDisconnected).into_response());
    };
    if form.client == owner::ID {
        return Err(Problem::new(StatusCode::CONFLICT, view::OWNER_TOKEN_ADVICE));
    }
    let mut tx = store.begin_revision(&tenant, "").await?;
    tokens::revoke_client_of(&mut tx, &user, &form.client).await?;
    tx.commit().await?;
    Ok((browser::set_confirmed(&context, true), back(Notice::Disconnected)).into_response())
}

impl AccountPage {
    async fn visitor(&self, context: &TenantContext, headers: &HeaderMap) -> Result<Option<Principal>> {
        let Some(session) = browser::session(&self.components.store, context, headers).await? else {
            return Ok(None);
        };
        let key = || (TenantId::new(context.name()), session.principal.member.id.clone());
        if self.rate.check(key).is_err() {
            let advice = "You have loaded this page too often. Try again in a few seconds.";
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, advice));
        }
        Ok(Some(session.principal))
    }

    /// Someone else may have signed in to the app since it was last asked, and must not see this member's page.
    async fn must_ask_app(
        &self,
        context: &TenantContext,
        headers: &HeaderMap,
        visitor: &Principal,
    ) -> Result<bool> {
        if visitor.bearer.is_some() || visitor.member.is_guest() || browser::is_confirmed(context, headers) {
            return Ok(false);
        }
        let stored = self.components.tenants.get(&TenantId::new(context.name())).await?;
        Ok(!stored.settings.login_url.is_empty())
    }
}
