//! The state of the socket, and when to dial again.

use tabwire_proto::link::{CloseCode, Hello};
use tabwire_rules::Millis;

const FIRST_DELAY_MS: Millis = 500;
const MAX_DELAY_MS: Millis = 30_000;
const GREETING_MS: Millis = 15_000;
/// Three of the relay's pings.
const SILENCE_MS: Millis = 45_000;
const UNREACHABLE: &str = "The relay does not answer. Check that it is running.";

pub fn describe_close(code: u16, reason: &str) -> String {
    if code == CloseCode::Ended as u16 {
        return "An administrator ended this room, so nobody is attached. Reload to start a new one.".into();
    }
    let what = if code == CloseCode::Refused as u16 { "refused this page: " } else { "closed the link: " };
    ["The relay ", what, reason.strip_suffix('.').unwrap_or(reason), "."].concat()
}

#[derive(Default)]
enum Phase {
    #[default]
    Suspended,
    Waiting,
    Dialing,
    Greeting(Box<Hello>),
    Linked,
    Closed,
}

#[derive(Default)]
pub struct Link {
    phase: Phase,
    /// When to dial, or when to give a silent socket up.
    due_at: Millis,
    failures: u32,
    was_linked: bool,
    /// The state of a small random generator, so that tabs do not all dial at once.
    jitter: u32,
    pub error: Option<String>,
}

impl Link {
    pub fn wake(&mut self, seed: u32, now: Millis) {
        (self.phase, self.due_at, self.failures, self.jitter) = (Phase::Waiting, now, 0, seed);
    }

    pub fn redial(&mut self, now: Millis) {
        self.wake(self.jitter, now);
    }

    pub fn suspend(&mut self) {
        self.phase = Phase::Suspended;
    }

    pub fn close(&mut self) {
        self.phase = Phase::Closed;
    }

    /// Ends the wait for the next dial, if there is one.
    pub fn hurry(&mut self, now: Millis) -> bool {
        let is_waiting = matches!(self.phase, Phase::Waiting);
        if is_waiting {
            (self.due_at, self.failures) = (now, 0);
        }
        is_waiting
    }

    /// True if a dial should start now.
    pub fn begin_dial(&mut self, now: Millis) -> bool {
        let due = matches!(self.phase, Phase::Waiting) && now >= self.due_at;
        if due {
            (self.phase, self.due_at) = (Phase::Dialing, now + GREETING_MS);
        }
        due
    }

    pub fn greet(&mut self, hello: Hello, now: Millis) {
        (self.phase, self.due_at) = (Phase::Greeting(Box::new(hello)), now + GREETING_MS);
    }

    /// Returns the greeting that this answers, if there was one.
    pub fn welcome(&mut self) -> Option<Hello> {
        let Phase::Greeting(hello) = &mut self.phase else { return None };
        let hello = std::mem::take(&mut **hello);
        (self.phase, self.failures, self.was_linked, self.error) = (Phase::Linked, 0, true, None);
        Some(hello)
    }

    pub fn heard(&mut self, now: Millis) {
        self.due_at = now + SILENCE_MS;
    }

    pub fn lose(&mut self, close_code: u16, reason: &str, now: Millis) {
        let is_final = (4000..4100).contains(&close_code);
        if is_final || close_code == CloseCode::Refused as u16 || close_code >= 4000 && !self.is_linked() {
            self.error = Some(describe_close(close_code, reason));
        } else if !self.is_linked() {
            self.error = Some(UNREACHABLE.into());
        }
        self.phase = if is_final { Phase::Closed } else { Phase::Waiting };
        self.due_at = now + self.next_delay();
    }

    /// The first three tries all fall within the time that calls wait for a lost link.
    fn next_delay(&mut self) -> Millis {
        let ceiling = (FIRST_DELAY_MS * 3 / 2) << self.failures.saturating_sub(2).min(6);
        self.failures = self.failures.saturating_add(1);
        self.jitter = self.jitter.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let ceiling = ceiling.min(MAX_DELAY_MS);
        let floor = (ceiling / 2).max(FIRST_DELAY_MS);
        floor + Millis::from(self.jitter >> 8) % (ceiling - floor)
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.phase, Phase::Linked)
    }

    /// One that is open, or about to be.
    pub fn has_socket(&self) -> bool {
        matches!(self.phase, Phase::Dialing) || self.has_greeted()
    }

    pub fn has_greeted(&self) -> bool {
        matches!(self.phase, Phase::Greeting(_) | Phase::Linked)
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.phase, Phase::Suspended)
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed)
    }

    pub fn is_silent(&self, now: Millis) -> bool {
        self.has_socket() && now >= self.due_at
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        (!self.is_suspended() && !self.is_closed()).then_some(self.due_at)
    }

    pub fn name(&self) -> &'static str {
        match self.phase {
            Phase::Linked => "linked",
            Phase::Closed => "closed",
            _ if self.was_linked => "reconnecting",
            _ => "connecting",
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message as _;
    use tabwire_proto::link::{Ping, RelayFrame, Relink, Welcome, relay_frame::Kind};

    use super::*;
    use crate::Tab;

    #[test]
    fn what_comes_for_a_socket_that_a_stall_has_cost_does_not_delay_the_next_dial() {
        let receive = |tab: &mut Tab, kind| _ = tab.receive(&RelayFrame { kind: Some(kind) }.encode_to_vec());
        let late_events: [&dyn Fn(&mut Tab); 3] = [
            &|tab| receive(tab, Kind::Ping(Ping {})),
            &|tab| receive(tab, Kind::Relink(Relink {})),
            &Tab::opened,
        ];
        for event in late_events {
            let mut tab = Tab::default();
            tab.wake(None, "visit".into(), 0);
            tab.take_effects();
            tab.opened();
            receive(&mut tab, Kind::Welcome(Welcome::default()));
            tab.advance(50_000);
            event(&mut tab);
            assert!(tab.next_deadline().is_some_and(|dial_at| dial_at < 51_000));
        }
    }

    #[test]
    fn delays_grow_from_half_a_second_to_thirty_and_differ_between_tabs() {
        let delays = |seed| {
            let mut link = Link { jitter: seed, ..Link::default() };
            (0..40).map(|_| link.next_delay()).collect::<Vec<_>>()
        };
        for delays in (0..50).map(delays) {
            assert!(delays.iter().all(|delay| (500..=30_000).contains(delay)));
            assert!(delays[..3].iter().sum::<Millis>() < 3_000 && delays[39] >= 15_000);
        }
        assert_ne!(delays(1), delays(2));
    }
}
