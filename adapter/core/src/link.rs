//! The connection to the relay: its state, the frames that go out on it, and when to dial again.

use prost::Message as _;
use tabwire_proto::link::{CloseCode, Hello, PageFrame, PairingCode, Pong, Visit, Welcome, page_frame::Kind};
use tabwire_rules::{Millis, earliest, join};

use crate::outbox::{Effect, Outbox};

const FIRST_DELAY_MS: Millis = 500;
const MAX_DELAY_MS: Millis = 30_000;
const HANDSHAKE_TIMEOUT_MS: Millis = 15_000;
/// Three of the relay's pings.
const IDLE_TIMEOUT_MS: Millis = 45_000;
/// A longer URL makes a QR code that is too fine to scan.
const MAX_URL_LENGTH: usize = 200;
const UNREACHABLE: &str = "The relay does not answer. Check that it is running.";

#[derive(Default)]
enum Phase {
    #[default]
    Suspended,
    Waiting,
    Dialing,
    /// `Hello` has been sent, and the welcome has not come yet.
    Handshake,
    Linked,
    Closed,
}

/// Which frames were dropped after the last `Hello`, and so have to follow the welcome.
#[derive(Default)]
pub struct Missed {
    pub consent: bool,
    pub state: bool,
    pub in_front: bool,
}

/// Only `Hello` and `Pong` go out before the welcome. Other frames are dropped until then, since the
/// next `Hello` has the complete state. Each URL that it keeps from the relay is safe to show, or empty.
#[derive(Default)]
pub struct Link {
    phase: Phase,
    /// When to dial, or when a silent socket times out.
    due_at: Millis,
    failures: u32,
    was_linked: bool,
    /// The state of a small random generator, so that tabs do not all dial at once.
    jitter: u32,
    pub error: Option<String>,
    pub visit: Visit,
    /// The last one, which has the relay's URL and limits.
    welcome: Welcome,
    /// The pairing code, and when it expires.
    code: Option<(PairingCode, Millis)>,
    missed: Missed,
}

impl Link {
    pub fn begin_visit(&mut self, id: String, seed: u32, now: Millis) {
        self.visit = Visit { number: self.visit.number.saturating_add(1), id };
        self.jitter = seed;
        self.redial(now);
    }

    pub fn redial(&mut self, now: Millis) {
        self.phase = Phase::Waiting;
        self.due_at = now;
        self.failures = 0;
    }

    /// Returns whether a dial was waiting.
    pub fn skip_delay(&mut self, now: Millis) -> bool {
        let is_waiting = matches!(self.phase, Phase::Waiting);
        if is_waiting {
            self.redial(now);
        }
        is_waiting
    }

    /// Starts a dial if one is due, and returns whether it did.
    pub fn dial_if_due(&mut self, outbox: &mut Outbox, now: Millis) -> bool {
        let is_due = matches!(self.phase, Phase::Waiting) && now >= self.due_at;
        if is_due {
            self.phase = Phase::Dialing;
            self.due_at = now + HANDSHAKE_TIMEOUT_MS;
            outbox.push(Effect::Dial);
        }
        is_due
    }

    pub fn send_hello(&mut self, hello: Hello, outbox: &mut Outbox, now: Millis) {
        transmit(Kind::Hello(hello), outbox);
        self.phase = Phase::Handshake;
        self.missed = Missed::default();
        self.due_at = now + HANDSHAKE_TIMEOUT_MS;
    }

    /// False if it answers no `Hello`, and is ignored.
    pub fn accept_welcome(&mut self, mut welcome: Welcome) -> bool {
        if !matches!(self.phase, Phase::Handshake) {
            return false;
        }
        clear_if_unsafe(&mut welcome.base_url);
        self.welcome = welcome;
        self.phase = Phase::Linked;
        self.failures = 0;
        self.was_linked = true;
        self.error = None;
        true
    }

    pub fn take_missed(&mut self) -> Missed {
        std::mem::take(&mut self.missed)
    }

    pub fn reset_idle_timeout(&mut self, now: Millis) {
        self.due_at = now + IDLE_TIMEOUT_MS;
    }

    pub fn send(&mut self, frame: Kind, outbox: &mut Outbox) {
        match frame {
            _ if self.is_linked() => transmit(frame, outbox),
            Kind::Consent(_) => self.missed.consent = true,
            Kind::State(_) => self.missed.state = true,
            Kind::InFront(_) => self.missed.in_front = true,
            _ => {}
        }
    }

    pub fn send_pong(&self, outbox: &mut Outbox) {
        transmit(Kind::Pong(Pong {}), outbox);
    }

    pub fn suspend(&mut self) {
        self.phase = Phase::Suspended;
    }

    pub fn close(&mut self) {
        self.phase = Phase::Closed;
    }

    /// The socket has closed. Schedules the next dial, unless the code forbids one.
    pub fn disconnected(&mut self, code: u16, reason: &str, outbox: &mut Outbox, now: Millis) {
        let is_final = (4000..4100).contains(&code);
        if is_final || code == CloseCode::Refused as u16 || code >= 4000 && !self.is_linked() {
            self.error = Some(describe_close(code, reason));
        } else if !self.is_linked() {
            self.error = Some(UNREACHABLE.into());
        } else if code == CloseCode::OverLimit as u16 {
            outbox.push(Effect::Warn(describe_close(code, reason)));
        }
        self.phase = if is_final { Phase::Closed } else { Phase::Waiting };
        self.due_at = now + self.next_delay();
    }

    /// The first three tries all fall within the time that calls wait for a lost link.
    fn next_delay(&mut self) -> Millis {
        let longest = (FIRST_DELAY_MS * 3 / 2) << self.failures.saturating_sub(2).min(6);
        let longest = longest.min(MAX_DELAY_MS);
        let shortest = (longest / 2).max(FIRST_DELAY_MS);
        self.failures = self.failures.saturating_add(1);
        self.jitter = self.jitter.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        shortest + Millis::from(self.jitter >> 8) % (longest - shortest)
    }

    pub fn set_code(&mut self, mut code: PairingCode, now: Millis) {
        clear_if_unsafe(&mut code.url);
        let expires_at = now + Millis::from(code.ttl_ms);
        self.code = Some((code, expires_at));
    }

    pub fn discard_code(&mut self) {
        self.code = None;
    }

    pub fn expire_code(&mut self, now: Millis) {
        self.code.take_if(|(_, expires_at)| now >= *expires_at);
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        let socket = if self.is_suspended() || self.is_closed() { None } else { Some(self.due_at) };
        earliest(&[socket, self.code().map(|(_, expires_at)| *expires_at)])
    }

    pub fn welcome(&self) -> &Welcome {
        &self.welcome
    }

    pub fn code(&self) -> Option<&(PairingCode, Millis)> {
        self.code.as_ref()
    }

    pub fn invite_url(&self, secret: &str) -> String {
        join(&[&self.welcome.base_url, "/i#", secret])
    }

    /// Empty until the relay has answered.
    pub fn mcp_url(&self) -> String {
        if self.welcome.base_url.is_empty() { String::new() } else { join(&[&self.welcome.base_url, "/mcp"]) }
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.phase, Phase::Linked)
    }

    /// Whether a socket is open, or about to be.
    pub fn has_socket(&self) -> bool {
        matches!(self.phase, Phase::Dialing) || self.has_sent_hello()
    }

    pub fn has_sent_hello(&self) -> bool {
        matches!(self.phase, Phase::Handshake | Phase::Linked)
    }

    pub fn is_suspended(&self) -> bool {
        matches!(self.phase, Phase::Suspended)
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed)
    }

    pub fn has_timed_out(&self, now: Millis) -> bool {
        self.has_socket() && now >= self.due_at
    }

    pub fn status(&self) -> &'static str {
        match self.phase {
            Phase::Linked => "linked",
            Phase::Closed => "closed",
            _ if self.was_linked => "reconnecting",
            _ => "connecting",
        }
    }
}

fn transmit(frame: Kind, outbox: &mut Outbox) {
    outbox.push(Effect::Send(PageFrame { kind: Some(frame) }.encode_to_vec()));
}

fn describe_close(code: u16, reason: &str) -> String {
    if code == CloseCode::Ended as u16 {
        return "An administrator ended this room, so nobody is attached. Reload to start a new one.".into();
    }
    let what = if code == CloseCode::Refused as u16 { "refused this page: " } else { "closed the link: " };
    join(&["The relay ", what, reason.strip_suffix(".").unwrap_or(reason), "."])
}

/// The relay's URLs end up in a command line, and in links, where another scheme could run script.
fn clear_if_unsafe(url: &mut String) {
    let is_safe = (url.starts_with("https://") || url.starts_with("http://"))
        && url.len() <= MAX_URL_LENGTH
        && url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/._-[]?=#".contains(&byte));
    if !is_safe {
        url.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
