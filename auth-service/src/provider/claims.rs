//! Who a provider's claims say that someone is.

use anyhow::{Result, ensure};
use serde_json::Value;
use tabwire_proto::auth::tenant::Provider;

use super::json::{Claims, text};
use crate::model::{
    Identity,
    names::{is_plain_text, is_subject, non_empty, plain_name},
};

const MAX_EMAIL_CHARS: usize = 254;
/// The second is Entra's, and says that the owner of the email's domain is verified.
const VERIFICATIONS: [&str; 2] = ["email_verified", "xms_edov"];

pub fn is_google(issuer: &str) -> bool {
    issuer.trim_end_matches('/').ends_with("accounts.google.com")
}

/// Adds the user info to what the ID token said.
pub fn merge(claims: &mut Claims, mut info: Claims) -> Result<()> {
    ensure!(text(&info, "sub") == text(claims, "sub"), "its user info is about another subject");
    info.retain(|_, value| !value.is_null());
    match text(&info, "email") {
        "" => drop(info.remove("email")),
        email if email.eq_ignore_ascii_case(text(claims, "email")) => {}
        // The ID token spoke of another address.
        _ => claims.retain(|name, _| !VERIFICATIONS.contains(&&**name)),
    }
    claims.append(&mut info);
    Ok(())
}

/// `is_complete` is false if the ID token or the user info is missing from them.
pub fn identity(claims: &Claims, provider: &Provider, is_complete: bool) -> Result<Identity> {
    let text = |name| text(claims, name);
    ensure!(is_subject(text("sub")), "its subject is not 1 to 255 bytes of visible text");
    let verification = VERIFICATIONS.iter().find_map(|name| claims.get(*name).filter(|it| !it.is_null()));
    let is_verified = verification.is_some_and(|value| match value {
        Value::String(word) => word.eq_ignore_ascii_case("true") || word == "1",
        other => *other == true || *other == 1,
    });
    let email = if is_verified && is_plain_text(text("email"), MAX_EMAIL_CHARS) { text("email") } else { "" };
    let mut names =
        [text("name"), text("preferred_username"), email, text("sub")].into_iter().map(plain_name);

    let claim = if provider.groups_claim.is_empty() { "groups" } else { &provider.groups_claim };
    // A claim's name may be a URL with dots in it, or a path such as `realm_access.roles`.
    let nested = || {
        claim
            .split_once('.')
            .and_then(|(first, rest)| claims.get(first)?.pointer(&format!("/{}", rest.replace('.', "/"))))
    };
    let given_groups = claims.get(claim).or_else(nested);
    let groups = match given_groups {
        Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(String::from).collect(),
        other => other.and_then(Value::as_str).map(String::from).into_iter().collect(),
    };
    // Entra does this for someone in over 200 groups.
    let are_elsewhere = claims.get("_claim_names").is_some_and(|elsewhere| elsewhere.get(claim).is_some());
    // Unicode's lower case would turn a Kelvin sign into someone else's k.
    let lower_email = email.to_ascii_lowercase();
    Ok(Identity {
        subject: text("sub").into(),
        name: names.find(|name| !name.is_empty()).unwrap_or_default(),
        // Anyone can open a Google account under a work address. Only one that the domain manages has `hd`.
        is_private_account: is_google(text("iss"))
            && text("hd").is_empty()
            && !lower_email.ends_with("@gmail.com"),
        email: non_empty(&lower_email),
        groups,
        is_email_withheld: !is_complete && (verification.is_none() || text("email").is_empty()),
        are_groups_withheld: given_groups.is_none() && (!is_complete || are_elsewhere),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_claims_as_providers_differ_in_them() {
        let read = |groups_claim: &str, claims: Value| {
            let provider = Provider { groups_claim: groups_claim.into(), ..Provider::default() };
            identity(claims.as_object().unwrap(), &provider, true)
                .map(|it| (it.name, it.email.unwrap_or_default(), it.groups.join(",")))
                .ok()
        };
        let expect = |name: &str, email: &str, groups: &str| Some((name.into(), email.into(), groups.into()));
        assert_eq!(read("", json!({"sub": "1", "email": "A@b.test", "groups": "g"})), expect("1", "", "g"));
        let nested = json!({"sub": "1", "email": "A@b.test", "email_verified": "true", "realm": {"roles": ["g", 2, "h"]}});
        assert_eq!(read("realm.roles", nested), expect("A@b.test", "a@b.test", "g,h"));
        let by_url = json!({"sub": "1", "name": " A\u{202e}\nB", "https://b.test/groups": ["g"]});
        assert_eq!(read("https://b.test/groups", by_url), expect("A B", "", "g"));
        assert_eq!(read("", json!({"sub": ""})), None);
    }

    #[test]
    fn knows_what_a_provider_does_not_vouch_for() {
        let read = |claims: Value| identity(claims.as_object().unwrap(), &Provider::default(), true).unwrap();
        let google = |domain| json!({"sub": "1", "iss": "https://accounts.google.com", "hd": domain});
        assert!(read(google("")).is_private_account && !read(google("b.test")).is_private_account);
        assert!(read(json!({"sub": "1", "_claim_names": {"groups": "src1"}})).are_groups_withheld);
        let plain = read(json!({"sub": "1"}));
        assert!(!plain.are_groups_withheld && !plain.is_private_account);
    }
}
