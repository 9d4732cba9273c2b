//! The rules by which one of a caller's tabs is chosen for a request that names none.

use std::cmp::Reverse;

use tabwire_proto::{
    link::{Absence, Tool},
    room::{Page, PageState, ToolListing},
};

use crate::text::pages::{is_allowed, is_open};

/// A tab, with its tools if it has told them.
pub struct Tab<'a> {
    pub page: &'a Page,
    pub listing: Option<ToolListing>,
}

#[derive(Debug, PartialEq)]
pub enum Choice {
    /// By its index. The call may only read there.
    Read(usize),
    Write(usize),
    AskTheModel,
}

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

/// For a call of `tool`, among several sorted tabs. A call by a plain name cannot name a page, so its write goes
/// to a tab if no other can be meant.
pub fn choose(tabs: &[Tab], tool: &str, is_by_plain_name: bool) -> Choice {
    let holds =
        |(index, tab): (usize, &Tab)| Some((index, find_tool(tab.listing.as_ref()?, tool)?.read_only_hint));
    match tabs.iter().enumerate().find_map(holds) {
        None => Choice::Read(0),
        Some((index, true)) => Choice::Read(index),
        Some((index, false)) => {
            let candidates = tabs.iter().filter(|tab| may_have(tab, tool, tabs[index].page));
            if is_by_plain_name && candidates.count() == 1 {
                Choice::Write(index)
            } else {
                Choice::AskTheModel
            }
        }
    }
}

/// A tab that has just reloaded may not have registered the tool yet. It has no tools, or the holder's address.
fn may_have(Tab { page, listing }: &Tab, tool: &str, holder: &Page) -> bool {
    let Some(listing) = listing else { return is_allowed(page) };
    find_tool(listing, tool).is_some()
        || listing.entries.is_empty()
        || (&page.origin, &page.path) == (&holder.origin, &holder.path)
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

    fn tab<'a>(page: &'a Page, names: &[&str]) -> Tab<'a> {
        let entry = |name: &&str| Entry {
            tool: Some(Tool { name: (*name).into(), read_only_hint: *name == "read", ..Tool::default() }),
            ..Entry::default()
        };
        Tab {
            page,
            listing: Some(ToolListing { entries: names.iter().map(entry).collect(), ..Default::default() }),
        }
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
    fn a_read_goes_to_the_first_tab_that_has_the_tool() {
        let pages = [page("/a", 0, None), page("/b", 0, None), page("/c", 0, None)];
        let tabs = [tab(&pages[0], &["write"]), tab(&pages[1], &["read"]), tab(&pages[2], &["read"])];
        assert_eq!(choose(&tabs, "read", false), Choice::Read(1));
        assert_eq!(choose(&tabs, "unknown", false), Choice::Read(0));
        assert_eq!(choose(&tabs, "write", false), Choice::AskTheModel);
        assert_eq!(choose(&tabs, "write", true), Choice::Write(0));
    }

    #[test]
    fn a_write_never_goes_to_another_tab_because_one_is_reloading() {
        let (holder, twin, other) = (page("/a", 0, None), page("/a", 0, None), page("/b", 0, None));
        for rival in [
            Tab { page: &other, listing: None },
            tab(&other, &[]),
            tab(&twin, &["read"]),
            tab(&other, &["write"]),
        ] {
            assert_eq!(choose(&[tab(&holder, &["write"]), rival], "write", true), Choice::AskTheModel);
        }
    }
}
