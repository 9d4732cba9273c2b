//! The `Keys` service.

use std::sync::Arc;

use tabwire_proto::auth::{Done, RotateKeysRequest, keys_server::Keys};
use tonic::{Request, Response, Result};

use crate::components::Components;

#[tonic::async_trait]
impl Keys for Components {
    async fn rotate(self: Arc<Self>, request: Request<RotateKeysRequest>) -> Result<Response<Done>> {
        self.keys.rotate(request.into_inner().retire_old).await?;
        Ok(Response::new(Done {}))
    }
}
