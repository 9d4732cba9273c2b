//! The data folder.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::Write as _,
    os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail};

/// Prints the header that Claude Code's `headersHelper` expects, so that no setting holds the token.
const HEADERS_SCRIPT: &str = r#"#!/bin/sh
printf '{"Authorization": "Bearer %s"}\n' "$(LC_ALL=C tr -cd 'a-z0-9_' < "$(dirname "$0")/owner-token")"
"#;

pub struct Home<'a>(pub &'a Path);

/// Held by the one relay that runs on a folder. It holds that relay's MCP URL.
pub struct Lock(File);

impl Home<'_> {
    pub fn token_file(&self) -> PathBuf {
        self.0.join("owner-token")
    }

    pub fn headers_script(&self) -> PathBuf {
        self.0.join("mcp-headers")
    }

    pub fn create(&self) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.0).with_context(|| self.unwritable())
    }

    pub fn lock(&self) -> Result<Lock> {
        self.create()?;
        let file = File::options()
            .append(true)
            .create(true)
            .open(self.lock_file())
            .with_context(|| self.unwritable())?;
        match file.try_lock() {
            Ok(()) => Ok(file.set_len(0).map(|()| Lock(file))?),
            Err(TryLockError::WouldBlock) => bail!(
                "a relay is already running on the data folder {}{}. Stop it, or choose another folder with --home",
                self.0.display(),
                self.running_relay().map(|url| format!(", at {url}")).unwrap_or_default()
            ),
            Err(error) => Err(error).with_context(|| self.unwritable()),
        }
    }

    /// The MCP URL of the relay that runs on this folder now.
    pub fn running_relay(&self) -> Option<String> {
        let is_held =
            matches!(File::open(self.lock_file()).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        let url = fs::read_to_string(self.lock_file()).ok()?;
        if is_held && !url.is_empty() { Some(url) } else { None }
    }

    pub fn write_headers_script(&self) -> Result<()> {
        let file =
            File::options().write(true).create(true).truncate(true).mode(0o700).open(self.headers_script());
        file.and_then(|mut file| file.write_all(HEADERS_SCRIPT.as_bytes())).with_context(|| self.unwritable())
    }

    fn lock_file(&self) -> PathBuf {
        self.0.join("relay.lock")
    }

    fn unwritable(&self) -> String {
        format!(
            "cannot write to the data folder {} (choose another with --home or TABWIRE_HOME)",
            self.0.display()
        )
    }
}

impl Lock {
    pub fn announce(&mut self, mcp_url: &str) -> Result<()> {
        Ok(self.0.write_all(mcp_url.as_bytes())?)
    }
}
