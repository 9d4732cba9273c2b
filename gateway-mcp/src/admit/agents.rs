//! Agent tokens, which a tab mints. Each is a bearer for `/g/mcp` that watches that one page.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwire_platform::digest;
use tabwire_proto::{
    link::{Reason, Refusal, User},
    room::Caller,
};
use tabwire_tenancy::TenantContext;
use tokio::time::Instant;

use crate::{
    admit::tokens::{Failures, Rejection},
    join::secrets::is_agent_token,
    rooms::Rooms,
};

/// The room checks the seat on each call, so this delays only the 401.
const FRESH: Duration = Duration::from_secs(1);
const MAX_CACHED: usize = 100_000;

pub struct Agents {
    rooms: Arc<Rooms>,
    failures: Failures,
    /// By a digest of tenant and token.
    known: Mutex<HashMap<[u8; 32], Known>>,
}

struct Known {
    user: User,
    page_id: String,
    found_at: Instant,
    /// As far as this replica has heard since then.
    is_seated: bool,
}

impl Agents {
    pub fn new(rooms: Arc<Rooms>, failures: Failures) -> Self {
        Self { rooms, failures, known: Mutex::default() }
    }

    pub async fn verify(&self, site: &TenantContext, token: &str) -> Result<User, Rejection> {
        let key = digest([site.name(), token]);
        match self.known.lock().get(&key) {
            Some(known) if known.found_at.elapsed() < FRESH => return Ok(known.user.clone()),
            Some(_) => {}
            None => self.failures.allow(site)?,
        }
        let found = match is_agent_token(token) {
            true => self.rooms.find_invite(site.name(), token).await,
            false => Err(Reason::InviteInvalid.into()),
        };
        let mut known = self.known.lock();
        match found.map(|invite| (invite.agent, invite.page_id)) {
            Ok((Some(user), page_id)) => {
                if known.len() >= MAX_CACHED {
                    known.clear();
                }
                known.insert(
                    key,
                    Known { user: user.clone(), page_id, found_at: Instant::now(), is_seated: false },
                );
                Ok(user)
            }
            Err(refusal) if refusal.reason() != Reason::InviteInvalid => Err(Rejection::Unavailable),
            _ => {
                known.remove(&key);
                Err(self.failures.count(site))
            }
        }
    }

    /// Asks the operator, unless the agent has a seat or has asked already, and gives them `wait` to answer.
    pub async fn seat(&self, caller: &Caller, token: &str, wait: Duration) -> Result<(), Refusal> {
        let key = digest([&caller.tenant, token]);
        let page_id = match self.known.lock().get(&key) {
            Some(Known { is_seated: true, .. }) => return Ok(()),
            Some(known) => known.page_id.clone(),
            None => return Err(Reason::InviteInvalid.into()),
        };
        self.rooms.redeem_invite(caller, &page_id, token, wait).await?;
        self.known.lock().entry(key).and_modify(|known| known.is_seated = true);
        Ok(())
    }
}
