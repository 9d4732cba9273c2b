//! Users and their MCP clients, as the adapter's people.ts describes them.

use tabwire_proto::link::{Client, User};

use crate::json::Json;

pub fn id_of(user: &Option<User>) -> &str {
    user.as_ref().map_or("", |user| &user.id)
}

pub fn write_user(json: &mut Json, user: &Option<User>) {
    let (name, kind) = match user {
        Some(User { name, agent: true, .. }) => (name.as_str(), "agent"),
        Some(User { name, guest: true, .. }) => (name.as_str(), "guest"),
        Some(User { name, .. }) => (name.as_str(), "member"),
        None => ("", ""),
    };
    json.text("userId", id_of(user));
    json.text("name", name);
    json.text("kind", kind);
}

pub fn write_client(json: &mut Json, client: &Client) {
    json.text("name", &client.name);
    json.text("version", &client.version);
}

pub fn write_caller(json: &mut Json, user: &Option<User>, client: &Option<Client>) {
    write_user(json, user);
    json.object("client", client.as_ref(), write_client);
}

/// The fields that say who calls which tool.
pub fn write_call(json: &mut Json, tool: &str, user: &Option<User>, client: &Option<Client>) {
    json.text("tool", tool);
    json.object("caller", Some(user), |json, user| write_caller(json, user, client));
}
