//! Commands for whoever holds the database. Each starts the services that it needs in this process,
//! so it works whether or not a relay is running.

mod audit;
mod member;
mod record_match;
mod tenant;
mod tenant_file;
mod time;
mod token;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use tabwire_auth_service::AuthService;
use tabwire_platform::{
    grpc::{Channel, in_process},
    settings::Settings,
    sql,
};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{RotateKeysRequest, keys_client::KeysClient},
};
use tonic::{Response, Status};

use crate::{home::Home, secret_key};

/// Who the audit log says made a change from here.
pub const ACTOR: &str = "(operator)";

#[derive(Subcommand)]
pub enum Command {
    /// Manage tenants
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Manage a tenant's members
    Member(For<member::Command>),
    /// Manage bearer tokens, and end sign-ins
    Token(For<token::Command>),
    /// Read and check the audit log
    Audit(For<audit::Command>),
    /// Manage the keys that sign access tokens and seal session ids, and go on after a lost secret key
    #[command(subcommand)]
    Keys(Keys),
}

#[derive(Args)]
pub struct For<C: Subcommand> {
    #[command(subcommand)]
    command: C,
    /// The tenant
    #[arg(long, global = true, value_name = "NAME", default_value = DEFAULT_TENANT, value_parser = tenant_name)]
    tenant: String,
}

#[derive(Subcommand)]
pub enum Keys {
    /// Start to use a new key, which also happens by itself every 30 days. Nobody is signed out
    Rotate {
        /// For keys that have leaked: accept nothing that the old ones signed
        #[arg(long)]
        retire_old: bool,
    },
    /// Put a database whose secret key is lost under a new one. Without --yes, it only says what that costs
    Reset {
        /// Give up what the lost key encrypted
        #[arg(long)]
        yes: bool,
    },
}

pub struct Services {
    pub auth: Channel,
    audit: Channel,
}

impl Command {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        // A mistyped folder must not pass as an empty log that is intact.
        let is_missing = settings.database_url.is_none() && !settings.home.is_dir();
        anyhow::ensure!(
            !(is_missing && matches!(self, Self::Audit(_))),
            "there is no data folder at {}; name it with --home",
            settings.home.display()
        );
        let services = Services::start(settings);
        match self {
            Self::Tenant(command) => command.run(services.await?.auth).await,
            Self::Member(For { command, tenant }) => command.run(services.await?.auth, tenant).await,
            Self::Token(For { command, tenant }) => command.run(services.await?.auth, tenant).await,
            Self::Audit(For { command, tenant }) => command.run(services.await?, tenant).await,
            Self::Keys(Keys::Reset { yes }) => secret_key::reset(settings, yes).await,
            Self::Keys(Keys::Rotate { retire_old }) => {
                reply(KeysClient::new(services.await?.auth).rotate(RotateKeysRequest { retire_old }).await)?;
                say("There is a new key.")
            }
        }
    }
}

impl Services {
    pub async fn start(settings: &Settings) -> Result<Self> {
        if settings.database_url.is_none() {
            Home(&settings.home).create()?;
        }
        let pool = sql::open(settings.database_url.as_deref(), &settings.home).await?;
        let keyring = secret_key::for_command(settings, &pool).await?;
        let audit = in_process(tabwire_audit_service::open(pool.clone(), &keyring).await?);
        let auth = AuthService::open(settings, pool, keyring, audit.clone()).await?;
        Ok(Self { auth: in_process(auth.administration()), audit })
    }
}

fn tenant_name(typed: &str) -> Result<String> {
    Ok(typed.trim().to_lowercase())
}

pub fn reply<T>(result: Result<Response<T>, Status>) -> Result<T> {
    result.map(Response::into_inner).map_err(|status| anyhow!("{}", status.message()))
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn say(line: impl std::fmt::Display) -> Result<()> {
    use std::io::Write as _;
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

fn print_table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> Result<()> {
    let rows = [vec![heading.map(String::from)], rows].concat();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        say(row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end())
    })
}
