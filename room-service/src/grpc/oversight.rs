//! The `Oversight` service, which the console calls.

use std::sync::Arc;

use tabwire_ids::{TenantId, UserId};
use tabwire_platform::grpc::unavailable;
use tabwire_proto::{
    link::CloseCode,
    room::{EndReply, EndRequest, ListRoomsReply, ListRoomsRequest, oversight_server::Oversight},
};
use tabwire_room_core::RoomKey;
use tonic::{Request, Response, Result, Status};

use crate::registry::Registry;

pub struct OversightApi(pub Arc<Registry>);

#[tonic::async_trait]
impl Oversight for OversightApi {
    async fn list_rooms(
        self: Arc<Self>,
        request: Request<ListRoomsRequest>,
    ) -> Result<Response<ListRoomsReply>> {
        let ListRoomsRequest { tenant, after } = request.into_inner();
        let Some(tenant) = TenantId::parse(&tenant) else {
            return Ok(Response::new(ListRoomsReply::default()));
        };
        let listings = &self.0.services.store.listings;
        listings.live_rooms(&tenant, &after.replace('\0', "")).await.map(Response::new).map_err(unavailable)
    }

    async fn end(self: Arc<Self>, request: Request<EndRequest>) -> Result<Response<EndReply>> {
        let request = request.into_inner();
        let not_found = || Status::not_found("there is no such page or attachment");
        let key = RoomKey::parse(&request.tenant, &request.page_id).ok_or_else(not_found)?;
        let actor = self.0.find(&key).await?.ok_or_else(not_found)?;
        let administrator = UserId::parse(&request.actor);
        if let Some(user) = request.user_id.as_deref().and_then(UserId::parse) {
            actor.forget_grant_of(&user, "attachment_ended").await.map_err(unavailable)?;
        }
        let ended = actor.apply(|room| match &request.user_id {
            Some(user) => room.handle_end_attachment(&UserId::parse(user)?, administrator.as_ref()),
            None => {
                room.handle_end(CloseCode::Ended, "an administrator ended this page", administrator.as_ref())
            }
        })?;
        if !actor.wait_until_stored(ended.ok_or_else(not_found)?).await? {
            return Err(Status::unavailable("it has ended, but that cannot be stored just now"));
        }
        Ok(Response::new(EndReply {}))
    }
}
