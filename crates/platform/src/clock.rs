//! Time in milliseconds since 1970, as the state machines and the database take it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

/// Nobody can set it, and unlike `Instant` it advances while a laptop sleeps.
#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// Less than this is the two clocks being read at different moments, or a correction that matters to nobody.
const JUMP_MS: u64 = 5_000;
const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// By the system's clock, which may be set to any time at any moment.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

fn since_boot_ms() -> i64 {
    let time = clock_gettime(SINCE_BOOT);
    time.tv_sec * 1_000 + time.tv_nsec / 1_000_000
}

/// Starts at the system's time, and does not follow it when it jumps.
#[derive(Clone, Copy)]
pub struct SteadyClock {
    boot_ms: i64,
}

impl SteadyClock {
    pub fn start() -> Self {
        Self { boot_ms: now_ms() as i64 - since_boot_ms() }
    }

    pub fn now_ms(self) -> u64 {
        (self.boot_ms + since_boot_ms()).max(0) as u64
    }

    /// Converts a time of this clock to the system's clock.
    pub fn to_system(self, time_ms: u64) -> u64 {
        time_ms.saturating_add_signed(self.jump_ms())
    }

    /// How far the system's clock has been set forward since the start.
    fn jump_ms(self) -> i64 {
        Some(Self::start().boot_ms - self.boot_ms).filter(|jump| jump.unsigned_abs() >= JUMP_MS).unwrap_or(0)
    }
}

/// Watches the system's clock.
pub struct Jumps(SteadyClock);

impl Jumps {
    pub fn from_now() -> Self {
        Self(SteadyClock::start())
    }

    /// Waits for the clock to jump, and returns how far forward it went.
    pub async fn next_ms(&mut self) -> i64 {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let jump_ms = std::mem::replace(&mut self.0, SteadyClock::start()).jump_ms();
            if jump_ms != 0 {
                return jump_ms;
            }
        }
    }
}

/// Never ends.
pub async fn report_jumps() {
    let mut jumps = Jumps::from_now();
    loop {
        let jump_ms = jumps.next_ms().await;
        tracing::warn!(
            "the system's clock has jumped {} by {} s. Rooms keep their own time, but sign-ins and tokens go by the \
             system's clock, so check that it is right",
            if jump_ms > 0 { "forward" } else { "back" },
            (jump_ms.unsigned_abs() + 500) / 1_000
        );
    }
}
