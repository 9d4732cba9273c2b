//! A request to join, which waits for the tab's answer.

use tabwire_ids::{InviteId, RequestId, UserId, or_empty};
use tabwire_proto::link::{AttachRequest, Via};
use tabwire_rules::Millis;

use crate::{
    snapshot,
    user::{Caller, User},
};

/// What someone keeps of the invite that they came by, which may close before they leave.
#[derive(Clone)]
pub struct Invitation {
    pub invite_id: InviteId,
    pub sponsor: UserId,
    /// They count against the limit on watchers, and not against the limit on users.
    pub watching: bool,
}

impl Invitation {
    pub fn restore(stored: snapshot::Invitation) -> Self {
        let snapshot::Invitation { invite_id, sponsor, watching } = stored;
        Self { invite_id: InviteId::new(invite_id), sponsor: UserId::new(sponsor), watching }
    }

    pub fn snapshot(&self) -> snapshot::Invitation {
        let Self { invite_id, sponsor, watching } = self;
        snapshot::Invitation { invite_id: invite_id.into(), sponsor: sponsor.into(), watching: *watching }
    }
}

pub struct JoinRequest {
    pub id: RequestId,
    pub caller: Caller,
    pub via: Via,
    pub invitation: Option<Invitation>,
    pub expires_at: Millis,
}

impl JoinRequest {
    pub fn restore(stored: snapshot::JoinRequest) -> Self {
        Self {
            via: stored.via(),
            id: RequestId::new(stored.id),
            caller: Caller { user: User::restore(stored.user), client: stored.client },
            invitation: stored.invitation.map(Invitation::restore),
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
