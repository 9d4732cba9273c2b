//! Tenants, as every service but the auth service knows them: a copy in memory that follows its changes.

mod context;
mod directory;
mod stream;

pub use self::{
    context::{TenantContext, tenant_path},
    directory::{Directory, Tenant},
};
