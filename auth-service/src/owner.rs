//! The owner token of local mode, which lives in a file that only its owner can read.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt as _,
    path::Path,
    sync::Arc,
};

use anyhow::{Context as _, Result, ensure};
use tabwire_platform::{hex_digest, keyring::create_private, text::trimmed};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{Member, Token, token::Kind},
};
use tonic::Status;

use crate::{
    Core,
    change::Change,
    failure,
    people::source,
    tokens::{self, Proof},
};

/// Of the user, and of the token.
const ID: &str = "owner";

/// Lets the file's token in, in place of any earlier one. It is done before anything is served, and is no event.
pub async fn admit(core: &Arc<Core>, file: &Path) -> Result<()> {
    if !file.exists() {
        create_private(file, &tokens::new_secret())?;
    }
    fs::set_permissions(file, Permissions::from_mode(0o600))?;
    let (secret, mut change) = (read_token_file(file)?, core.begin(DEFAULT_TENANT).await?);
    let member = Member {
        id: ID.into(),
        name: "Owner".into(),
        admin: true,
        source: source::ADDED.into(),
        ..Member::default()
    };
    if change.member(ID).await?.is_none() {
        change.write_members(std::slice::from_ref(&member)).await?;
    }
    let replace =
        change.query("DELETE FROM auth_tokens WHERE tenant = $1 AND token_id = $2 AND digest <> $3");
    change.run(replace.bind(ID).bind(hex_digest(&secret))).await?;
    if !change.has_owner_token().await? {
        let token = Token { id: ID.into(), ..tokens::new_token(Kind::Bearer, &member, None) };
        change.put_token(&token, &Proof::of(member), &secret).await?;
    }
    Ok(change.commit().await?)
}

pub fn read_token_file(file: &Path) -> Result<String> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read the token in {}", file.display()))?;
    let token = trimmed(&text);
    ensure!(
        tokens::is_secret(token),
        "{} does not hold a Tabwire token. If it is the owner token's file, delete it and start the relay again",
        file.display()
    );
    Ok(token.to_owned())
}

impl Change {
    /// Refuses to end the user or the token with this id, if that is the owner's. The next start would undo it.
    pub async fn spare_owner(&mut self, id: &str) -> failure::Result<()> {
        if id == ID && self.has_owner_token().await? {
            let remedy =
                "the owner token comes from its file; to replace it, delete that file and restart the relay";
            return Err(Status::failed_precondition(remedy).into());
        }
        Ok(())
    }

    async fn has_owner_token(&mut self) -> failure::Result<bool> {
        let select = self.query("SELECT 1 FROM auth_tokens WHERE tenant = $1 AND token_id = $2").bind(ID);
        Ok(select.fetch_optional(self.database()).await?.is_some())
    }
}
