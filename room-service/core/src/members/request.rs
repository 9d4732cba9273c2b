//! A request to join, which waits for the tab's answer.

use tabwire_ids::{InviteId, RequestId, UserId, or_empty};
use tabwire_proto::link::{AttachRequest, Via};
use tabwire_rules::Millis;

use crate::{
    context::Context,
    snapshot::{self, REQUEST_TTL_MS},
    user::{Caller, User},
};

/// What someone keeps of the invite that they came by, which may close before they leave.
#[derive(Clone)]
pub struct Invitation {
    pub invite_id: InviteId,
    pub digest: String,
    pub sponsor: UserId,
    /// They count against the limit on watchers, and not against the limit on users.
    pub watching: bool,
}

impl Invitation {
    pub fn restore(stored: snapshot::Invitation) -> Self {
        let snapshot::Invitation { invite_id, digest, sponsor, watching } = stored;
        Self { invite_id: InviteId::new(invite_id), digest, sponsor: UserId::new(sponsor), watching }
    }

    pub fn snapshot(&self) -> snapshot::Invitation {
        snapshot::Invitation {
            invite_id: self.invite_id.to_string(),
            digest: self.digest.clone(),
            sponsor: self.sponsor.to_string(),
            watching: self.watching,
        }
    }
}

pub struct JoinRequest {
    pub id: RequestId,
    pub caller: Caller,
    pub via: Via,
    pub invitation: Option<Invitation>,
    /// The digest of the remembered grant that it was made for.
    pub remembered: Option<String>,
    pub expires_at: Millis,
}

impl JoinRequest {
    pub fn new(caller: &Caller, via: Via, cx: &mut Context) -> Self {
        let id = RequestId::new(cx.random_id("req_", 12));
        let expires_at = cx.now + REQUEST_TTL_MS;
        Self { id, caller: caller.clone(), via, invitation: None, remembered: None, expires_at }
    }

    pub fn restore(stored: snapshot::JoinRequest) -> Self {
        Self {
            via: stored.via(),
            id: RequestId::new(stored.id),
            caller: Caller { user: User::restore(stored.user), client: stored.client },
            invitation: stored.invitation.map(Invitation::restore),
            remembered: stored.remembered,
            expires_at: stored.expires_at,
        }
    }

    pub fn snapshot(&self) -> snapshot::JoinRequest {
        snapshot::JoinRequest {
            id: self.id.to_string(),
            user: self.caller.user.profile.clone(),
            client: self.caller.client.clone(),
            via: self.via.into(),
            expires_at: self.expires_at,
            invitation: self.invitation.as_ref().map(Invitation::snapshot),
            remembered: self.remembered.clone(),
        }
    }

    pub fn invite_id(&self) -> Option<&InviteId> {
        self.invitation.as_ref().map(|invitation| &invitation.invite_id)
    }

    pub fn to_frame(&self, now: Millis) -> AttachRequest {
        AttachRequest {
            id: self.id.to_string(),
            user: Some(self.caller.user.profile.clone()),
            client: self.caller.client.clone(),
            via: self.via.into(),
            invite_id: or_empty(self.invite_id()),
            ttl_ms: self.expires_at.saturating_sub(now) as u32,
        }
    }
}
