//! The `Tenants` service.

use std::{collections::HashSet, sync::Arc};

use tabwire_platform::clock::now_ms;
use tabwire_proto::{
    DEFAULT_TENANT, RELAY_LOG, TENANT_CREATED,
    audit::Kind,
    auth::{
        ApplyReply, ApplyRequest, ChangeOriginsRequest, Done, GetTenantRequest, ListTenantsReply,
        ListTenantsRequest, SetStateRequest, Tenant, TenantDetails, TenantState,
        apply_reply::{KeptOut, Outcome},
        tenants_server::Tenants,
    },
};
use tonic::{Request, Response, Status};

use crate::{
    Core,
    change::Change,
    failure::{Failure, Result},
    people::{self, Declaration, Entries, Entry, source},
    tenants::{self, KEPT},
};

impl Core {
    async fn apply_one(
        &self,
        change: &mut Change,
        declared: Tenant,
        entries: Entries,
        create_only: bool,
    ) -> Result<(Outcome, Declaration)> {
        let records = change.record_count();
        let stored = self.find_tenant(change.database(), &declared.name.replace('\0', "")).await?;
        if stored.as_ref().is_some_and(|stored| stored.is_being_erased) {
            return Err(Status::failed_precondition(
                "the last one of this name is still being erased; try again shortly",
            )
            .into());
        }
        let stored = stored.filter(|stored| stored.state != TenantState::Deleted);
        if create_only && stored.is_some() {
            return Err(Status::already_exists("it exists already").into());
        }
        let (before, state) = stored
            .as_ref()
            .map_or((Tenant::default(), TenantState::Active), |it| (it.tenant.clone(), it.state));
        let tenant = tenants::check(declared, &before)?;
        if stored.is_none() || tenant != before {
            self.save_tenant(change, &tenant, state).await?;
            let action = if stored.is_none() { TENANT_CREATED } else { "tenant_changed" };
            change.record(Kind::Admin, action, "", changed_fields(&before, &tenant));
        }
        let [old_issuer, issuer] =
            [&before, &tenant].map(|it| it.provider.as_ref().map_or("", |it| &it.issuer));
        if issuer != old_issuer {
            change.change_issuer(old_issuer, issuer).await?;
        }
        let members = change.declare_members(source::DECLARED, entries).await?;
        if let Some(provider) = tenant.provider.as_ref().filter(|_| tenant.provider != before.provider) {
            change.follow_rules(provider).await?;
        }
        if tenants::guests_issuer(&tenant) != tenants::guests_issuer(&before) {
            change.sign_guests_out().await?;
        }
        let outcome = match stored {
            None => Outcome::Created,
            Some(_) if change.record_count() > records || !members.is_written() => Outcome::Changed,
            Some(_) => Outcome::Unchanged,
        };
        Ok((outcome, members))
    }
}

fn take_members(tenant: &mut Tenant) -> Result<Entries> {
    let entry = |(member, number)| {
        let place = format!("member {number}");
        let entry = Entry::new(member, source::DECLARED).map_err(|failure| failure.at(&place))?;
        Ok((place, entry))
    };
    std::mem::take(&mut tenant.members).into_iter().zip(1..).map(entry).collect()
}

fn changed_fields(before: &Tenant, after: &Tenant) -> String {
    let fields = [
        ("title", before.title != after.title),
        ("origins", before.origins != after.origins),
        ("provider", before.provider != after.provider),
        ("guests", before.guests != after.guests),
        ("ceiling", before.ceiling != after.ceiling),
        ("quota", before.quota != after.quota),
        ("page_tokens", before.page_tokens != after.page_tokens),
        ("audit_retention_days", before.audit_retention_days != after.audit_retention_days),
    ];
    fields.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect::<Vec<_>>().join(", ")
}

async fn erase(change: &mut Change) -> Result<()> {
    for delete in [
        "DELETE FROM auth_people WHERE tenant = $1",
        "DELETE FROM auth_clients WHERE tenant = $1",
        "DELETE FROM auth_logouts WHERE tenant = $1",
        "DELETE FROM auth_outbox WHERE tenant = $1",
    ] {
        change.run(change.query(delete)).await?;
    }
    let mark = change.query(
        "UPDATE auth_tenants SET state = 'TENANT_STATE_DELETED', sealed = '', deleted_at_ms = $2,
         revision = (SELECT revision FROM auth_revision) WHERE tenant = $1",
    );
    change.run(mark.bind(now_ms() as i64)).await?;
    let name = std::mem::replace(&mut change.tenant, RELAY_LOG.into());
    change.record(Kind::Admin, "tenant_deleted", "", name);
    Ok(())
}

#[tonic::async_trait]
impl Tenants for Core {
    async fn apply(self: Arc<Self>, request: Request<ApplyRequest>) -> tonic::Result<Response<ApplyReply>> {
        let ApplyRequest { tenants, actor, create_only } = request.into_inner();
        let in_tenant = |failure: Failure, name: &str| failure.at(format!("tenant {name:?}"));
        let (mut names, mut checked) = (HashSet::new(), Vec::new());
        for mut tenant in tenants {
            tenant.name = tenant.name.trim().to_lowercase();
            if !names.insert(tenant.name.clone()) {
                return Err(in_tenant(Failure::invalid("it is there twice"), &tenant.name).into());
            }
            checked.push((
                take_members(&mut tenant).map_err(|failure| in_tenant(failure, &tenant.name))?,
                tenant,
            ));
        }
        let mut change = self.begin_revision("", &actor).await?;
        let (mut outcomes, mut kept_out, mut declarations) = (Vec::new(), Vec::new(), Vec::new());
        for (entries, tenant) in checked {
            change.tenant.clone_from(&tenant.name);
            let applied = self.apply_one(&mut change, tenant, entries, create_only).await;
            let (outcome, members) = applied.map_err(|failure| in_tenant(failure, &change.tenant))?;
            outcomes.push(outcome.into());
            kept_out.extend(
                members
                    .kept_out
                    .iter()
                    .map(|id| KeptOut { tenant: members.tenant.clone(), user_id: id.clone() }),
            );
            declarations.push(members);
        }
        self.finish_declaring(change, &actor, declarations).await?;
        Ok(Response::new(ApplyReply { outcomes, kept_out }))
    }

    async fn list(
        self: Arc<Self>,
        _: Request<ListTenantsRequest>,
    ) -> tonic::Result<Response<ListTenantsReply>> {
        let stored =
            self.tenants_since(0).await?.into_iter().filter(|stored| stored.state != TenantState::Deleted);
        Ok(Response::new(ListTenantsReply { tenants: stored.map(|stored| self.view(stored)).collect() }))
    }

    async fn get(
        self: Arc<Self>,
        request: Request<GetTenantRequest>,
    ) -> tonic::Result<Response<TenantDetails>> {
        let name = request.into_inner().tenant;
        let tenants::Stored { mut tenant, state, .. } = self.tenant(&self.pool, &name).await?;
        if let Some(provider) = tenant.provider.as_mut().filter(|provider| !provider.client_secret.is_empty())
        {
            provider.client_secret = KEPT.into();
        }
        if let Some(page_tokens) = tenant.page_tokens.as_mut().filter(|tokens| !tokens.keys.is_empty()) {
            page_tokens.keys = vec![KEPT.into()];
        }
        let select = "SELECT * FROM auth_people WHERE tenant = $1 AND source = $2 AND removed_at_ms IS NULL ORDER BY user_id";
        let declared = sqlx::query(select).bind(&name).bind(source::DECLARED).try_map(people::member);
        tenant.members = declared.fetch_all(&self.pool).await.map_err(Failure::from)?;
        Ok(Response::new(TenantDetails {
            tenant: Some(tenant),
            state: state.into(),
            fixed_origins: self.fixed_origins(&name),
        }))
    }

    async fn change_origins(
        self: Arc<Self>,
        request: Request<ChangeOriginsRequest>,
    ) -> tonic::Result<Response<Done>> {
        let ChangeOriginsRequest { tenant: name, actor, add, remove } = request.into_inner();
        let mut change = self.begin_revision(&name, &actor).await?;
        let tenants::Stored { mut tenant, state, .. } = self.tenant(change.database(), &name).await?;
        for origin in remove {
            // An entry that is no longer valid can still be removed.
            let origin = tenants::origins(std::slice::from_ref(&origin))
                .map(|spelt| spelt.concat())
                .or_else(|failure| tenant.origins.contains(&origin).then_some(origin).ok_or(failure))?;
            if tenant.origins.extract_if(.., |listed| *listed == origin).count() == 0 {
                return Err(Status::not_found(format!("{origin} is not one of this tenant's own origins")));
            }
            change.record(Kind::Admin, "origin_removed", "", origin);
        }
        for origin in tenants::origins(&add)? {
            if !tenant.origins.contains(&origin) {
                change.record(Kind::Admin, "origin_added", "", &origin);
                tenant.origins.push(origin);
            }
        }
        tenant.origins = tenants::in_order(tenant.origins)?;
        self.save_tenant(&mut change, &tenant, state).await?;
        change.commit().await?;
        Ok(Response::new(Done {}))
    }

    async fn set_state(self: Arc<Self>, request: Request<SetStateRequest>) -> tonic::Result<Response<Done>> {
        let (state, SetStateRequest { tenant: name, actor, .. }) =
            (request.get_ref().state(), request.into_inner());
        let mut change = self.begin_revision(&name, &actor).await?;
        let stored = self.tenant(change.database(), &name).await?;
        match state {
            TenantState::Unspecified => return Err(Status::invalid_argument("name a state")),
            TenantState::Deleted if name == DEFAULT_TENANT => {
                return Err(Status::failed_precondition(
                    "the default tenant cannot be deleted; it can be suspended",
                ));
            }
            TenantState::Deleted => erase(&mut change).await?,
            _ if state == stored.state => {}
            TenantState::Active | TenantState::Suspended => {
                self.save_tenant(&mut change, &stored.tenant, state).await?;
                change.record(
                    Kind::Admin,
                    if state == TenantState::Active { "tenant_resumed" } else { "tenant_suspended" },
                    "",
                    "",
                );
            }
        }
        change.commit().await?;
        // If the audit service is down, a chore does this later.
        self.finish_deletions().await.ok();
        Ok(Response::new(Done {}))
    }
}
