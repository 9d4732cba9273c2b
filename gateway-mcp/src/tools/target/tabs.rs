//! The rules by which one of a caller's tabs is chosen for a request that names none.

use std::cmp::Reverse;

use tabwire_proto::{
    link::{Absence, Tool},
    room::{Page, PageState, ToolListing},
};

use crate::text::pages::{is_allowed, is_open};

/// Those that can answer come first, and among them the last in front.
pub fn sort(pages: &mut [Page]) {
    pages.sort_by_key(|page| {
        let is_here = page.state() == PageState::Awake || page.absence() == Absence::Reloading;
        Reverse((is_open(page), is_here, is_allowed(page), page.in_front_at_ms))
    });
}

pub fn find_tool<'a>(listing: &'a ToolListing, name: &str) -> Option<&'a Tool> {
    listing.entries.iter().filter_map(|entry| entry.tool.as_ref()).find(|tool| tool.name == name)
}

/// The first tab that has the tool, by its index. A tab that has not told its tools has no listing.
pub fn first_with<'a>(listings: &'a [Option<ToolListing>], name: &str) -> Option<(usize, &'a Tool)> {
    listings
        .iter()
        .enumerate()
        .find_map(|(index, listing)| Some((index, find_tool(listing.as_ref()?, name)?)))
}

#[cfg(test)]
mod tests {
    use tabwire_proto::{link::Role, room::tool_listing::Entry};

    use super::*;

    fn page(path: &str, in_front_at_ms: u64, absence: Option<Absence>) -> Page {
        let state = if absence.is_some() { PageState::Asleep } else { PageState::Awake };
        let (role, absence) = (Role::Driver.into(), absence.unwrap_or_default().into());
        Page { path: path.into(), in_front_at_ms, state: state.into(), absence, role, ..Page::default() }
    }

    fn listing(name: &str) -> Option<ToolListing> {
        let entry = Entry { tool: Some(Tool { name: name.into(), ..Tool::default() }), ..Entry::default() };
        Some(ToolListing { entries: vec![entry], ..Default::default() })
    }

    #[test]
    fn tabs_that_can_answer_come_first() {
        let mut pages = [
            page("closed", 9, Some(Absence::Closed)),
            page("frozen", 8, Some(Absence::Frozen)),
            Page { role: 0, ..page("not allowed", 7, None) },
            page("behind", 1, None),
            page("reloading", 2, Some(Absence::Reloading)),
        ];
        sort(&mut pages);
        assert_eq!(pages.map(|page| page.path), ["reloading", "behind", "not allowed", "frozen", "closed"]);
    }

    #[test]
    fn finds_the_first_tab_that_has_told_of_the_tool() {
        let listings = [None, listing("other"), listing("read"), listing("read")];
        let index = |name| first_with(&listings, name).map(|(index, _)| index);
        assert_eq!([index("read"), index("unknown")], [Some(2), None]);
    }
}
