//! A throwaway relay, a browser and MCP clients: what `tabwire check` and `tabwire lesson` run on.

pub mod agent;
pub mod browser;
mod process;
pub mod relay;
pub mod tab;

use anyhow::{Result, bail};
use tabwire_platform::shutdown;

/// Ctrl-C drops `work`, which ends its processes and deletes their folders.
pub async fn until_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let stop = shutdown::requested()?;
    tokio::select! {
        outcome = work => outcome,
        () = stop => bail!("interrupted"),
    }
}
