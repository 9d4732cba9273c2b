//! The core's output: effects for the shell to carry out, and a notice for the operator.

use tabwire_rules::Millis;

use crate::note::Note;

const NOTICE_MS: Millis = 10_000;

/// Identifies one run of a handler.
pub type Ticket = u32;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Do as for `AskAccount`. Then open a socket, and call `opened`, `closed` or `cannot_link`.
    Dial,
    /// Ask the page who is signed in, then call `set_account` or `cannot_link`. Drop any earlier answer.
    AskAccount,
    /// Close the socket, and report no more of its events.
    HangUp,
    Send(Vec<u8>),
    /// Run a handler, then call `settled` or `did_not_run`.
    Run {
        ticket: Ticket,
        tool: String,
        arguments: String,
        /// The call has waited, so it must not run if the page moves or the tool changes after this round.
        is_bound: bool,
    },
    /// Abort a handler. Only reads are aborted.
    Abort(Ticket),
    /// Log a warning for the page's author.
    Warn(String),
    /// Add to the session record.
    Note(Box<Note>),
}

/// Effects leave in the order in which they were pushed.
#[derive(Default)]
pub struct Outbox {
    now: Millis,
    effects: Vec<Effect>,
    /// The text, and when it clears.
    notice: Option<(String, Millis)>,
}

impl Outbox {
    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn note(&mut self, note: Note) {
        self.push(Effect::Note(Box::new(note)));
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Shows the operator `text` for a while, instead of any earlier notice.
    pub fn notify(&mut self, text: &str) {
        self.notice = Some((text.into(), self.now + NOTICE_MS));
    }

    pub fn notice(&self) -> Option<&str> {
        self.notice.as_ref().map(|(text, _)| text.as_str())
    }

    pub fn advance(&mut self, now: Millis) {
        self.now = now;
        self.notice.take_if(|(_, clears_at)| now >= *clears_at);
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.notice.as_ref().map(|(_, clears_at)| *clears_at)
    }
}
