//! Who is signed in to the page. A room belongs to one account, and another account gets a new room.

use crate::outbox::{Effect, Outbox};

/// Why someone else may be signed in to a page that cannot be asked. The operator then decides.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum Hold {
    /// The tab has been on a page without the adapter.
    Away = 1,
    Password = 2,
    /// Another tab has signed out, or attached under another account.
    OtherTab = 3,
}

/// How the page's answer compares with its last one.
pub enum AccountChange {
    Unchanged,
    /// The relay has asked for this token. One that only confirmed the account is not sent.
    NewToken,
    NewAccount,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Check {
    #[default]
    Passed,
    /// The page is asked as soon as something depends on the answer.
    Due,
    Asked,
}

/// No call starts, and the relay learns nothing new about the page, until [`Account::verify`] is true.
#[derive(Default)]
pub struct Account {
    /// Never sent to the relay. Empty if the page names no account, and `None` until the page answers.
    pub name: Option<String>,
    /// The page token of the current socket.
    token: Option<String>,
    /// The relay has asked for a new token.
    is_renewing: bool,
    check: Check,
}

impl Account {
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// Takes the page's answer.
    pub fn set(&mut self, name: String, token: Option<String>) -> AccountChange {
        let is_same = match &self.name {
            Some(old) => *old == name,
            // A room that 0.1.0 saved has no account. With a token, the relay knows whose room it is.
            None => name.is_empty() || token.is_some(),
        };
        let change = if !is_same {
            AccountChange::NewAccount
        } else if self.is_renewing {
            AccountChange::NewToken
        } else {
            AccountChange::Unchanged
        };
        *self = Self { name: Some(name), token, ..Self::default() };
        change
    }

    /// Whether the account is certain. If a check is due, this asks the page.
    pub fn verify(&mut self, outbox: &mut Outbox) -> bool {
        if self.is_check_due() {
            self.ask(outbox);
        }
        self.check == Check::Passed
    }

    pub fn ask(&mut self, outbox: &mut Outbox) {
        outbox.push(Effect::AskAccount);
        self.await_answer();
    }

    pub fn renew_token(&mut self, outbox: &mut Outbox) {
        self.is_renewing = true;
        outbox.push(Effect::AskAccount);
    }

    pub fn require_check(&mut self) {
        if self.check == Check::Passed {
            self.check = Check::Due;
        }
    }

    pub fn await_answer(&mut self) {
        self.check = Check::Asked;
    }

    pub fn is_check_due(&self) -> bool {
        self.check == Check::Due
    }

    pub fn awaits_answer(&self) -> bool {
        self.check == Check::Asked
    }
}
