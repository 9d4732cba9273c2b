//! Trying again. Every delay is partly random, so that replicas which failed together do not return together.

use std::{fmt::Display, time::Duration};

use backon::{BackoffBuilder as _, ExponentialBuilder, Retryable as _};

const START_DELAY: Duration = Duration::from_millis(250);
const TRIES_PER_WARNING: u32 = 20;

/// Endless delays that double from about `first` to about `longest`.
pub fn backoff(first: Duration, longest: Duration) -> impl Iterator<Item = Duration> + Send + Sync + Unpin {
    // The jitter adds half of a delay on average.
    ExponentialBuilder::new()
        .with_min_delay(first * 2 / 3)
        .with_max_delay(longest * 2 / 3)
        .with_jitter()
        .without_max_times()
        .build()
}

/// Waits for about `delay`, before a loop tries again.
pub async fn pause(delay: Duration) {
    tokio::time::sleep(backoff(delay, delay).next().unwrap_or(delay)).await;
}

/// Tries until it works, so that the parts can start in any order. It says now and then what it is waiting for.
pub async fn until_up<T, E: Display, F: Future<Output = Result<T, E>>>(
    what: &str,
    attempt: impl FnMut() -> F,
) -> T {
    let mut failures = 0;
    let warn = |error: &E, _| {
        failures += 1;
        if failures % TRIES_PER_WARNING == 5 {
            tracing::warn!("waiting for {what}: {error:#}");
        }
    };
    let outcome = attempt.retry(backoff(START_DELAY, START_DELAY)).notify(warn).await;
    outcome.unwrap_or_else(|_| unreachable!("the delays never run out"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn delays_grow_to_about_the_longest_and_differ() {
        let seconds = Duration::from_secs;
        let delays: Vec<_> = backoff(seconds(3), seconds(30)).take(100).collect();
        assert!((seconds(2)..=seconds(4)).contains(&delays[0]));
        assert!(delays[4..].iter().all(|delay| (seconds(20)..=seconds(40)).contains(delay)));
        assert!(delays[4..].iter().collect::<HashSet<_>>().len() > 50);
    }
}
