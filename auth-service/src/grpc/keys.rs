//! The `Keys` service.

use std::sync::Arc;

use tabwire_proto::auth::{CreatePageTokenRequest, Done, RotateKeysRequest, Secret, keys_server::Keys};
use tonic::{Request, Response, Result, Status};

use crate::{components::Components, model::names, tenants::parse_id, tokens::ticket::Ticket};

#[tonic::async_trait]
impl Keys for Components {
    async fn rotate(self: Arc<Self>, request: Request<RotateKeysRequest>) -> Result<Response<Done>> {
        self.keys.rotate(request.into_inner().retire_old).await?;
        Ok(Response::new(Done {}))
    }

    async fn create_page_token(
        self: Arc<Self>,
        request: Request<CreatePageTokenRequest>,
    ) -> Result<Response<Secret>> {
        let CreatePageTokenRequest { tenant, user_id } = request.into_inner();
        if !names::is_subject(&user_id) {
            return Err(Status::invalid_argument("a user's id is 1 to 255 bytes of visible text"));
        }
        Ok(Response::new(Ticket::PageUser.seal(&self.keyring, &parse_id(&tenant)?, &user_id)))
    }
}
