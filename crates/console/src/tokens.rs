//! Everything that stands for a member or a guest: bearer tokens, and the clients and browsers that signed in.

use std::cmp::Reverse;

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    CreateTokenReply, CreateTokenRequest, ListTokensReply, ListTokensRequest, Member, RevokeTokenRequest,
    Token, revoke_token_request, token::Kind, tokens_client::TokensClient,
};

use crate::{
    admin::Admin,
    failure::{Failure, Result},
    layout::{self, Confirmation},
    listing::{Batch, Cursor, Listed},
    members,
    notice::Notice,
    section::Section,
    view::{counted, field, guest_tag, moment, named, panel, visually_hidden},
};

const REVOKE: &str = "/console/tokens/revoke";
const LIFETIMES_IN_DAYS: [u64; 5] = [1, 7, 30, 90, 365];
const DAY_MS: u64 = 86_400_000;
/// Each with its heading, and what to say when there is none.
const KINDS: [(Kind, &str, &str); 3] = [
    (Kind::Bearer, "Bearer tokens", "None. Create one for a script, or for a client that cannot sign in."),
    (Kind::Client, "Signed-in clients", "None. An MCP client appears here once its user has signed in."),
    (Kind::Browser, "Signed-in browsers", "None."),
];

#[derive(Deserialize)]
#[serde(default)]
pub struct Input {
    member: String,
    days: u64,
}

impl Default for Input {
    fn default() -> Self {
        Self { member: String::new(), days: 30 }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    id: String,
}

impl Listed for Token {
    fn id(&self) -> &str {
        &self.id
    }

    async fn batch(admin: &Admin, cursor: &Cursor) -> Result<Batch<Self>> {
        let request =
            ListTokensRequest { tenant: admin.tenant(), after: cursor.after.clone(), ..Default::default() };
        let ListTokensReply { tokens, more } = client(admin).list(request).await?.into_inner();
        Ok(Batch { items: tokens, more })
    }
}

pub async fn list(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    show(&admin, &cursor, &Input::default(), None).await
}

pub async fn create(admin: Admin, Form(input): Form<Input>) -> Result {
    match issue(&admin, &input).await {
        Ok(CreateTokenReply { token, secret, .. }) => {
            let user = token.and_then(|token| token.user).unwrap_or_default();
            let member = format!("{} ({})", user.name, user.id);
            Ok(admin.done(Notice::TokenCreated { member, secret }))
        }
        Err(failure) => show(&admin, &Cursor::default(), &input, Some(&failure)).await,
    }
}

pub async fn confirm_revocation(admin: Admin, Query(Target { id }): Query<Target>) -> Result {
    let token = Token::find(&admin, &id).await?.ok_or_else(no_such_token)?;
    let holder = tagged_holder(&token);
    let consequences = html! {
        p {
            @match token.kind() {
                Kind::Bearer => { "This bearer token of " (holder) " stops working at once. So does whatever was signed in with it." }
                Kind::Client => { "The client " (named(&token.client)) " of " (holder) " is signed out at once." }
                Kind::Browser => { "This browser of " (holder) " is signed out at once." }
            }
        }
        (details(&token))
        @if token.kind() != Kind::Client && token.user.as_ref().is_some_and(|user| user.id == admin.member.id) {
            p.note.warn { "It is one of your own, so this may sign you out of the console." }
        }
    };
    let fields = &[("id", &*token.id)];
    Ok(Confirmation { action: "Revoke this token", consequences, route: REVOKE, fields }.ask(&admin))
}

pub async fn revoke(admin: Admin, Form(Target { id }): Form<Target>) -> Result {
    let target = Some(revoke_token_request::Target::TokenId(id));
    let request = RevokeTokenRequest { tenant: admin.tenant(), actor: admin.actor(), target };
    match client(&admin).revoke(request).await {
        Ok(_) => Ok(admin.done(Notice::TokenRevoked)),
        Err(status) if status.code() == tonic::Code::NotFound => Err(no_such_token()),
        Err(status) => Err(status.into()),
    }
}

fn client(admin: &Admin) -> TokensClient<Channel> {
    TokensClient::new(admin.services.auth.clone())
}

fn no_such_token() -> Failure {
    Failure::not_found("There is no such token. It may have expired, or been revoked already.")
}

fn holder(token: &Token) -> &str {
    token.user.as_ref().map_or("", |user| &user.name)
}

fn tagged_holder(token: &Token) -> Markup {
    html! { @if let Some(user) = &token.user { (named(&user.name)) (guest_tag(user)) } }
}

async fn issue(admin: &Admin, input: &Input) -> Result<CreateTokenReply> {
    if !LIFETIMES_IN_DAYS.contains(&input.days) {
        return Err(Failure::invalid("Choose one of the lifetimes in the list."));
    }
    let request = CreateTokenRequest {
        tenant: admin.tenant(),
        actor: admin.actor(),
        user_name: input.member.clone(),
        by_id: true,
        lifetime_ms: Some(input.days * DAY_MS),
        ..Default::default()
    };
    Ok(client(admin).create(request).await?.into_inner())
}

async fn show(admin: &Admin, cursor: &Cursor, input: &Input, failure: Option<&Failure>) -> Result {
    let tokens = Token::batch(admin, cursor).await?;
    let members =
        Member::batch(admin, &Cursor { search: cursor.search.clone(), ..Cursor::default() }).await?;
    let is_only_page = !tokens.more && cursor.after.is_empty();
    let mut newest_first: Vec<_> = tokens.items.iter().collect();
    newest_first.sort_by_key(|token| Reverse(token.created_at_ms));
    let body = html! {
        (panel("Create a bearer token", form(admin, input, &members, cursor)))
        @for (kind, heading, if_none) in KINDS {
            @let of_kind: Vec<_> = newest_first.iter().filter(|token| token.kind() == kind).collect();
            @if !of_kind.is_empty() {
                (panel(heading, html! { ul.rows { @for token in of_kind { (row(admin, token)) } } }))
            } @else if is_only_page {
                (panel(heading, html! { p.muted { (if_none) } }))
            }
        }
        (tokens.pager(admin, Section::Tokens.route(), cursor))
    };
    Ok(layout::page(admin, failure, "Whoever holds one of these acts as its member or guest.", body))
}

fn form(admin: &Admin, input: &Input, members: &Batch<Member>, cursor: &Cursor) -> Markup {
    let mut choices: Vec<_> =
        members.items.iter().map(|member| (members::label(member), &member.id)).collect();
    choices.sort_by_cached_key(|(label, _)| label.to_lowercase());
    html! {
        @if members.more || !cursor.search.is_empty() { (members::search_form(admin, Section::Tokens.route(), cursor)) }
        form.fields method="post" action=(admin.home()) autocomplete="off" {
            (field("Member", html! {
                select name="member" required aria-describedby="hint" {
                    option value="" { @if choices.is_empty() { "Nobody matches" } @else { "Choose one" } }
                    @for (label, id) in choices { option value=(id) selected[*id == input.member] { (label) } }
                }
            }))
            (field("Expires after", html! {
                select name="days" {
                    @for days in LIFETIMES_IN_DAYS {
                        option value=(days) selected[days == input.days] { (counted(days, "day")) }
                    }
                }
            }))
            button.primary { "Create token" }
        }
        p.hint #hint {
            @if members.more { "The list shows only " (members.items.len()) " members, so search for any other. " }
            "For a script or someone new, first " a href=(admin.context.path(Section::Members.route())) { "add a member" } "."
        }
    }
}

fn row(admin: &Admin, token: &Token) -> Markup {
    html! {
        li.row {
            div {
                p { (tagged_holder(token)) @if !token.client.is_empty() { " in " bdi { (token.client) } } }
                (details(token))
            }
            div.actions {
                a.danger href=(admin.link(REVOKE, &[("id", &token.id)])) {
                    "Revoke" (visually_hidden(holder(token))) (visually_hidden(&token.id))
                }
            }
        }
    }
}

fn details(token: &Token) -> Markup {
    html! {
        p.details {
            code { (token.id) }
            @if let Some(user) = &token.user { span { "User " bdi { (user.id) } } }
            span { "Created " (moment(token.created_at_ms)) }
            span { @if let Some(at_ms) = token.expires_at_ms { "Expires " (moment(at_ms)) } @else { "Never expires" } }
        }
    }
}
