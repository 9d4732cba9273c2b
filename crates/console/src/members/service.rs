//! Calls to the auth service about members.

use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    EditMemberRequest, ListMembersReply, ListMembersRequest, Member, members_client::MembersClient,
};

use crate::{
    admin::Admin,
    failure::{Failure, Result},
    listing::{Batch, Cursor, Listed},
};

impl Listed for Member {
    fn id(&self) -> &str {
        &self.id
    }

    async fn batch(admin: &Admin, cursor: &Cursor) -> Result<Batch<Self>> {
        batch(admin, cursor, false).await
    }
}

pub async fn batch(admin: &Admin, Cursor { after, search }: &Cursor, removed: bool) -> Result<Batch<Member>> {
    let request =
        ListMembersRequest { tenant: admin.tenant(), after: after.clone(), search: search.clone(), removed };
    let ListMembersReply { members, more } = client(admin).list(request).await?.into_inner();
    Ok(Batch { items: members, more })
}

pub fn client(admin: &Admin) -> MembersClient<Channel> {
    MembersClient::new(admin.services.auth.clone())
}

pub async fn change(admin: &Admin, request: EditMemberRequest) -> Result<Member> {
    let request = EditMemberRequest { tenant: admin.tenant(), actor: admin.actor(), ..request };
    Ok(client(admin).edit(request).await?.into_inner())
}

/// Takes only an id. The service would also take a name or an email, such as the administrator's own.
pub async fn current(admin: &Admin, id: &str) -> Result<Member> {
    let member = Member::find(admin, id).await?;
    member.ok_or_else(|| Failure::not_found("There is no such member. They may have been removed already."))
}
