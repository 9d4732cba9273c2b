//! Waiting for what a service needs, so that the parts can start in any order.

use std::{fmt::Display, time::Duration};

const DELAY: Duration = Duration::from_millis(250);
const TRIES_PER_WARNING: u32 = 20;

/// Tries until it works, and says now and then what it is waiting for.
pub async fn until_up<T, E: Display, F: Future<Output = Result<T, E>>>(
    what: &str,
    mut attempt: impl FnMut() -> F,
) -> T {
    let mut failures = 0;
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) if failures % TRIES_PER_WARNING == 4 => {
                tracing::warn!("waiting for {what}: {error:#}")
            }
            Err(_) => {}
        }
        failures += 1;
        tokio::time::sleep(DELAY).await;
    }
}
