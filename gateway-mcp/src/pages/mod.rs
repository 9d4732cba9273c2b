//! The two web pages at which a person asks for a seat.

mod invite;
mod pair;
mod seat;

use std::sync::Arc;

use axum::Router;
use tabwire_platform::grpc::Channel;

use crate::{
    limits::{GuessLimit, Quotas},
    room_client::RoomClient,
};

pub fn routes(
    auth_service: Channel,
    rooms: Arc<RoomClient>,
    quotas: Arc<Quotas>,
    invite_guesses: GuessLimit,
) -> Router {
    let pair = pair::routes(auth_service.clone(), rooms.clone(), quotas.clone());
    let invite = invite::routes(auth_service, rooms, quotas, invite_guesses);
    tabwire_web::protect(pair.merge(invite))
}
