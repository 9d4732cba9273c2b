//! The calls in the tab. Each is checked, waits for the write lock, is confirmed, runs and is answered.

mod access;
mod activity;
mod call;
mod journal;

use tabwire_proto::link::{self, Answer, Cancel, Confirmed, Output, Reason, Refusal, Role, page_frame::Kind};
use tabwire_rules::{Millis, limit_output, outcome_name};

pub use self::{
    access::role_of,
    journal::{Journal, JournalEntry},
};
use self::{activity::Activity, call::Call};
use crate::{
    context::Context,
    note::Note,
    outbox::{Effect, Ticket},
};

/// More than a room ever sends at once.
const MAX_CALLS: usize = 512;

/// Reads run at once. Writes start in order of arrival and hold the lock one at a time. Each is in the
/// journal before it starts, so none starts twice.
#[derive(Default)]
pub struct Calls {
    /// In order of arrival. The first write holds the lock, or is next to.
    queue: Vec<Call>,
    /// Writes that ran for so long that they lost the lock. Oldest first.
    overdue_writes: Vec<Call>,
    last_ticket: Ticket,
    pub journal: Journal,
    pub activity: Activity,
}

impl Calls {
    pub fn prompts(&self) -> impl Iterator<Item = &Call> {
        self.queue.iter().filter(|call| call.is_prompting())
    }

    pub fn running(&self, ticket: Ticket) -> Option<&link::Call> {
        self.find_running(ticket).map(|index| &self.queue[index].frame)
    }

    pub fn next_deadline(&self, now: Millis) -> Option<Millis> {
        self.queue.iter().filter_map(|call| call.next_deadline(now)).min()
    }

    pub fn receive(&mut self, frame: link::Call, cx: &mut Context) {
        if let Some(index) = self.find_by_id(&frame.id) {
            self.queue[index].reclaim();
        } else if frame.refused.is_some() {
            match self.journal.by_id(&frame).or_else(|| self.journal.by_key(&frame, cx.now)) {
                Some(answer) => replay(&frame, answer, cx),
                // The room only asked about an earlier try. There was none, so nothing is recorded.
                None => cx.send(Kind::Answer(Answer::refused(frame.id.clone(), frame.refused()))),
            }
        } else if frame.write
            && let Some(answer) = self.journal.by_id(&frame)
        {
            replay(&frame, answer, cx);
        } else {
            self.activity.begin(&frame, cx.now);
            let is_queued = frame.write && self.first_write().is_some();
            self.queue.push(Call::new(frame, is_queued, cx));
            if self.queue.len() > MAX_CALLS {
                self.refuse(MAX_CALLS, Refusal::at_limit(Reason::TooManyCalls, MAX_CALLS), cx);
            }
        }
    }

    pub fn cancel(&mut self, cancel: &Cancel, cx: &mut Context) {
        match self.find_by_id(&cancel.call_id) {
            Some(index) if cancel.expired => self.time_out(index, cx),
            Some(index) if !self.queue[index].is_running_write() => self.refuse(index, Reason::Cancelled, cx),
            _ => {}
        }
    }

    /// Returns whether there was such a prompt.
    pub fn confirm(&mut self, call_id: &str, allow: bool, cx: &mut Context) -> bool {
        let Some(index) = self.find(|call| call.frame.id == call_id && call.is_prompting()) else {
            return false;
        };
        if allow {
            self.queue[index].confirm();
            cx.send(Kind::Confirmed(Confirmed { call_id: call_id.into() }));
        } else {
            self.refuse(index, Reason::PromptDenied, cx);
        }
        true
    }

    pub fn settled(&mut self, ticket: Ticket, mut output: Output, cx: &mut Context) {
        // An overdue write has been answered already, but a repeat gets its result from the journal.
        if let Some(index) = self.overdue_writes.iter().position(|call| call.ticket() == Some(ticket)) {
            self.queue.push(self.overdue_writes.remove(index));
        }
        let Some(index) = self.find_running(ticket) else { return };
        let call = &self.queue[index];
        limit_output(&mut output, cx.link.welcome().max_image_bytes);
        let answer = call.result(output, cx.now);
        if call.frame.write {
            self.journal.end(&answer);
        }
        self.finish(index, answer, cx);
    }

    pub fn did_not_run(&mut self, ticket: Ticket, reason: Reason, cx: &mut Context) {
        let Some(index) = self.find_running(ticket) else { return };
        let answer = self.queue[index].refusal(reason);
        self.journal.forget(&answer.call_id);
        self.finish(index, answer, cx);
    }

    pub fn lost_track(&mut self, ticket: Ticket, cx: &mut Context) {
        match self.find_running(ticket) {
            Some(index) if self.queue[index].is_running_write() => {
                self.abandon(index, Reason::ResultLost, cx)
            }
            Some(index) => self.refuse(index, Reason::ToolChanged, cx),
            None => {}
        }
    }

    /// Refuses the calls that are not allowed now.
    pub fn recheck(&mut self, cx: &mut Context) {
        for index in (0..self.queue.len()).rev() {
            let call = &self.queue[index];
            match access::check(call, cx) {
                _ if call.is_running_write() => {}
                Err(reason @ (Reason::NotAttached | Reason::Held)) => self.refuse(index, reason, cx),
                _ if call.ticket().is_some() => {}
                Err(Reason::NoSuchTool) if call.can_wait_for_tool(cx.now) => {
                    self.queue[index].wait_for_tool(cx.now)
                }
                // It may repeat the write that made this change. It then gets that write's result in its turn.
                Err(Reason::NoSuchTool | Reason::ToolChanged | Reason::PageMoved)
                    if self.earlier_answer(call, cx.now).is_some() =>
                {
                    self.queue[index].stop_waiting_for_tool();
                }
                Err(reason) => self.refuse(index, reason, cx),
                Ok(_) => self.queue[index].stop_waiting_for_tool(),
            }
        }
    }

    /// Starts every read that is ready, and the first write.
    pub fn start_ready(&mut self, cx: &mut Context) {
        self.recheck(cx);
        // This follows the frame with the revocation. Otherwise the room would send that user's next write.
        let is_revoked = |call: &Call| role_of(&call.frame, &cx.room) == Role::Unspecified;
        if let Some(index) = self.find(|call| call.is_running_write() && is_revoked(call)) {
            self.abandon(index, Reason::UnseatedMidWrite, cx);
        }
        while let Some(index) = self.next_ready()
            && cx.account.verify(&mut cx.outbox)
        {
            let call = &self.queue[index];
            if let Some(answer) = self.earlier_answer(call, cx.now) {
                self.finish(index, call.in_record(answer), cx);
            } else if let Err(refusal) = self.start(index, cx) {
                self.refuse(index, refusal, cx);
            }
        }
    }

    pub fn expire(&mut self, cx: &mut Context) {
        for index in (0..self.queue.len()).rev() {
            let call = &self.queue[index];
            if call.is_running_write() && cx.now >= call.lock_deadline() {
                self.release_lock(index, cx);
            } else if cx.now >= call.deadline {
                self.time_out(index, cx);
            }
        }
    }

    /// The page is leaving, and only the tab knows that these calls did not run.
    pub fn refuse_unstarted(&mut self, for_good: bool, cx: &mut Context) {
        let reason = if for_good { Reason::PageGone } else { Reason::PageAsleep };
        // If the page is only reloading, the relay sends the reads again.
        while let Some(index) = self.find(|call| !call.is_running_write() && (for_good || call.frame.write)) {
            self.refuse(index, reason, cx);
        }
    }

    /// Drops all but a running write, without an answer. The relay sends again those that it still wants.
    pub fn link_lost(&mut self, cx: &mut Context) {
        while let Some(index) = self.find(|call| !call.is_running_write()) {
            self.abort(index, cx);
            let call = self.queue.remove(index);
            cx.outbox.note(call.note("cancelled"));
            self.activity.update(&call.frame.id, "cancelled", Some(cx.now));
        }
    }

    /// Runs the call, or prompts for it.
    fn start(&mut self, index: usize, cx: &mut Context) -> Result<(), Refusal> {
        let call = &mut self.queue[index];
        let access = access::check(call, cx)?;
        call.require_confirmation(access, cx);
        if call.is_prompting() {
            return Ok(());
        }
        if call.frame.write {
            self.journal.begin(&call.frame, call.deadline, cx.now)?;
        }
        cx.room.proposals.consume(&call.frame);
        self.last_ticket = self.last_ticket.wrapping_add(1);
        self.activity.update(&call.frame.id, "running", None);
        cx.outbox.push(call.start(self.last_ticket, cx.now));
        cx.outbox.note(call.note("running"));
        Ok(())
    }

    /// Lets other writes run beside this one, whose result may still come.
    fn release_lock(&mut self, index: usize, cx: &mut Context) {
        self.abandon(index, Reason::StillRunning, cx);
        let call = self.queue.remove(index);
        let tool = &call.frame.tool;
        cx.outbox.notify(&["The tool ", tool, " never finished. Other writes now run beside it."].concat());
        let answer = call.refusal(Reason::StillRunning);
        self.activity.update(&answer.call_id, outcome_name(&answer), Some(cx.now));
        self.journal.end(&answer);
        if self.overdue_writes.len() == MAX_CALLS {
            self.overdue_writes.remove(0);
        }
        self.overdue_writes.push(call);
    }

    fn time_out(&mut self, index: usize, cx: &mut Context) {
        match &self.queue[index] {
            call if call.is_running_write() => self.abandon(index, Reason::StillRunning, cx),
            call if call.is_prompting() => self.refuse(index, Reason::PromptUnanswered, cx),
            _ => self.refuse(index, Reason::DeadlinePassed, cx),
        }
    }

    /// Tells the caller of a running write, once, that its outcome is unknown.
    fn abandon(&mut self, index: usize, reason: Reason, cx: &mut Context) {
        let call = &mut self.queue[index];
        if call.abandon() {
            send_answer(&call.frame, call.refusal(reason), cx);
        }
    }

    fn refuse(&mut self, index: usize, refusal: impl Into<Refusal>, cx: &mut Context) {
        self.abort(index, cx);
        self.finish(index, self.queue[index].refusal(refusal), cx);
    }

    fn abort(&self, index: usize, cx: &mut Context) {
        if let Some(ticket) = self.queue[index].ticket() {
            cx.outbox.push(Effect::Abort(ticket));
        }
    }

    fn finish(&mut self, index: usize, answer: Answer, cx: &mut Context) {
        self.activity.update(&answer.call_id, outcome_name(&answer), Some(cx.now));
        let call = self.queue.remove(index);
        if !call.is_abandoned() {
            send_answer(&call.frame, answer, cx);
        }
    }

    /// The answer to the earlier write that had this one's idempotency key.
    fn earlier_answer(&self, call: &Call, now: Millis) -> Option<Answer> {
        if call.frame.write { self.journal.by_key(&call.frame, now) } else { None }
    }

    fn next_ready(&self) -> Option<usize> {
        let first_write = self.first_write();
        let mut calls = self.queue.iter().enumerate();
        calls.position(|(index, call)| call.is_ready() && (!call.frame.write || Some(index) == first_write))
    }

    fn first_write(&self) -> Option<usize> {
        self.find(|call| call.frame.write)
    }

    fn find_by_id(&self, id: &str) -> Option<usize> {
        self.find(|call| call.frame.id == id)
    }

    fn find_running(&self, ticket: Ticket) -> Option<usize> {
        self.find(|call| call.ticket() == Some(ticket))
    }

    fn find(&self, which: impl Fn(&Call) -> bool) -> Option<usize> {
        self.queue.iter().position(which)
    }
}

/// Also notes the answer in the session record.
fn send_answer(frame: &link::Call, answer: Answer, cx: &mut Context) {
    cx.outbox.note(Note::call(frame, answer.record, answer.confirmation(), outcome_name(&answer)));
    cx.link.send_answer(answer, &mut cx.outbox);
}

/// Answers from the journal. A repeat stays in the record of its first try, if that is known.
fn replay(frame: &link::Call, answer: Answer, cx: &mut Context) {
    let record = if answer.record == 0 { cx.room.record } else { answer.record };
    send_answer(frame, Answer { record, ..answer }, cx);
}
