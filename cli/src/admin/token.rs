//! `tabwire token`.

use std::io::{self, Write as _};

use anyhow::Result;
use clap::Subcommand;
use tabwire_platform::{grpc::in_process, settings::Settings};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{
        CreateTokenRequest, ListTokensRequest, RevokeTokenRequest, revoke_token_request::Target,
        tokens_client::TokensClient,
    },
};

use super::{database, reply, time};

#[derive(Subcommand)]
pub enum Command {
    /// Make a token and print it. It is shown only this once
    Create {
        /// Who it is for. All of one user's tokens share their pages
        #[arg(long, value_name = "NAME")]
        user: String,
    },
    /// List the tokens by id
    List,
    /// End one token, or all of a user's
    Revoke {
        /// From `tabwire token list`
        #[arg(required_unless_present = "user", conflicts_with = "user")]
        id: Option<String>,
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
}

impl Command {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        let routes = tabwire_auth_service::start(database(settings).await?, Default::default()).await?;
        let (mut tokens, tenant, mut out) =
            (TokensClient::new(in_process(routes)), DEFAULT_TENANT.to_owned(), io::stdout());
        match self {
            Self::Create { user } => {
                writeln!(
                    out,
                    "{}",
                    reply(tokens.create(CreateTokenRequest { tenant, user_name: user }).await)?.secret
                )?;
            }
            Self::List => {
                writeln!(out, "{:14}{:26}USER", "ID", "CREATED")?;
                for token in reply(tokens.list(ListTokensRequest { tenant }).await)?.tokens {
                    writeln!(
                        out,
                        "{:14}{:26}{}",
                        token.id,
                        time(token.created_at_ms),
                        token.user.unwrap_or_default().name
                    )?;
                }
            }
            Self::Revoke { id, user } => {
                let target = id.map(Target::TokenId).or(user.map(Target::UserName));
                let revoked = reply(tokens.revoke(RevokeTokenRequest { tenant, target }).await)?.revoked;
                writeln!(out, "Revoked {revoked} {}.", if revoked == 1 { "token" } else { "tokens" })?;
            }
        }
        Ok(())
    }
}
