//! A page's way to its room: the one that it resumes, or a new one if the limits allow.

use std::sync::Arc;

use tabwire_platform::hex_digest;
use tabwire_proto::{
    link::CloseCode,
    room::{Redirect, from_page::Opened},
};

use crate::{
    host::Host,
    key::RoomKey,
    pages::socket::Socket,
    replica::{Found, Replica, tenant_rules},
    room::{Opener, Room},
    store::Owner,
};

pub enum Destination {
    Resume(Arc<Host>),
    /// With its tenant's generation.
    Open(RoomKey, u64),
    Refuse(CloseCode, String),
}

fn opener(opened: &Opened) -> Opener {
    Opener {
        origin: opened.origin.clone(),
        user_id: opened.user.as_ref().map(|user| user.user_id.clone()).unwrap_or_default(),
    }
}

impl Replica {
    /// Does all that has to wait for the database, so that [`Replica::link`] does not.
    pub async fn destination(self: &Arc<Self>, opened: &Opened) -> Result<Destination, Redirect> {
        let (opener, hello) = (opener(opened), opened.hello.as_ref().ok_or_else(Redirect::default)?);
        // The gateway may have heard of a new tenant first.
        let tenant = self.directory.get(&opened.tenant).ok_or_else(Redirect::default)?;
        if let Some(reason) = tenant_rules::objection(&tenant, &opener.origin, &opener.user_id) {
            return Ok(Destination::Refuse(CloseCode::Refused, reason.into()));
        }
        if let Some(resume) = &hello.resume {
            // A room follows its tab: if the tab's gateway cannot reach the owner, there is no waiting for its lease.
            let is_lost = |owner: &Owner| {
                !opened.reachable.contains(&owner.replica)
                    && owner.secret_digest == hex_digest(&resume.secret)
            };
            let found = self.find_or_take(&RoomKey::new(&opened.tenant, &resume.page_id), is_lost).await?;
            if let Some(host) = found.filter(|host| host.peek(|room| room.resumes(&opener, hello))) {
                return Ok(Destination::Resume(host));
            }
        }
        let key = RoomKey::random(&opened.tenant);
        Ok(match &opened.user {
            Some(_) if let Some(quota) = self.full_quota(&key).await.map_err(|_| Redirect::default())? => {
                Destination::Refuse(
                    CloseCode::OverLimit,
                    format!("the tenant is at its quota of pages, which is {quota}"),
                )
            }
            _ => Destination::Open(key, tenant.view.generation),
        })
    }

    pub fn link(self: &Arc<Self>, opened: Opened, destination: Destination, socket: &Socket) -> Found {
        let refuse = |code, reason: String| {
            socket.close(0, code, &reason);
            Ok(None)
        };
        let (opener, hello) = (opener(&opened), opened.hello.unwrap_or_default());
        let (key, generation) = match destination {
            Destination::Refuse(code, reason) => return refuse(code, reason),
            Destination::Resume(host) => return host.link(socket, hello, Some(&opener)).map(|()| Some(host)),
            Destination::Open(key, generation) => (key, generation),
        };
        if self.room_count() >= self.max_rooms {
            return refuse(
                CloseCode::OverLimit,
                format!("the relay is at its limit of {} pages (MAX_PAGES)", self.max_rooms),
            );
        }
        let room = |key, now| Room::new(key, opener, self.limits, rand::make_rng(), now);
        let host = Host::new(self.clone(), key, 1, generation, room, None);
        if opened.user.is_none() && !self.unclaimed.admit(&host, opened.address) {
            let limit = self.unclaimed.limit;
            return refuse(
                CloseCode::OverLimit,
                format!("this address is at its limit of {limit} unpaired pages (MAX_PAGES_PER_ADDRESS)"),
            );
        }
        self.keep(host.clone())?.link(socket, hello, None)?;
        Ok(Some(self.start(host)))
    }
}
