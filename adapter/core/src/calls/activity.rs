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

#[derive(Default)]
pub struct Activity {
    /// Newest first.
    pub lines: Vec<Line>,
}

impl Activity {
    /// A call that comes again after a lost link keeps one line.
    pub fn begin(&mut self, call: &Call, now: Millis) {
        self.lines.retain(|line| line.call_id != call.id);
        self.lines.truncate(MAX_LINES - 1);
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
        self.lines.insert(0, line);
    }

    pub fn update(&mut self, call_id: &str, outcome: &'static str, ended_at: Option<Millis>) {
        if let Some(line) = self.lines.iter_mut().find(|line| line.call_id == call_id) {
            line.outcome = outcome;
            line.ended_at = ended_at;
        }
    }
}
