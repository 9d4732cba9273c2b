//! The owner token of local mode, which lives in a file that only its owner can read.

use std::{
    fs::{self, Permissions},
    io::Write as _,
    os::unix::fs::PermissionsExt as _,
    path::Path,
};

use anyhow::{Context as _, Result, ensure};
use tabwire_platform::clock::now_ms;
use tabwire_proto::{DEFAULT_TENANT, link::User};

use crate::{store::Store, tokens};

pub const TOKEN_ID: &str = "owner";

/// Makes the file if it is missing, and lets its token in, in place of any earlier one.
pub async fn admit(store: &Store, file: &Path) -> Result<()> {
    if !file.exists() {
        create(file).with_context(|| format!("cannot write {}", file.display()))?;
    }
    fs::set_permissions(file, Permissions::from_mode(0o600))?;
    let owner = User { id: "owner".into(), name: "Owner".into(), guest: false };
    Ok(store.put_token(DEFAULT_TENANT, TOKEN_ID, &owner, &read_token_file(file)?, now_ms()).await?)
}

/// The file appears whole or not at all, and is never readable by others.
fn create(file: &Path) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().context("no folder")?)?;
    draft.write_all(tokens::new_secret().as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

pub fn read_token_file(file: &Path) -> Result<String> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read the token in {}", file.display()))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        tokens::is_secret(token),
        "{} does not hold a Tabwire token. If it is the owner token's file, delete it and start the relay again",
        file.display()
    );
    Ok(token.to_owned())
}
