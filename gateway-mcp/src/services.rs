//! The parts of the gateway that all requests share.

use std::sync::Arc;

use tabwire_platform::{grpc::Channel, origin::AllowedOrigins};

use crate::{
    auth::{Authenticator, Identity},
    limits::{Capacity, GuessLimit, Quotas, StreamLimit},
    room_client::{RoomClient, Watches},
    signals::Signals,
};

pub struct Services {
    pub allowed_origins: AllowedOrigins,
    pub first_class_tools: bool,
    pub auth_service: Channel,
    pub auth: Authenticator,
    pub capacity: Arc<Capacity>,
    pub quotas: Quotas,
    pub streams: Arc<StreamLimit>,
    pub invite_guesses: GuessLimit,
    pub rooms: Arc<RoomClient>,
    pub watches: Arc<Watches>,
    pub signals: Arc<Signals>,
}

/// The names under which a caller's own list has pages' tools.
#[derive(Clone, Copy)]
pub struct FirstClass {
    /// `<page id>__<tool>`, by the relay's setting.
    pub by_page: bool,
    /// The plain names of their own tabs' tools, by the tenant's setting.
    pub plain: bool,
}

impl FirstClass {
    pub fn is_on(self) -> bool {
        self.by_page || self.plain
    }
}

impl Services {
    pub fn first_class(&self, identity: &Identity) -> FirstClass {
        FirstClass {
            by_page: identity.is_member() && self.first_class_tools,
            plain: identity.is_member() && identity.context.tenant.view.first_class_tools,
        }
    }
}
