//! Stores, finds and ends remembered grants, and audits each change.

use sqlx::Result;
use tabwire_platform::{clock::now_ms, random};
use tabwire_proto::{
    audit::{Kind, Record},
    link::User,
};
use tabwire_room_core::{RememberedGrant, RoomKey};

use crate::{
    services::Services,
    store::{Deleted, Scope},
};

/// The grants that count in one room.
pub struct RoomGrants<'a> {
    pub services: &'a Services,
    pub key: &'a RoomKey,
    pub scope: Scope,
}

impl RoomGrants<'_> {
    pub async fn remember(&self, grant: &RememberedGrant, name: &str, removal: u64) -> Result<()> {
        let grants = &self.services.store.remembered;
        if grants.add(&self.scope, grant, name, removal).await? {
            self.audit(Kind::Grant, "remembered", grant, "");
            let deleted = grants.delete_over_limit(&self.scope.tenant, &grant.user).await?;
            audit_deleted(self.services, deleted, "over_the_limit");
        }
        Ok(())
    }

    /// `removal` is the user's last from the tenant.
    pub async fn find(&self, grant: &RememberedGrant, removal: u64) -> Result<Option<User>> {
        let name = self.services.store.remembered.find(&self.scope, grant, removal).await?;
        Ok(name.map(|name| User { id: grant.user.to_string(), name, guest: false, agent: false }))
    }

    pub async fn forget(&self, grant: &RememberedGrant, cause: &str) -> Result<()> {
        if self.services.store.remembered.end(&self.scope, grant).await? {
            self.audit(Kind::Revocation, "forgotten", grant, cause);
        }
        Ok(())
    }

    /// The other pages on which the grant has given its user a seat.
    pub async fn other_page_ids(&self, grant: &RememberedGrant) -> Result<Vec<String>> {
        let mut pages = self.services.store.listings.pages_of(&self.key.tenant, &grant.user).await?;
        pages.retain(|listed| {
            listed.seat.as_ref().is_some_and(|seat| seat.remembered.as_ref() == Some(&grant.digest))
                && listed.page.origin == self.scope.origin
                && listed.page.id != self.key.page_id.as_str()
        });
        Ok(pages.into_iter().map(|listed| listed.page.id).collect())
    }

    fn audit(&self, kind: Kind, action: &str, grant: &RememberedGrant, cause: &str) {
        self.services.audit.append(Record {
            tenant: self.key.tenant.to_string(),
            generation: self.scope.generation,
            page_id: self.key.page_id.to_string(),
            origin: self.scope.origin.clone(),
            user_id: grant.user.to_string(),
            ..event(kind, action, cause)
        });
    }
}

/// Only one replica deletes a row, so each is audited once.
pub fn audit_deleted(services: &Services, deleted: Vec<Deleted>, cause: &str) {
    for Deleted { tenant, generation, user_id, origin } in deleted {
        let forgotten = event(Kind::Revocation, "forgotten", cause);
        services.audit.append(Record { tenant, generation, user_id, origin, ..forgotten });
    }
}

fn event(kind: Kind, action: &str, cause: &str) -> Record {
    Record {
        kind: kind.into(),
        id: random::id("evt_", 20),
        at_ms: now_ms(),
        action: action.into(),
        detail: cause.into(),
        ..Record::default()
    }
}
