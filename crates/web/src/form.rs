//! Tells a form that was sent twice from two forms.

use maud::{Markup, html};
use tabwire_platform::{hex_digest, random};

/// A hidden field named `key`, which differs each time that a form is shown.
pub fn form_key() -> Markup {
    html! { input type="hidden" name="key" value=(random::id("", 26)); }
}

/// The same for the same form with the same `fields`. Empty for a form without a key.
pub fn idempotency_key(form_key: &str, fields: &[&str]) -> String {
    if form_key.is_empty() { String::new() } else { hex_digest(&format!("{form_key:?} {fields:?}")) }
}
