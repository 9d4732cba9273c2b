//! Users and their MCP clients, as the shell's JSON shows them.

use serde::Serialize;
use tabwire_proto::link::{self, User};

/// A `User`, a `Caller` or a `RosterEntry` of the public types, depending on which fields are set.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Person<'a> {
    pub user_id: &'a str,
    pub name: &'a str,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Option<Client<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clients: Option<Vec<Client<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invite_id: Option<Option<&'a str>>,
}

impl<'a> Person<'a> {
    pub(crate) fn user(user: &'a Option<User>) -> Self {
        let Some(user) = user else { return Self::default() };
        let kind = match user {
            User { agent: true, .. } => "agent",
            User { guest: true, .. } => "guest",
            _ => "member",
        };
        Self { user_id: &user.id, name: &user.name, kind, ..Self::default() }
    }

    pub(crate) fn caller(user: &'a Option<User>, client: &'a Option<link::Client>) -> Self {
        Self { client: Some(client.as_ref().map(Client::from)), ..Self::user(user) }
    }
}

#[derive(Serialize)]
pub struct Client<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl<'a> From<&'a link::Client> for Client<'a> {
    fn from(client: &'a link::Client) -> Self {
        Self { name: &client.name, version: &client.version }
    }
}

pub fn id_of(user: &Option<User>) -> &str {
    user.as_ref().map_or("", |user| &user.id)
}

/// Protobuf writes an absent string as `""`, and JSON as null.
pub fn non_empty(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}
