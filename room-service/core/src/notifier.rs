//! When the tab and the gateways are told of the room's changes.

use tabwire_ids::UserId;
use tabwire_proto::link::{self, Role, relay_frame};
use tabwire_rules::Millis;

use crate::{
    calls::Calls, context::Context, effect::Effect, members::Members, page::Page, remembered::Remembered,
    revisions::Revision, sharing::Sharing,
};

/// With more people than this, the changes within an interval share one roster.
const LARGE_ROSTER: usize = 50;
const LARGE_ROSTER_INTERVAL_MS: Millis = 250;

/// The tab is told of a caller's role before it gets their call, and of an invite or a session only once that is stored.
#[derive(Default)]
pub struct Notifier {
    roster_is_stale: bool,
    roster_due_at: Millis,
    /// What the last roster said.
    sent_roles: Box<[(UserId, Role)]>,
    sent_sharing: (usize, bool),
    /// At the last round: whether the page could not be reached, and whether it was gone.
    absence: (bool, bool),
    /// The users whose first-class tools may have changed.
    stale_tool_lists: Vec<UserId>,
    /// A gateway lists a user's pages from the database, so it is told only once this is stored.
    tool_lists_revision: Revision,
}

/// How many invites are stored, and whether a session is.
fn stored_sharing(sharing: &Sharing, cx: &Context) -> (usize, bool) {
    (sharing.stored_invites(cx).count(), sharing.stored_session(cx).is_some())
}

impl Notifier {
    pub fn deadline(&self) -> Option<Millis> {
        if self.roster_is_stale { Some(self.roster_due_at) } else { None }
    }

    pub fn handle_access_change(&mut self) {
        self.roster_is_stale = true;
    }

    pub fn handle_commit(&mut self, sharing: &Sharing, cx: &Context) {
        self.roster_is_stale |= stored_sharing(sharing, cx) != self.sent_sharing;
    }

    pub fn send_roster(
        &mut self,
        page: &Page,
        members: &Members,
        sharing: &Sharing,
        remembered: &Remembered,
        calls: &Calls,
        cx: &mut Context,
    ) {
        let now = cx.now;
        // The tab refuses a call from someone who is not in its roster, so that roster cannot wait.
        let is_news = |user: &UserId| {
            members.role(user).is_some_and(|role| !self.sent_roles.contains(&(user.clone(), role)))
        };
        if !self.roster_is_stale || now < self.roster_due_at && !calls.callers().any(is_news) {
            return;
        }
        let session = sharing.stored_session(cx);
        let roster = link::Roster {
            invite_ids: sharing.stored_invites(cx).map(|invite| invite.id.to_string()).collect(),
            time_box_id: session.map(|session| session.id.clone()).unwrap_or_default(),
            time_box_age_ms: session.map_or(0, |session| now.saturating_sub(session.started_at_ms) as u32),
            remembered_user_ids: remembered.stored_user_ids(),
            forgotten_user_ids: remembered.forgotten_user_ids(),
            ..members.to_frame(now)
        };
        let is_large = roster.seats.len() + roster.requests.len() > LARGE_ROSTER;
        self.roster_is_stale = false;
        self.roster_due_at = if is_large { now + LARGE_ROSTER_INTERVAL_MS } else { 0 };
        self.sent_roles = members.seats.roles();
        self.sent_sharing = stored_sharing(sharing, cx);
        page.send(relay_frame::Kind::Roster(roster), cx);
    }

    pub fn notify_gateways(&mut self, page: &Page, members: &Members, cx: &mut Context) {
        let is_unreachable = page.link().is_unreachable(cx.now);
        let absence = (is_unreachable, page.link().is_gone());
        if std::mem::replace(&mut self.absence, absence) != absence {
            cx.changes.readers = true;
            cx.changes.tools = true;
        }
        let mut users = std::mem::take(&mut cx.changes.roles);
        if std::mem::take(&mut cx.changes.tools) {
            users.extend(members.tenant_members().cloned());
        }
        if !cx.has_first_class_tools() {
            return;
        }
        for user in users {
            self.tool_lists_revision = cx.revisions.latest();
            if !self.stale_tool_lists.contains(&user) {
                self.stale_tool_lists.push(user);
            }
        }
        // A reload that ends with the same tools is no change.
        let has_settled =
            cx.now >= page.catalog().registered_by() && (page.link().is_awake() || is_unreachable);
        let is_stored = cx.revisions.is_stored(self.tool_lists_revision);
        if has_settled && is_stored && !self.stale_tool_lists.is_empty() {
            cx.emit(Effect::ToolListsChanged(std::mem::take(&mut self.stale_tool_lists)));
        }
    }
}
