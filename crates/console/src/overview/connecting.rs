//! What a client and a page need to reach this tenant.

use maud::{Markup, html};
use tonic::Status;

use crate::{
    admin::Admin,
    failure::Result,
    section::Section,
    view::{attachment, copyable},
};

pub const DOWNLOAD: &str = "/console/adapter.zip";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub async fn download(admin: Admin) -> Result {
    let archive = admin.services.adapter.archive().map_err(|error| Status::internal(error.to_string()))?;
    Ok(attachment(&format!("tabwire-adapter-{VERSION}.zip"), "application/zip", archive.into()))
}

pub fn steps(Admin { context, services, .. }: &Admin) -> Markup {
    let adapter = services.adapter;
    let socket = context.url("/page").replacen("http", "ws", 1);
    let tag = |source: String| format!(r#"<script {source} data-relay="{socket}"></script>"#);
    let own_copy = tag(format!(r#"src="/adapter/tabwire.js" integrity="{}""#, adapter.integrity()));
    let install = html! {
        p.muted {
            a href=(context.path(DOWNLOAD)) { "Download the adapter" } " (" (VERSION) "), unpack it so that your site serves its folder at "
            code { "/adapter/" } ", and add this tag. The hash belongs to this download, so renew the two together."
        }
    };
    html! {
        h3 { "An MCP client" }
        p.muted {
            "Give it this URL. It asks its user to sign in, or sends a "
            a href=(context.path(Section::Tokens.route())) { "bearer token" } "."
        }
        (copyable("the MCP URL", &context.url("/mcp")))
        @if adapter.is_served {
            h3 { "A page on this machine" }
            p.muted { "Add this tag. It loads the adapter from this relay, so there is nothing to install." }
            (copyable("the page snippet", &tag(format!(r#"src="{}/adapter/tabwire.js""#, context.origin.as_str()))))
            h3 { "A page with its own copy of the adapter" }
            (install)
            (copyable("the snippet for your own copy", &own_copy))
        } @else {
            h3 { "A page" }
            (install)
            (copyable("the page snippet", &own_copy))
        }
        @if context.tenant.view.requires_page_token {
            p.note { "Each page must also bring a page token, in the tag's " code { "data-page-token" } "." }
        }
        @if context.tenant.view.origins.is_empty() {
            p.note.warn {
                "No page can connect until you "
                a href=(context.path(Section::Origins.route())) { "allow its origin" } "."
            }
        }
    }
}
