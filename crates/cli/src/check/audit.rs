//! Whether the relay's log has what the check did.

use anyhow::ensure;

use super::report::Case;
use crate::harness::TempRelay;

/// Verifies the chain, and that it has an outcome for each of `calls`. Also returns the log.
pub async fn verify(relay: &TempRelay, calls: usize) -> (Case, String) {
    let case = Case::new("relay", format!("The audit log is intact, and has all {calls} calls"));
    let mut log = String::new();
    let verified = async {
        let logged;
        (log, logged) = relay.audit_log(calls).await?;
        ensure!(logged == calls, "the log has {logged} calls");
        relay.run_command(&["audit", "verify"]).await.map(drop)
    };
    let verified = verified.await;
    (case.with_outcome(verified), log)
}
