//! The page token of one socket, which the page must renew before it expires.

use std::{future::pending, time::Duration};

use futures::future::BoxFuture;
use tabwire_proto::{auth::PageUser, link::CloseCode, room::to_page::Close};
use tokio::time::{Instant, sleep_until};

use crate::socket::close;

/// The page is first asked this long before the expiry, or halfway through a shorter life.
const MAX_LEAD: Duration = Duration::from_secs(60);
const MIN_GAP: Duration = Duration::from_secs(1);

type Verification = BoxFuture<'static, Result<PageUser, Close>>;

pub struct Token {
    user_id: String,
    expires_at: Instant,
    ask_at: Instant,
    /// Of a new token. It runs beside the socket's other work, so that calls do not wait for the auth service.
    verification: Option<Verification>,
}

impl Token {
    pub fn new(user: &PageUser) -> Self {
        let expires_at = Instant::now() + Duration::from_millis(user.valid_ms.into());
        Self { user_id: user.user_id.clone(), expires_at, ask_at: next_ask(expires_at), verification: None }
    }

    /// After this close the page dials again at once, and fetches a token for that socket.
    pub fn check(&self) -> Result<(), Close> {
        if Instant::now() >= self.expires_at {
            return Err(close(CloseCode::Unavailable, "the page token has expired"));
        }
        Ok(())
    }

    pub fn renew(&mut self, verification: Verification) {
        self.verification = Some(verification);
    }

    /// Waits until the page should be asked for a new token, or the socket must close. Safe to cancel.
    pub async fn due(&mut self) -> Result<(), Close> {
        loop {
            let verified = async {
                match &mut self.verification {
                    Some(verification) => verification.await,
                    None => pending().await,
                }
            };
            let verdict = tokio::select! {
                verdict = verified => verdict,
                () = sleep_until(self.ask_at) => {
                    self.ask_at = next_ask(self.expires_at);
                    return self.check();
                }
            };
            self.verification = None;
            match verdict {
                Ok(user) if user.user_id == self.user_id => *self = Self::new(&user),
                Ok(_) => return Err(close(CloseCode::Refused, "the new page token names another user")),
                // The old token still holds, and the page is asked again.
                Err(close) if close.code() == CloseCode::Unavailable => {}
                Err(close) => return Err(close),
            }
        }
    }
}

/// The last is the expiry itself.
fn next_ask(expires_at: Instant) -> Instant {
    let lead = (expires_at.saturating_duration_since(Instant::now()) / 2).min(MAX_LEAD);
    if lead < MIN_GAP { expires_at } else { expires_at - lead }
}
