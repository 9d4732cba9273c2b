//! Tenants, as every service but the auth service knows them: a copy in memory that follows its changes.

mod directory;
mod site;
mod stream;

pub use self::{
    directory::{Directory, Tenant},
    site::{Site, tenant_path},
};
