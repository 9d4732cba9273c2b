//! What a tenant's settings say about who vouches for its people.

use tabwire_proto::auth::Tenant;

/// Stands for the app behind `login_url`. It is not that URL, which may change while the users stay the same.
pub const APP_ISSUER: &str = "app";

/// Who signs the tenant's people in: its provider, its app, or nobody.
pub fn issuer(settings: &Tenant) -> Option<&str> {
    match &settings.provider {
        Some(provider) => Some(&provider.issuer),
        None if settings.login_url.is_empty() => None,
        None => Some(APP_ISSUER),
    }
}

/// Where those who come by an invite sign in. `None` if they only give a name.
pub fn guests_issuer(settings: &Tenant) -> Option<&str> {
    issuer(settings).filter(|_| settings.guests == "provider")
}

pub fn page_token_keys(settings: &Tenant) -> &[String] {
    settings.page_tokens.as_ref().map_or(&[], |page_tokens| &page_tokens.keys)
}
