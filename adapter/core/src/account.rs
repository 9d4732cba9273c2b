//! A room belongs to one account. Another gets a new room, and doubt holds the room until the operator answers.

use tabwire_proto::link::{PageToken, page_frame};

use crate::{Effect, Tab};

/// Why someone else may be signed in, where the page cannot be asked.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Hold {
    /// The tab has been on a page without the adapter.
    Away = 1,
    Password = 2,
    /// Another tab has signed out, or attached under another account.
    OtherTab = 3,
}

/// No call starts, and the relay is told nothing new of the page, unless this is `Passed`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Check {
    #[default]
    Passed,
    Due,
    Asked,
}

#[derive(Default)]
pub struct Account {
    /// Whose the room is. It is never sent. Empty for a page that names nobody, and `None` until that is known.
    pub name: Option<String>,
    /// For the current socket.
    pub token: String,
    /// The relay has asked for a new token.
    pub owes_token: bool,
    check: Check,
}

impl Account {
    /// Whether the account is certain. If not, the page is asked.
    pub fn is_checked(&mut self, effects: &mut Vec<Effect>) -> bool {
        if self.is_due() {
            effects.push(Effect::AskAccount);
            self.await_answer();
        }
        self.check == Check::Passed
    }

    pub fn await_answer(&mut self) {
        self.check = Check::Asked;
    }

    pub fn is_due(&self) -> bool {
        self.check == Check::Due
    }

    pub fn awaits_answer(&self) -> bool {
        self.check == Check::Asked
    }
}

impl Tab {
    /// The page's answer to [`Effect::AskAccount`] or [`Effect::Dial`]. `token` is empty if it has none.
    pub fn set_account(&mut self, name: String, token: String) {
        // A room that 0.1.0 saved names no account. With a token, the relay knows whose it is.
        let is_same =
            self.account.name.as_ref().map_or(name.is_empty() || !token.is_empty(), |old| *old == name);
        let is_renewed = std::mem::take(&mut self.account.owes_token) || token != self.account.token;
        self.account = Account { name: Some(name), token, ..Account::default() };
        if !is_same {
            self.start_over();
        } else if is_renewed {
            self.send(page_frame::Kind::PageToken(PageToken { token: self.account.token.clone() }));
        }
        self.published.claim();
    }

    pub fn sign_out(&mut self) {
        self.published.claim();
        self.published.withdraw();
        self.start_over();
    }

    /// The page is asked who is signed in before its next call runs.
    pub fn doubt_account(&mut self) {
        if self.account.check == Check::Passed {
            self.account.check = Check::Due;
        }
    }

    /// The page is asked now. An answer that is on its way is out of date.
    pub fn ask_account(&mut self) {
        if self.link.has_socket() {
            self.effects.push(Effect::AskAccount);
            self.account.await_answer();
        }
    }

    /// Ends the room, and dials for a new one with nobody in it.
    fn start_over(&mut self) {
        if self.link.has_greeted() {
            self.people.revoke(None, true);
            self.leave(true);
            self.link.redial(self.now);
        }
        if self.room.is_some() {
            self.end_room();
            self.room = None;
            self.activity.0.clear();
            self.published.withdraw();
        }
    }

    /// Refuses every call until [`Tab::go_on`], or until nobody is left. An empty room has nothing to hold.
    pub fn hold(&mut self, cause: Hold) {
        if self.people.hold.is_none() && !self.people.is_empty() {
            self.people.hold = Some(cause);
            self.publish_consent(true);
        }
    }

    pub fn go_on(&mut self) -> bool {
        let was_held = self.people.hold.take().is_some();
        self.publish_consent(was_held)
    }
}
