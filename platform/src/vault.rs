//! Encrypts the secrets that a service must read back, under the operator's key.

use std::{
    fs,
    io::Write as _,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use chacha20poly1305::{
    KeyInit as _, XChaCha20Poly1305,
    aead::{Aead as _, Payload},
};

use crate::{digest, random, settings::Settings};

const MIN_KEY_CHARS: usize = 32;

/// Where the key is, unless it is in the settings.
pub fn key_file(settings: &Settings) -> PathBuf {
    settings.home.join("secret-key")
}

/// A secret as a database holds it.
pub struct Sealed {
    pub place: String,
    pub text: String,
}

/// The first key seals, and all of them open.
#[derive(Clone)]
pub struct Vault(Vec<XChaCha20Poly1305>);

impl Vault {
    /// `keys` has commas or line breaks between them.
    pub fn new(keys: &str) -> Result<Self> {
        let keys = keys.trim_start_matches('\u{feff}').split([',', '\n']).map(str::trim);
        let keys: Vec<_> = keys.filter(|key| !key.is_empty()).collect();
        ensure!(
            !keys.is_empty() && keys.iter().all(|key| key.len() >= MIN_KEY_CHARS),
            "a key has at least {MIN_KEY_CHARS} random characters; `openssl rand -hex 32` makes one"
        );
        Ok(Self(keys.into_iter().map(|key| XChaCha20Poly1305::new(&digest([key]).into())).collect()))
    }

    /// From the settings, or else from a file in the data folder, which is made if `may_create`.
    pub fn load(settings: &Settings, may_create: bool) -> Result<Self> {
        if let Some(keys) = &settings.secret_key {
            return Self::new(keys).context("bad setting TABWIRE_SECRET_KEY");
        }
        let file = key_file(settings);
        if !file.exists() {
            ensure!(
                may_create,
                "set TABWIRE_SECRET_KEY to the key that encrypts the database's secrets. There is none in {}",
                file.display()
            );
            create_private(&file, &random::id("", 52))?;
        }
        let keys = fs::read_to_string(&file).map_err(anyhow::Error::from);
        keys.and_then(|keys| Self::new(&keys)).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Seals with whichever of its keys opens `secret`, so that whoever can read that can read what this one writes.
    pub fn sealing_like(mut self, secret: &Sealed) -> Self {
        let used = self.0.iter().position(|key| open_with(key, &secret.place, &secret.text).is_some());
        self.0.swap(0, used.unwrap_or(0));
        self
    }

    /// `place` names where it is kept, so that it cannot be moved to another.
    pub fn seal(&self, place: &str, secret: &[u8]) -> String {
        let nonce = rand::random::<[u8; 24]>();
        let sealed = self.0[0].encrypt(&nonce.into(), Payload { msg: secret, aad: place.as_bytes() });
        BASE64.encode([&nonce[..], &sealed.expect("a secret is under the cipher's 256 GiB")].concat())
    }

    pub fn open(&self, place: &str, sealed: &str) -> Result<Vec<u8>> {
        self.0.iter().find_map(|key| open_with(key, place, sealed)).context(
            "the database was encrypted under another key. Restore TABWIRE_SECRET_KEY, or the data folder's `secret-key`. \
             If that key is lost, see `tabwire keys reset`",
        )
    }

    /// The same secret under the first key, unless it is under that already.
    pub fn reseal(&self, place: &str, sealed: &str) -> Result<Option<String>> {
        let is_current = open_with(&self.0[0], place, sealed).is_some();
        (!is_current).then(|| Ok(self.seal(place, &self.open(place, sealed)?))).transpose()
    }
}

fn open_with(key: &XChaCha20Poly1305, place: &str, sealed: &str) -> Option<Vec<u8>> {
    let bytes = BASE64.decode(sealed).ok()?;
    let (nonce, sealed) = bytes.split_first_chunk::<24>()?;
    key.decrypt(nonce.into(), Payload { msg: sealed, aad: place.as_bytes() }).ok()
}

/// The file appears whole or not at all, and is never readable by others. One that is there already stays.
pub fn create_private(file: &Path, secret: &str) -> Result<()> {
    let create = || {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().context("no folder")?)?;
        draft.write_all(secret.as_bytes())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(file) {
            Err(error) if !file.exists() => Err(error.into()),
            _ => anyhow::Ok(()),
        }
    };
    create().with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_in_its_place_and_moves_to_a_new_key() {
        let (old, new) = ("a".repeat(32), "b".repeat(32));
        let vault = |keys: &str| Vault::new(keys).unwrap();
        let sealed = vault(&old).seal("here", b"secret");
        assert!(vault(&old).open("there", &sealed).is_err() && vault(&new).open("here", &sealed).is_err());

        let both = vault(&format!("\u{feff}{new},\r\n{old}\r\n"));
        let moved = both.reseal("here", &sealed).unwrap().unwrap();
        assert_eq!(vault(&new).open("here", &moved).unwrap(), b"secret");
        assert_eq!(both.reseal("here", &moved).unwrap(), None);
        let like_the_old = both.sealing_like(&Sealed { place: "here".into(), text: sealed });
        assert!(vault(&old).open("there", &like_the_old.seal("there", b"more")).is_ok());
        assert!(Vault::new("short").is_err() && Vault::new(" ").is_err());
    }
}
