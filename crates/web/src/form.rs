//! Hidden fields, which tell whether a form was sent twice, or by someone else than it was shown to.

use maud::{Markup, html};
use tabwire_platform::{hex_digest, random};

/// A hidden field named `key`, which differs each time that a form is shown.
pub fn form_key() -> Markup {
    html! { input type="hidden" name="key" value=(random::id("", 26)); }
}

/// A hidden field named `shown_to`, with the id of whoever is signed in as a form is shown.
pub fn shown_to(user_id: &str) -> Markup {
    html! { input type="hidden" name="shown_to" value=(user_id); }
}

/// The same for the same form with the same `fields`. Empty for a form without a key.
pub fn idempotency_key(form_key: &str, fields: &[&str]) -> String {
    if form_key.is_empty() { String::new() } else { hex_digest(&format!("{form_key:?} {fields:?}")) }
}
