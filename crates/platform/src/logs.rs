//! Logs.

use std::io::{self, IsTerminal as _};

use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::settings::{LogFormat, Settings};

/// Logs to standard error. Libraries are left out at every level, because they print whole
/// messages, and those hold arguments, results and secrets.
pub fn init(settings: &Settings) {
    // Reporting a failed write would panic, and so a full disk would end the task that logged it.
    let lines = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match settings.log_format {
        LogFormat::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(Targets::new().with_target("tabwire", settings.log))
        .with(lines)
        .init();
}
