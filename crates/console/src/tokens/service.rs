//! Calls to the auth service about tokens.

use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{ListTokensReply, ListTokensRequest, Token, tokens_client::TokensClient};

use crate::{
    admin::Admin,
    failure::{Failure, Result},
    listing::{Batch, Cursor, Listed},
};

/// Newest first.
impl Listed for Token {
    fn id(&self) -> &str {
        &self.id
    }

    fn position(&self) -> String {
        format!("{}.{}", self.created_at_ms, self.id)
    }

    async fn batch(admin: &Admin, cursor: &Cursor) -> Result<Batch<Self>> {
        let (after_created_at_ms, after) =
            parse_position(&cursor.after).ok_or_else(|| Failure::invalid("The list has no such page."))?;
        let request = ListTokensRequest {
            tenant: admin.tenant(),
            search: cursor.search.clone(),
            newest_first: true,
            after: after.into(),
            after_created_at_ms,
        };
        let ListTokensReply { tokens, more } = client(admin).list(request).await?.into_inner();
        Ok(Batch { items: tokens, more })
    }
}

fn parse_position(position: &str) -> Option<(u64, &str)> {
    if position.is_empty() {
        return Some((0, ""));
    }
    let (created_at_ms, id) = position.split_once('.')?;
    Some((created_at_ms.parse().ok()?, id))
}

pub fn client(admin: &Admin) -> TokensClient<Channel> {
    TokensClient::new(admin.services.auth.clone())
}
