//! Sends a browser to whoever can say who is at it: the tenant's provider, or its app.

use axum::{http::StatusCode, response::Response};
use tabwire_web::Problem;

use super::{
    callback::redirect_to_provider, login::redirect_to_app, next::Next, request::OAuthRequest, session,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Account {
    /// Whoever is signed in there, unless this browser was signed out or refused.
    Current,
    /// The provider asks, even if someone is signed in there.
    Chosen,
}

pub async fn redirect(request: &OAuthRequest, next: Next, account: Account) -> Result<Response, Problem> {
    let settings = request.settings().await?;
    if let Some(provider) = &settings.provider {
        let choice_of_account = account == Account::Chosen || session::is_switching(request);
        redirect_to_provider(request, provider, next, choice_of_account).await
    } else if !settings.login_url.is_empty() {
        redirect_to_app(request, &settings.login_url, next)
    } else {
        let advice = "This tenant has no identity provider. Go back, and sign in with a token.";
        Err(Problem::new(StatusCode::BAD_REQUEST, advice))
    }
}
