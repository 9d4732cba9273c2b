//! The pages that one user is shown.

use std::{collections::HashMap, sync::Arc};

use tabwire_ids::{TenantId, UserId};
use tabwire_platform::clock::now_ms;
use tabwire_proto::{
    link::Absence,
    room::{Page, PageState},
};
use tabwire_room_core::{GRACE_MS, RoomKey};
use tabwire_rules::Millis;

use crate::{registry::Registry, store::Listed};

/// As long as a tab keeps an idempotency key.
const RECENT_MS: Millis = 600_000;

pub async fn list(
    registry: &Arc<Registry>,
    tenant: &TenantId,
    user: &UserId,
    with_recently_closed: bool,
) -> sqlx::Result<Vec<Page>> {
    let store = &registry.services.store;
    let mut stored = store.listings.pages_of(tenant, user).await?;
    // A tab that is away has not heard that its grant has ended, and loses that seat when it is back.
    if stored.iter().any(|listed| grant_of_absent(listed).is_some()) {
        let ended = store.remembered.ended(tenant, user).await?;
        stored.retain(|listed| grant_of_absent(listed).is_none_or(|digest| !ended.contains(digest)));
    }
    let freshest = |stored: Listed| {
        let actor = RoomKey::parse(tenant, &stored.page.id).and_then(|key| registry.get_current(&key));
        let Some(actor) = actor else { return Some(stored) };
        let Ok(live) = actor.apply(|room| room.view().listed_for(user)) else { return Some(stored) };
        let mut page = live?;
        if page.in_front_at_ms > 0 {
            page.in_front_at_ms = actor.clock.to_system(page.in_front_at_ms);
        }
        Some(Listed { page, ..stored })
    };
    Ok(without_closed_tabs(stored.into_iter().filter_map(freshest).collect(), with_recently_closed, now_ms()))
}

fn grant_of_absent(listed: &Listed) -> Option<&String> {
    listed.away_since.and(listed.seat.as_ref()?.remembered.as_ref())
}

/// Each tab of a remembered site has a room, and a browser that quits says nothing to them. So of those that are
/// away, only the latest is shown, and only to explain why the site has no tab. One that may be reloading stays.
fn without_closed_tabs(mut pages: Vec<Listed>, keeps_recent: bool, now: Millis) -> Vec<Page> {
    let last_here = |listed: &Listed| match listed.page.state() {
        PageState::Awake => Millis::MAX,
        // The end of a room's sleep dates it again, and that must not put it before one that still sleeps.
        PageState::Gone => 0,
        _ => listed.away_since.unwrap_or(now),
    };
    let mut latest: HashMap<String, (Millis, String)> = HashMap::new();
    for listed in &pages {
        let known = latest.entry(listed.page.origin.clone()).or_default();
        if last_here(listed) >= known.0 {
            *known = (last_here(listed), listed.page.id.clone());
        }
    }
    pages.retain(|listed| {
        let Page { id, origin, remembered, .. } = &listed.page;
        let may_be_here =
            listed.page.absence() != Absence::Closed && now.saturating_sub(last_here(listed)) < GRACE_MS;
        let is_recent = now.saturating_sub(listed.away_since.unwrap_or(now)) < RECENT_MS;
        !remembered || may_be_here || keeps_recent && is_recent || latest[origin].1 == *id
    });
    pages.into_iter().map(|listed| listed.page).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Millis = 100_000;

    /// The first letter of `id` is its origin.
    fn tab(id: &str, away_ms: Option<Millis>, absence: Absence) -> Listed {
        let state = if away_ms.is_some() { PageState::Asleep } else { PageState::Awake };
        let page = Page {
            id: id.into(),
            origin: id[..1].into(),
            state: state.into(),
            absence: absence.into(),
            remembered: true,
            ..Page::default()
        };
        Listed { page, seat: None, away_since: away_ms.map(|away_ms| NOW - away_ms) }
    }

    #[test]
    fn a_remembered_site_shows_its_open_tabs_or_else_its_last() {
        let mut paired = tab("a paired", Some(9_000), Absence::Closed);
        paired.page.remembered = false;
        let pages = vec![
            tab("a open", None, Absence::Unspecified),
            tab("a also open", None, Absence::Unspecified),
            tab("a reloading", Some(100), Absence::Reloading),
            tab("a closed", Some(100), Absence::Closed),
            tab("a lost", Some(9_000), Absence::Unspecified),
            paired,
            tab("b last", Some(8_000), Absence::Closed),
            tab("b earlier", Some(9_000), Absence::Unspecified),
        ];
        let ids: Vec<_> = without_closed_tabs(pages, false, NOW).into_iter().map(|page| page.id).collect();
        assert_eq!(ids, ["a open", "a also open", "a reloading", "a paired", "b last"]);
    }
}
