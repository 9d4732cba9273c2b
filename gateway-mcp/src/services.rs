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

impl Services {
    pub fn has_first_class_tools(&self, identity: &Identity) -> bool {
        self.first_class_tools && identity.is_member()
    }
}
