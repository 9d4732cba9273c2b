//! The last calls, for the operator to see.

use tabwire_proto::link::{Answer, Call, Client, Reason, Refused, User, answer::Outcome};
use tabwire_rules::{Millis, outcome_name};

const MAX_LINES: usize = 50;

/// `Activity` in the adapter's state.ts describes each field.
pub struct Line {
    pub call_id: String,
    pub tool: String,
    pub user: Option<User>,
    pub client: Option<Client>,
    pub write: bool,
    pub outcome: &'static str,
    pub cause: &'static str,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
}

#[derive(Default)]
pub struct Activity {
    /// Oldest first.
    lines: Vec<Line>,
}

impl Activity {
    pub fn newest_first(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().rev()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// A call that comes again after a lost link keeps one line.
    pub fn begin(&mut self, call: &Call, write: bool, now: Millis) {
        if let Some(index) = self.find(&call.id).or((self.lines.len() == MAX_LINES).then_some(0)) {
            self.lines.remove(index);
        }
        self.lines.push(Line {
            call_id: call.id.clone(),
            tool: call.tool.clone(),
            user: call.user.clone(),
            client: call.client.clone(),
            write,
            outcome: "waiting",
            cause: "",
            started_at: now,
            ended_at: None,
        });
    }

    pub fn update(
        &mut self,
        call_id: &str,
        outcome: &'static str,
        cause: &'static str,
        ended_at: Option<Millis>,
    ) {
        if let Some(index) = self.find(call_id) {
            let line = &mut self.lines[index];
            (line.outcome, line.cause, line.ended_at) = (outcome, cause, ended_at);
        }
    }

    pub fn end(&mut self, answer: &Answer, now: Millis) {
        let cause = match &answer.outcome {
            Some(Outcome::Refusal(refusal)) => cause_of(refusal.reason()),
            _ => "",
        };
        self.update(&answer.call_id, outcome_name(answer), cause, Some(now));
    }

    /// The relay cannot rewrite the line of a call that the tab has seen.
    pub fn add_refused(&mut self, refused: Refused, now: Millis) {
        if self.find(&refused.call_id).is_none() {
            let reason = refused.reason();
            let Refused { call_id: id, user, client, tool, write, .. } = refused;
            let call = Call { id, user, client, tool, ..Call::default() };
            self.begin(&call, write, now);
            self.end(&Answer::refused(call.id, reason), now);
        }
    }

    fn find(&self, call_id: &str) -> Option<usize> {
        self.lines.iter().rposition(|line| line.call_id == call_id)
    }
}

/// Tells apart the refusals that share the code `page_busy`, where the page or the operator caused them.
fn cause_of(reason: Reason) -> &'static str {
    match reason {
        Reason::PageMoved => "page_moved",
        Reason::ToolChanged => "tool_changed",
        Reason::Paused => "paused",
        Reason::Held | Reason::HeldAfterMove => "held",
        _ => "",
    }
}
