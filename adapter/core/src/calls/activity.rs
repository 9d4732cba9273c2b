//! The last calls, for the operator to see.

use tabwire_proto::link::{Call, Client, User};
use tabwire_rules::Millis;

const MAX_LINES: usize = 50;

pub struct Line {
    pub call_id: String,
    pub tool: String,
    pub user: Option<User>,
    pub client: Option<Client>,
    pub write: bool,
    pub outcome: &'static str,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
}

/// Newest first.
#[derive(Default)]
pub struct Activity(Vec<Line>);

impl Activity {
    pub fn lines(&self) -> &[Line] {
        &self.0
    }

    /// A call that comes again after a lost link keeps one line.
    pub fn begin(&mut self, call: &Call, now: Millis) {
        self.0.retain(|line| line.call_id != call.id);
        self.0.truncate(MAX_LINES - 1);
        let line = Line {
            call_id: call.id.clone(),
            tool: call.tool.clone(),
            user: call.user.clone(),
            client: call.client.clone(),
            write: call.write,
            outcome: "waiting",
            started_at: now,
            ended_at: None,
        };
        self.0.insert(0, line);
    }

    pub fn update(&mut self, call_id: &str, outcome: &'static str, ended_at: Option<Millis>) {
        if let Some(line) = self.0.iter_mut().find(|line| line.call_id == call_id) {
            line.outcome = outcome;
            line.ended_at = ended_at;
        }
    }
}
