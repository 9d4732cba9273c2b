//! The tab as the room knows it: its link, tools, policy and location.

mod catalog;
mod first_class;
mod link;
mod schema;
mod shared_tools;

use tabwire_crypto::hex_digest;
use tabwire_ids::UserId;
use tabwire_proto::link::{
    Ages, Binding, Ceiling, Consent, Hello, Place, Policy, Reason, TimeBox, ToolList, Visit, Warning,
    Welcome, relay_frame,
};
use tabwire_rules::{Millis, cut, narrow_policy};

use self::catalog::Catalog;
pub use self::link::Link;
use crate::{context::Context, effect::Effect, snapshot, text::plain_text};

const MAX_TITLE_CHARS: usize = 200;
/// How long a page that has reloaded may take to register its tools.
const TOOL_REGISTRATION_MS: Millis = 3_000;

/// What the page gateway verified about a page. It never changes within a room.
pub struct Opener {
    pub origin: String,
    /// Whom the page's token names.
    pub user: Option<UserId>,
}

/// What a tab must match to resume the room.
struct Identity {
    user: Option<UserId>,
    secret_digest: String,
    /// A new room's secret, until the tab is welcomed.
    unsent_secret: Option<String>,
    visit: Visit,
}

#[derive(Default)]
struct Location {
    title: String,
    /// Rises each time the page navigates.
    number: u32,
    changed_at: Millis,
}

struct Tools {
    catalog: Catalog,
    changed_at: Millis,
    registered_by: Millis,
    unsent_warnings: Vec<String>,
}

#[derive(Default)]
struct Policies {
    /// `None` until the page has linked to this owner.
    requested: Option<Policy>,
    ceiling: Ceiling,
    effective: Policy,
}

/// The effective policy is never wider than what the page requested, the tenant's ceiling or the session.
/// Frames go to the tab only while it is awake.
pub struct Page {
    identity: Identity,
    link: Link,
    location: Location,
    tools: Tools,
    policies: Policies,
    /// Why the tab takes no calls: `Paused` or `Held`.
    paused: Option<Reason>,
}

impl Page {
    pub fn new(user: Option<UserId>, cx: &mut Context) -> Self {
        let secret = cx.random_id("", 32);
        let stored = snapshot::Page { user, secret_digest: hex_digest(&secret), ..Default::default() };
        let mut page = Self::restore(stored, cx.now);
        page.identity.unsent_secret = Some(secret);
        page
    }

    pub fn restore(stored: snapshot::Page, now: Millis) -> Self {
        let snapshot::Page { user, secret_digest, visit, title, .. } = stored;
        let catalog = Catalog::unknown(stored.tool_count);
        Self {
            identity: Identity { user, secret_digest, unsent_secret: None, visit },
            link: Link::restore(stored.asleep_since, stored.gone_since, now),
            location: Location { title, ..Location::default() },
            tools: Tools { catalog, changed_at: 0, registered_by: 0, unsent_warnings: Vec::new() },
            policies: Policies::default(),
            paused: None,
        }
    }

    pub fn snapshot(&self, cx: &Context) -> snapshot::Page {
        snapshot::Page {
            origin: cx.origin.clone(),
            user: self.identity.user.clone(),
            secret_digest: self.identity.secret_digest.clone(),
            visit: self.identity.visit.clone(),
            title: self.location.title.clone(),
            tool_count: self.tools.catalog.count(),
            asleep_since: self.link.asleep_since(),
            gone_since: self.link.gone_since(),
        }
    }

    pub fn user(&self) -> Option<&UserId> {
        self.identity.user.as_ref()
    }

    pub fn link(&self) -> Link {
        self.link
    }

    pub fn title(&self) -> &str {
        &self.location.title
    }

    pub fn catalog(&self) -> &Catalog {
        &self.tools.catalog
    }

    pub fn policy(&self) -> &Policy {
        &self.policies.effective
    }

    pub fn paused(&self) -> Option<Reason> {
        self.paused
    }

    /// Until the page links to this owner, its policy, tools and grants are unknown.
    pub fn has_linked(&self) -> bool {
        self.policies.requested.is_some()
    }

    pub fn is_registering_tools(&self, now: Millis) -> bool {
        now < self.tools.registered_by
    }

    /// The tab of a new room left before it learned the secret, so no tab can ever resume the room.
    pub fn is_unresumable(&self) -> bool {
        self.identity.unsent_secret.is_some() && !matches!(self.link, Link::Connecting { .. })
    }

    pub fn accepts_resume(&self, hello: &Hello) -> bool {
        let (Some(resume), Some(visit)) = (&hello.resume, &hello.visit) else { return false };
        !self.link.is_gone()
            && hex_digest(&resume.secret) == self.identity.secret_digest
            && (*visit == self.identity.visit || visit.number > self.identity.visit.number)
    }

    /// Ties a call that waits to the tool and the location as they are now.
    pub fn bind(&self, tool: &str) -> Option<Binding> {
        tabwire_rules::bind(self.catalog().tools(), self.location.number, tool)
    }

    pub fn check_binding(&self, binding: Option<Binding>, tool: &str) -> Result<(), Reason> {
        tabwire_rules::check_binding(binding, self.catalog().tools(), self.location.number, tool)
    }

    pub fn check_unchanged_since(&self, time: Millis) -> Result<(), Reason> {
        if time < self.location.changed_at {
            Err(Reason::PageMoved)
        } else if time < self.tools.changed_at {
            Err(Reason::ToolChanged)
        } else {
            Ok(())
        }
    }

    pub fn deadlines(&self, now: Millis) -> impl Iterator<Item = Millis> {
        self.link.deadline(now).into_iter().chain([self.tools.registered_by])
    }

    pub fn send(&self, frame: relay_frame::Kind, cx: &mut Context) {
        if self.link.is_awake() {
            cx.emit(Effect::Send(frame));
        }
    }

    /// Shows `text` to the page's author.
    pub fn warn(&self, text: String, cx: &mut Context) {
        self.send(relay_frame::Kind::Warning(Warning { text }), cx);
    }

    /// Call [`Page::update_policy`] next.
    pub fn connect(&mut self, mut visit: Visit, policy: Policy, cx: &mut Context) {
        self.link.connect(cx.revisions.bump());
        if self.identity.unsent_secret.is_none() && visit.number > self.identity.visit.number {
            self.tools.registered_by = cx.now + TOOL_REGISTRATION_MS;
        }
        visit.id.retain(|character| character.is_ascii_alphanumeric());
        cut(&mut visit.id, 64);
        self.identity.visit = visit;
        self.policies.requested = Some(policy);
    }

    pub fn welcome_if_stored(&mut self, cx: &mut Context) {
        if !matches!(self.link, Link::Connecting { revision, .. } if cx.revisions.is_stored(revision)) {
            return;
        }
        self.link = Link::Awake;
        let welcome = Welcome {
            page_id: cx.key.page_id.to_string(),
            secret: self.identity.unsent_secret.take().unwrap_or_default(),
            base_url: String::new(),
            max_watchers: cx.limits.watchers,
            max_image_bytes: cx.limits.image_bytes,
        };
        self.send(relay_frame::Kind::Welcome(welcome), cx);
        self.send(relay_frame::Kind::Ceiling(self.policies.ceiling), cx);
        cx.changes.access = true;
        cx.changes.proposals = true;
    }

    pub fn send_tool_warnings(&mut self, cx: &mut Context) {
        if self.link.is_awake() {
            for text in std::mem::take(&mut self.tools.unsent_warnings) {
                self.warn(text, cx);
            }
        }
    }

    /// False if there was no link to lose.
    pub fn sleep(&mut self, announced: bool, now: Millis) -> bool {
        self.link.sleep(now, announced)
    }

    pub fn end(&mut self, now: Millis) {
        self.link.end(now);
    }

    /// True if it differs from the last. Then call [`Page::update_policy`].
    pub fn set_ceiling(&mut self, ceiling: Ceiling, cx: &mut Context) -> bool {
        let changed = std::mem::replace(&mut self.policies.ceiling, ceiling) != ceiling;
        if changed {
            self.send(relay_frame::Kind::Ceiling(ceiling), cx);
        }
        changed
    }

    pub fn update_policy(&mut self, session: Option<&TimeBox>, cx: &mut Context) {
        let Policies { requested, ceiling, effective } = &mut self.policies;
        let policy = narrow_policy(requested.as_ref().unwrap_or(&Policy::default()), ceiling, session);
        cx.changes.tools |= policy != *effective;
        cx.changes.access = true;
        *effective = policy;
    }

    pub fn set_paused(&mut self, consent: &Consent, cx: &mut Context) {
        let paused = match (consent.held, consent.paused) {
            (true, _) => Some(Reason::Held),
            (false, true) => Some(Reason::Paused),
            (false, false) => None,
        };
        cx.changes.readers |= paused.is_some() != self.paused.is_some();
        cx.changes.tools |= consent.held != (self.paused == Some(Reason::Held));
        self.paused = paused;
    }

    pub fn set_location(&mut self, place: Place, cx: &mut Context) {
        self.location.title = plain_text(&place.title, MAX_TITLE_CHARS);
        if place.number != self.location.number {
            self.location.number = place.number;
            self.location.changed_at = cx.now;
            cx.changes.access = true;
        }
        cx.revisions.bump_lazily(cx.now);
    }

    pub fn set_tools(&mut self, tools: ToolList, cx: &mut Context) {
        let (catalog, warnings) = Catalog::new(tools, cx.limits.first_class_tools);
        if catalog.tools() != self.catalog().tools() {
            self.tools.changed_at = cx.now;
            cx.changes.tools = true;
        }
        self.tools.catalog = catalog;
        self.tools.unsent_warnings = warnings;
        cx.revisions.bump_lazily(cx.now);
        cx.changes.access = true;
    }

    /// A page that gives no ages counts as never changed.
    pub fn set_ages(&mut self, ages: Option<Ages>, now: Millis) {
        let at = |age_ms: u32| now.saturating_sub(age_ms.into());
        self.location.changed_at = ages.map_or(0, |ages| at(ages.place_ms));
        self.tools.changed_at = ages.map_or(0, |ages| at(ages.tools_ms));
    }
}
