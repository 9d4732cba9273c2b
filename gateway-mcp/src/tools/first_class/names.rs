//! The names of first-class tools. Each stands for one tool of a page, and never for a fixed tool.

use crate::tools::{arguments::is_page_id, catalog};

/// Goes before a plain name that would mean something else.
const ESCAPE: &str = "page__";
const MAX_CHARS: usize = 64;

pub fn by_page(page_id: &str, tool: &str) -> String {
    format!("{page_id}__{tool}")
}

/// The page and the tool.
pub fn split(name: &str) -> Option<(&str, &str)> {
    name.split_once("__").filter(|(page, _)| is_page_id(page))
}

pub fn plain(tool: &str) -> String {
    let is_taken = catalog::fixed(tool).is_some() || tool.starts_with(ESCAPE) || split(tool).is_some();
    if is_taken { format!("{ESCAPE}{tool}") } else { tool.into() }
}

pub fn tool_of_plain(name: &str) -> &str {
    name.strip_prefix(ESCAPE).unwrap_or(name)
}

/// Whether every model's API takes it.
pub fn is_portable(name: &str) -> bool {
    (1..=MAX_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_leads_back_to_its_tool_and_to_nothing_else() {
        assert_eq!([plain("add_item"), plain("list_pages")], ["add_item", "page__list_pages"]);
        for tool in ["add_item", "pair_page", "page__pair_page", "pg_000000000000__read"] {
            let name = plain(tool);
            assert!(
                tool_of_plain(&name) == tool && split(&name).is_none() && catalog::fixed(&name).is_none()
            );
        }
    }
}
