//! `tabwire token`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use clap::Subcommand;
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    CreateTokenRequest, ListTokensRequest, RevokeTokenRequest, Token, revoke_token_request::Target,
    token::Kind, tokens_client::TokensClient,
};

use super::time;
use crate::{
    services::{ACTOR, reply},
    terminal::{print_line, print_table},
};

#[derive(Subcommand)]
pub enum Command {
    /// Make a token and print it. It is shown only this once
    Create {
        /// A member's id, name or email. Any other name adds a member. All of one user's tokens share their pages
        #[arg(long, value_name = "NAME")]
        user: String,
        /// How long it lasts, like 12h or 30d, or `never`
        #[arg(long, value_name = "TIME", default_value = "90d")]
        expires: String,
    },
    /// List the tokens, and the clients and browsers that are signed in
    List,
    /// End one token or sign-in, or all of a user's
    Revoke {
        /// From `tabwire token list`
        #[arg(required_unless_present = "user", conflicts_with = "user")]
        id: Option<String>,
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
}

impl Command {
    pub async fn run(self, auth: Channel, tenant: String) -> Result<()> {
        let mut tokens = TokensClient::new(auth);
        let actor = ACTOR.to_owned();
        match self {
            Self::Create { user, expires } => {
                let lifetime_ms = if expires.eq_ignore_ascii_case("never") {
                    None
                } else {
                    Some(time::length_ms(&expires)?)
                };
                let request = CreateTokenRequest {
                    tenant,
                    user_name: user,
                    actor,
                    lifetime_ms,
                    ..CreateTokenRequest::default()
                };
                let created = reply(tokens.create(request).await)?;
                if created.member_added
                    && let Some(user) = created.token.and_then(|token| token.user)
                {
                    // Standard output is the token alone.
                    eprintln!("Added the new member {}, with the id {}.", user.name, user.id);
                }
                print_line(created.secret)
            }
            Self::List => {
                let mut all: Vec<Token> = Vec::new();
                loop {
                    let after = all.last().map(|last| last.id.clone()).unwrap_or_default();
                    let request =
                        ListTokensRequest { tenant: tenant.clone(), after, ..ListTokensRequest::default() };
                    let page = reply(tokens.list(request).await)?;
                    all.extend(page.tokens);
                    if !page.more {
                        all.sort_by_key(|token| token.created_at_ms);
                        tell_namesakes_apart(&mut all);
                        return print_table(
                            ["ID", "CREATED", "EXPIRES", "USER", "KIND"],
                            all.into_iter().map(row).collect(),
                        );
                    }
                }
            }
            Self::Revoke { id, user } => {
                let target = id.map(Target::TokenId).or(user.map(Target::UserName));
                let revoked =
                    reply(tokens.revoke(RevokeTokenRequest { tenant, target, actor }).await)?.revoked;
                print_line(format!("Revoked {revoked} {}.", if revoked == 1 { "token" } else { "tokens" }))
            }
        }
    }
}

/// Adds the id to each name that several users have.
fn tell_namesakes_apart(tokens: &mut [Token]) {
    let mut ids_by_name = HashMap::<_, HashSet<_>>::new();
    for user in tokens.iter().filter_map(|token| token.user.clone()) {
        ids_by_name.entry(user.name).or_default().insert(user.id);
    }
    for user in tokens.iter_mut().filter_map(|token| token.user.as_mut()) {
        if ids_by_name[&user.name].len() > 1 {
            user.name = format!("{} ({})", user.name, user.id);
        }
    }
}

fn row(token: Token) -> [String; 5] {
    let kind = match token.kind() {
        Kind::Bearer => "bearer".into(),
        Kind::Browser => "browser".into(),
        Kind::Client => format!("client {:?}", token.client),
    };
    let expires = token.expires_at_ms.map_or("never".into(), time::show);
    [token.id, time::show(token.created_at_ms), expires, token.user.unwrap_or_default().name, kind]
}
