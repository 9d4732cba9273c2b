//! Stopping on request.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Starts to listen for Ctrl-C and SIGTERM at once, and returns a future that ends at the first.
pub fn requested() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
