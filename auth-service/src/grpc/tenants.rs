//! The `Tenants` service.

use std::sync::Arc;

use tabwire_proto::{
    DEFAULT_TENANT,
    audit::Kind,
    auth::{
        ApplyReply, ApplyRequest, ChangeOriginsRequest, Done, GetTenantRequest, ListTenantsReply,
        ListTenantsRequest, SetStateRequest, TenantDetails, TenantState, tenants_server::Tenants,
    },
};
use tonic::{Request, Response, Result, Status};

use crate::{
    apply,
    components::Components,
    members,
    tenants::{StoredTenant, check, parse_id},
};

#[tonic::async_trait]
impl Tenants for Components {
    async fn apply(self: Arc<Self>, request: Request<ApplyRequest>) -> Result<Response<ApplyReply>> {
        Ok(Response::new(apply::apply(&self.store, &self.tenants, request.into_inner()).await?))
    }

    async fn list(self: Arc<Self>, _: Request<ListTenantsRequest>) -> Result<Response<ListTenantsReply>> {
        let tenants =
            self.tenants.list().await?.into_iter().map(|stored| self.tenants.view(stored)).collect();
        Ok(Response::new(ListTenantsReply { tenants }))
    }

    async fn get(self: Arc<Self>, request: Request<GetTenantRequest>) -> Result<Response<TenantDetails>> {
        let id = parse_id(&request.into_inner().tenant)?;
        let StoredTenant { mut settings, state, .. } = self.tenants.get(&id).await?;
        if let Some(provider) = &mut settings.provider
            && !provider.client_secret.is_empty()
        {
            provider.client_secret = check::KEPT.into();
        }
        if let Some(page_tokens) = &mut settings.page_tokens
            && !page_tokens.keys.is_empty()
        {
            page_tokens.keys = vec![check::KEPT.into()];
        }
        if !settings.api_keys.is_empty() {
            settings.api_keys = vec![check::KEPT.into()];
        }
        settings.members =
            members::list_declared(&self.store, &id).await?.into_iter().map(Into::into).collect();
        let fixed_origins = self.tenants.fixed_origins(&id);
        Ok(Response::new(TenantDetails { tenant: Some(settings), state: state.into(), fixed_origins }))
    }

    async fn change_origins(
        self: Arc<Self>,
        request: Request<ChangeOriginsRequest>,
    ) -> Result<Response<Done>> {
        let ChangeOriginsRequest { tenant, actor, add, remove } = request.into_inner();
        let (mut tx, stored) = self.tenants.begin_revision(&parse_id(&tenant)?, &actor).await?;
        let mut settings = stored.settings;
        for given in remove {
            let origin = match check::origins(std::slice::from_ref(&given)) {
                Ok(normalized) => normalized.concat(),
                // An entry that is no longer valid can still be removed.
                Err(_) if settings.origins.contains(&given) => given,
                Err(error) => return Err(error.into()),
            };
            if !settings.origins.contains(&origin) {
                return Err(Status::not_found(format!("{origin} is not one of this tenant's own origins")));
            }
            settings.origins.retain(|listed| *listed != origin);
            tx.record(Kind::Admin, "origin_removed", None, origin);
        }
        for origin in check::origins(&add)? {
            if !settings.origins.contains(&origin) {
                tx.record(Kind::Admin, "origin_added", None, &origin);
                settings.origins.push(origin);
            }
        }
        settings.origins = check::sorted_origins(settings.origins)?;
        self.tenants.save(&mut tx, &settings, stored.state).await?;
        tx.commit().await?;
        Ok(Response::new(Done {}))
    }

    async fn set_state(self: Arc<Self>, request: Request<SetStateRequest>) -> Result<Response<Done>> {
        let request = request.into_inner();
        let (mut tx, stored) =
            self.tenants.begin_revision(&parse_id(&request.tenant)?, &request.actor).await?;
        match request.state() {
            TenantState::Unspecified => return Err(Status::invalid_argument("name a state")),
            TenantState::Deleted if request.tenant == DEFAULT_TENANT => {
                return Err(Status::failed_precondition(
                    "the default tenant cannot be deleted; it can be suspended",
                ));
            }
            TenantState::Deleted => self.tenants.delete(&mut tx).await?,
            state if state == stored.state => {}
            state => {
                self.tenants.save(&mut tx, &stored.settings, state).await?;
                let action = if state == TenantState::Active { "tenant_resumed" } else { "tenant_suspended" };
                tx.record(Kind::Admin, action, None, "");
            }
        }
        tx.commit().await?;
        // If the audit service is down, maintenance does this later.
        self.tenants.erase_deleted_logs().await.ok();
        Ok(Response::new(Done {}))
    }
}
