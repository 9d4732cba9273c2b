//! `tabwire tenant`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    ApplyRequest, ChangeOriginsRequest, GetTenantRequest, ListTenantsRequest, SetStateRequest, Tenant,
    TenantState, TenantView,
    apply_reply::{KeptOut, Outcome},
    tenants_client::TenantsClient,
};
use tabwire_tenancy::tenant_path;

use super::tenant_file;
use crate::{
    services::{ACTOR, reply},
    terminal::{print_line, print_table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Create or update the tenants that a file declares. It is safe to repeat, and leaves other tenants alone
    Apply { file: PathBuf },
    /// Add a tenant
    Create {
        /// As it appears in the URL: /t/NAME/mcp
        name: String,
        /// What its sign-in pages call it, and what a model knows it as
        #[arg(long)]
        title: Option<String>,
        /// What a model should know about the product, in up to 2,000 characters
        #[arg(long, value_name = "TEXT")]
        instructions: Option<String>,
        /// List the tools of each member's own tabs under their plain names
        #[arg(long)]
        first_class_tools: bool,
        /// Where its pages are served from, like https://app.example.com or https://*.example.com
        #[arg(long)]
        origin: Vec<String>,
    },
    /// List the tenants
    List,
    /// Print a tenant as a file for `apply`, without its secrets
    Show {
        #[arg(value_parser = tenant_name)]
        name: String,
    },
    /// Change a tenant's origins, and print them
    Origins {
        #[arg(value_parser = tenant_name)]
        name: String,
        #[arg(long, value_name = "ORIGIN")]
        add: Vec<String>,
        #[arg(long, value_name = "ORIGIN")]
        remove: Vec<String>,
    },
    /// Disconnect a tenant's pages and refuse its requests. Its data stays
    Suspend {
        #[arg(value_parser = tenant_name)]
        name: String,
    },
    /// Undo a suspension
    Resume {
        #[arg(value_parser = tenant_name)]
        name: String,
    },
    /// Erase a tenant, with its members, tokens, rooms and audit log
    Delete {
        #[arg(value_parser = tenant_name)]
        name: String,
        /// Confirm it. It cannot be undone
        #[arg(long)]
        yes: bool,
    },
}

impl Command {
    pub async fn run(self, auth: Channel) -> Result<()> {
        let mut tenants = Tenants(TenantsClient::new(auth));
        match self {
            Self::Apply { file } => tenants.apply(tenant_file::read(&file)?, false).await,
            Self::Create { name, title, instructions, first_class_tools, origin: origins } => {
                let [title, instructions] = [title, instructions].map(Option::unwrap_or_default);
                let tenant =
                    Tenant { name, title, instructions, first_class_tools, origins, ..Tenant::default() };
                tenants.apply(vec![tenant], true).await
            }
            Self::List => {
                let listed = reply(tenants.0.list(ListTenantsRequest {}).await)?.tenants;
                let row = |view: TenantView| {
                    [view.name.clone(), state_name(view.state()), tenant_path(&view.name, "/mcp"), view.title]
                };
                print_table(["NAME", "STATE", "MCP", "TITLE"], listed.into_iter().map(row).collect())
            }
            Self::Show { name } => print_line(tenant_file::write(tenants.get(name).await?)?.trim_end()),
            Self::Origins { name, add, remove } => {
                let request = ChangeOriginsRequest { tenant: name.clone(), actor: ACTOR.into(), add, remove };
                reply(tenants.0.change_origins(request).await)?;
                tenants.get(name).await?.origins.into_iter().try_for_each(print_line)
            }
            Self::Suspend { name } => tenants.set_state(name, TenantState::Suspended).await,
            Self::Resume { name } => tenants.set_state(name, TenantState::Active).await,
            Self::Delete { name, yes } => {
                ensure!(
                    yes,
                    "this erases the tenant's members, tokens, rooms and audit log for good; add --yes to go on"
                );
                tenants.set_state(name, TenantState::Deleted).await
            }
        }
    }
}

struct Tenants(TenantsClient<Channel>);

impl Tenants {
    async fn get(&mut self, tenant: String) -> Result<Tenant> {
        Ok(reply(self.0.get(GetTenantRequest { tenant }).await)?.tenant.unwrap_or_default())
    }

    async fn apply(&mut self, tenants: Vec<Tenant>, create_only: bool) -> Result<()> {
        let names = tenants.iter().map(|tenant| tenant_name(&tenant.name)).collect::<Result<Vec<_>>>()?;
        let applied = reply(self.0.apply(ApplyRequest { tenants, actor: ACTOR.into(), create_only }).await)?;
        for KeptOut { tenant, user_id } in &applied.kept_out {
            eprintln!(
                "{tenant}: {user_id} was removed by an administrator, and stays out until `tabwire member restore`."
            );
        }
        names.iter().zip(applied.outcomes()).try_for_each(|(name, outcome)| match outcome {
            Outcome::Created => print_line(format!("{name}: created, at {}", tenant_path(name, "/mcp"))),
            Outcome::Changed => print_line(format!("{name}: changed")),
            Outcome::Unchanged => print_line(format!("{name}: unchanged")),
        })
    }

    async fn set_state(&mut self, tenant: String, state: TenantState) -> Result<()> {
        let request = SetStateRequest { tenant: tenant.clone(), actor: ACTOR.into(), state: state.into() };
        reply(self.0.set_state(request).await)?;
        print_line(format!("{tenant}: {}", state_name(state)))
    }
}

/// Normalizes a name from the command line. It returns a `Result` because clap's value parsers do.
pub fn tenant_name(typed: &str) -> Result<String> {
    Ok(typed.trim().to_lowercase())
}

fn state_name(state: TenantState) -> String {
    state.as_str_name().trim_start_matches("TENANT_STATE_").to_lowercase()
}
