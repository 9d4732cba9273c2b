//! What parses as an origin, or as an entry of an allow list, prints and parses back to itself.

use tabwire_platform::origin::{Allowed, AllowedOrigins, Origin};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    // The prefixes spare the fuzzer from guessing a scheme.
    for prefix in ["", "https://", "tauri://", "https://*."] {
        let text = format!("{prefix}{text}");
        if let Ok(origin) = text.parse() {
            check_origin(&origin);
        }
        if let Ok(entry) = text.parse() {
            check_entry(&entry);
        }
    }
}

fn check_origin(origin: &Origin) {
    assert_eq!(origin.as_str().parse().as_ref(), Ok(origin));
    let list: AllowedOrigins = origin.as_str().parse().expect("an origin is a list of one");
    assert!(list.allows(origin.as_str()), "{origin:?} does not allow itself");
}

fn check_entry(entry: &Allowed) {
    assert_eq!(entry.to_string().parse().as_ref(), Ok(entry));
    if let Allowed::Below(parent) = entry {
        let list = AllowedOrigins(vec![entry.clone()]);
        assert!(!list.allows(parent.as_str()), "{entry} allows its parent");
        assert!(!list.allows(&parent.as_str().replacen("://", "://x", 1)), "{entry} allows another site");
    }
}
