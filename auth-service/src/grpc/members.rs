//! The `Members` service.

use std::sync::Arc;

use tabwire_proto::auth::{
    self, Done, EditMemberRequest, FindPeopleReply, FindPeopleRequest, ListMembersReply, ListMembersRequest,
    PutMemberRequest, RemoveMemberRequest, RestoreMemberRequest, find_people_reply::Person,
    members_server::Members,
};
use tonic::{Request, Response, Result, Status};

use crate::{
    components::Components,
    members::{self, Entry, admin},
    model::{Member, Source},
    once::Repeatable,
    store::PAGE_SIZE,
    tenants::parse_id,
};

/// Refuses what the next sign-in or the next reading of a file would undo.
fn check_edit(old: &Member, new: &Member, has_members_file: bool) -> Result<()> {
    if old.name == new.name && old.email == new.email && old.subject == new.subject {
        return Ok(());
    }
    let rule = match old.source {
        Source::TenantsFile => {
            "this member is in the tenants file; change their name, email or subject there"
        }
        Source::MembersFile if has_members_file => {
            "this member is in the members file; change their name or subject there"
        }
        Source::Provider if old.email != new.email || old.subject.is_some() && new.subject.is_none() => {
            "the identity provider let this member in, so it sets their email, and they need a subject"
        }
        _ => return Ok(()),
    };
    Err(Status::failed_precondition(rule))
}

#[tonic::async_trait]
impl Members for Components {
    async fn put(self: Arc<Self>, request: Request<PutMemberRequest>) -> Result<Response<auth::Member>> {
        let PutMemberRequest { tenant, actor, member, create_only, idempotency_key } = request.into_inner();
        let entry = Entry::parse(&member.unwrap_or_default(), Source::Added)?;
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let request = Repeatable::new(&self.keyring, "member", &actor, &idempotency_key);
        if let Some(member) = members::made_recently(&mut tx, &request).await? {
            return Ok(Response::new(member.into()));
        }
        let member = admin::put(&mut tx, entry, create_only).await?;
        request.remember(&mut tx, &member.id, None).await?;
        tx.commit().await?;
        Ok(Response::new(member.into()))
    }

    async fn edit(self: Arc<Self>, request: Request<EditMemberRequest>) -> Result<Response<auth::Member>> {
        let edit = request.into_inner();
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&edit.tenant)?, &edit.actor).await?;
        let old = admin::find(&mut tx, &edit.user).await?.ok_or_else(admin::no_such_member)?;
        let current = auth::Member::from(old.clone());
        let edited = auth::Member {
            name: edit.name.unwrap_or(current.name),
            email: edit.email.unwrap_or(current.email),
            subject: edit.subject.unwrap_or(current.subject),
            admin: edit.admin.unwrap_or(current.admin),
            ..current
        };
        let new = Member::parse(&edited, old.source)?;
        check_edit(&old, &new, self.settings.members_file.is_some())?;
        if edit.unbind {
            if new.subject.is_some() {
                return Err(Status::failed_precondition(
                    "this member is known by their subject; change that instead",
                ));
            }
            admin::unbind(&mut tx, &old).await?;
        }
        let member = admin::save(&mut tx, new).await?;
        tx.commit().await?;
        Ok(Response::new(member.into()))
    }

    async fn list(
        self: Arc<Self>,
        request: Request<ListMembersRequest>,
    ) -> Result<Response<ListMembersReply>> {
        let ListMembersRequest { tenant, after, search, removed } = request.into_inner();
        let tenant = parse_id(&tenant)?;
        self.tenants.get(&tenant).await?;
        let page = members::list(&self.store, &tenant, &after, &search, removed).await?;
        let members = page.items.into_iter().map(Into::into).collect();
        Ok(Response::new(ListMembersReply { members, more: page.has_more }))
    }

    async fn find(self: Arc<Self>, request: Request<FindPeopleRequest>) -> Result<Response<FindPeopleReply>> {
        let FindPeopleRequest { tenant, ids, search } = request.into_inner();
        if ids.len() > PAGE_SIZE {
            return Err(Status::invalid_argument(format!("ask for at most {PAGE_SIZE} ids at once")));
        }
        let found = members::find_people(&self.store, &parse_id(&tenant)?, &ids, &search).await?;
        let people =
            found.into_iter().map(|it| Person { removed: !it.is_active(), member: Some(it.member.into()) });
        Ok(Response::new(FindPeopleReply { people: people.collect() }))
    }

    async fn restore(
        self: Arc<Self>,
        request: Request<RestoreMemberRequest>,
    ) -> Result<Response<auth::Member>> {
        let RestoreMemberRequest { tenant, actor, user_id } = request.into_inner();
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let member = admin::restore(&mut tx, &user_id).await?;
        tx.commit().await?;
        Ok(Response::new(member.into()))
    }

    async fn remove(self: Arc<Self>, request: Request<RemoveMemberRequest>) -> Result<Response<Done>> {
        let RemoveMemberRequest { tenant, actor, user, by_id } = request.into_inner();
        let (mut tx, _) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let found = if by_id {
            admin::get_unless_gone(&mut tx, &user).await?
        } else {
            Some(admin::get_member_or_guest(&mut tx, &user).await?)
        };
        if let Some(member) = found {
            admin::check_removable(&mut tx, &member, self.settings.members_file.is_some()).await?;
            admin::remove(&mut tx, &member).await?;
            tx.commit().await?;
        }
        Ok(Response::new(Done {}))
    }
}
