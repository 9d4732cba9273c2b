//! Limits on text that a page wrote.

/// One line of bounded length.
pub fn plain_text(text: &str, max_chars: usize) -> String {
    text.chars().filter(|character| !character.is_control()).take(max_chars).collect()
}

/// For ids that the page makes, and that reach the database and the audit log.
pub fn is_plain_id(id: &str) -> bool {
    id.len() <= 40 && tabwire_rules::is_tool_name(id)
}

/// Splits a URL into its origin and its path. The path keeps a router's path in the fragment, and no query or other fragment.
pub fn split_url(url: &str) -> (&str, &str) {
    let url = url.split('?').next().unwrap_or_default();
    let mut parts = url.split('#');
    let address = parts.next().unwrap_or_default();
    let route = parts.next().filter(|fragment| fragment.starts_with('/') || fragment.starts_with("!/"));
    let end = address.len() + route.map_or(0, |route| "#".len() + route.len());
    let host_at = address.find("://").map_or(0, |at| at + "://".len());
    url[..end].split_at(address[host_at..].find('/').map_or(address.len(), |at| host_at + at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_no_query_and_no_fragment_but_a_route() {
        assert_eq!(split_url("https://a.test:8/b/c?d=/e#f"), ("https://a.test:8", "/b/c"));
        assert_eq!(split_url("https://a.test#/b?c"), ("https://a.test", "#/b"));
        assert_eq!(split_url("https://a.test/b#secret"), ("https://a.test", "/b"));
        assert_eq!(split_url("https://a.test/to/https://b.test/"), ("https://a.test", "/to/https://b.test/"));
        assert_eq!(split_url(""), ("", ""));
    }
}
