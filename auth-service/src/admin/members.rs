//! The `Members` service.

use std::{collections::HashSet, sync::Arc};

use tabwire_proto::{
    audit::Kind,
    auth::{
        Done, EditMemberRequest, ListMembersReply, ListMembersRequest, Member, PutMemberRequest,
        RemoveMemberRequest, RestoreMemberRequest, members_server::Members,
    },
};
use tonic::{Request, Response, Result, Status};

use crate::{
    Core,
    people::{self, Entry, Person, Standing, source},
};

impl Core {
    /// What the next sign-in or the next reading of a file would undo is refused.
    fn check_edit(&self, old: &Member, new: &Member) -> Result<()> {
        let is_same = (&old.name, &old.email, &old.subject) == (&new.name, &new.email, &new.subject);
        let rule = match &*old.source {
            _ if is_same => return Ok(()),
            source::DECLARED => {
                "this member is in the tenants file; change their name, email or subject there"
            }
            source::FILE if self.settings.members_file.is_some() => {
                "this member is in the members file; change their name or subject there"
            }
            source::PROVIDER
                if old.email != new.email || new.subject.is_empty() && !old.subject.is_empty() =>
            {
                "the identity provider let this member in, so it sets their email, and they need a subject"
            }
            _ => return Ok(()),
        };
        Err(Status::failed_precondition(rule))
    }
}

#[tonic::async_trait]
impl Members for Core {
    async fn put(self: Arc<Self>, request: Request<PutMemberRequest>) -> Result<Response<Member>> {
        let PutMemberRequest { tenant, actor, member, create_only } = request.into_inner();
        let given = member.unwrap_or_default();
        let has_name = !given.name.trim().is_empty();
        let entry = Entry::new(given, source::ADDED)?;
        let mut change = self.administer(&tenant, &actor).await?;
        let roster = change.roster_around(&entry.member).await?;
        if entry.has_id
            && let Some(holder) = roster.with_id(&entry.member.id)
            && create_only
        {
            return Err(people::taken_by(&holder.member));
        }
        let mut known = roster.identify(&entry)?;
        let is_identified = known.is_some();
        if !is_identified && !entry.has_id && !create_only {
            known = roster.namesake(&entry, &HashSet::new())?;
        }
        let Entry { member: new, has_id } = entry;
        let member = match known {
            None => Member { id: roster.free_id(&new.id, &HashSet::new()), ..new },
            Some(Person { member: old, standing: Standing::Member }) if create_only => {
                return Err(people::taken_by(old));
            }
            Some(Person { member: old, standing }) => {
                let is_renamed = has_name && new.name != old.id && new.name.to_lowercase() != new.email;
                let is_another_name = is_renamed && people::key(&new.name) != people::key(&old.name);
                if is_another_name && is_identified && !has_id && known.is_some_and(Person::is_listed) {
                    return Err(people::taken_by(old));
                }
                // Naming the email or the subject of someone whom the provider let in lists them.
                let keeps_source = *standing == Standing::Member
                    && (old.source != source::PROVIDER || has_id || !is_identified);
                let or_old = |new: String, old: &String| if new.is_empty() { old.clone() } else { new };
                Member {
                    id: old.id.clone(),
                    name: if is_renamed { new.name } else { old.name.clone() },
                    email: or_old(new.email, &old.email),
                    subject: or_old(new.subject, &old.subject),
                    source: if keeps_source { old.source.clone() } else { new.source },
                    ..new
                }
            }
        };
        let roster = change.roster_around(&member).await?;
        let member = change.put_member(&roster, roster.with_id(&member.id), member.clone()).await?;
        change.commit().await?;
        Ok(Response::new(member))
    }

    async fn edit(self: Arc<Self>, request: Request<EditMemberRequest>) -> Result<Response<Member>> {
        let EditMemberRequest { tenant, actor, user, name, email, subject, admin, unbind } =
            request.into_inner();
        let mut change = self.administer(&tenant, &actor).await?;
        let old = change.find_member(&user).await?.ok_or(Status::not_found("there is no such member"))?;
        let new = people::check(Member {
            name: name.unwrap_or(old.name.clone()),
            email: email.unwrap_or(old.email.clone()),
            subject: subject.unwrap_or(old.subject.clone()),
            admin: admin.unwrap_or(old.admin),
            ..old.clone()
        })?;
        self.check_edit(&old, &new)?;
        if unbind && !new.subject.is_empty() {
            return Err(Status::failed_precondition(
                "this member is known by their subject; change that instead",
            ));
        }
        if unbind && !old.seen_subject.is_empty() {
            change.unbind(&[&old.id]).await?;
            change.record(Kind::Admin, "member_unbound", &old.id, &old.seen_subject);
        }
        let roster = change.roster_around(&new).await?;
        let member = change.put_member(&roster, roster.with_id(&old.id), new).await?;
        change.commit().await?;
        Ok(Response::new(member))
    }

    async fn list(
        self: Arc<Self>,
        request: Request<ListMembersRequest>,
    ) -> Result<Response<ListMembersReply>> {
        let ListMembersRequest { tenant, after, search, removed } = request.into_inner();
        let select = sqlx::query(
            "SELECT * FROM auth_people WHERE user_id > $1 AND source <> 'guest' AND is_blocked = $2
             AND (removed_at_ms IS NULL OR is_blocked <> 0)
             AND ($3 IN ('', user_id) OR REPLACE(name_key, $4, '') <> name_key OR REPLACE(email, $4, '') <> email)
             AND tenant = $5 ORDER BY user_id LIMIT $6",
        );
        let search = search.trim().replace('\0', " ");
        let select = select.bind(after.replace('\0', "")).bind(i64::from(removed));
        let select = select.bind(&search).bind(people::key(&search));
        let (members, more) = self.page(select, &tenant, people::member).await?;
        Ok(Response::new(ListMembersReply { members, more }))
    }

    async fn restore(self: Arc<Self>, request: Request<RestoreMemberRequest>) -> Result<Response<Member>> {
        let RestoreMemberRequest { tenant, actor, user_id } = request.into_inner();
        let mut change = self.administer(&tenant, &actor).await?;
        let member = change.restore_member(&user_id.trim().replace('\0', " ")).await?;
        change.commit().await?;
        Ok(Response::new(member))
    }

    async fn remove(self: Arc<Self>, request: Request<RemoveMemberRequest>) -> Result<Response<Done>> {
        let RemoveMemberRequest { tenant, actor, user } = request.into_inner();
        let mut change = self.administer(&tenant, &actor).await?;
        let member = change.known_member(&user).await?;
        if member.source == source::FILE && self.settings.members_file.is_some() {
            return Err(Status::failed_precondition(
                "this member is in the members file; remove their line there",
            ));
        }
        change.spare_owner(&member.id).await?;
        change.block_member(&member).await?;
        change.commit().await?;
        Ok(Response::new(Done {}))
    }
}
