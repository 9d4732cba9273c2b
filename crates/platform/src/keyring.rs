//! All sealing: the authenticated encryption of what a service must read back.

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

use crate::{digest, random, settings::Settings, text::without_bom};

const MIN_KEY_CHARS: usize = 32;

/// Where the key is, unless it is in the settings.
pub fn key_file(settings: &Settings) -> PathBuf {
    settings.home.join("secret-key")
}

/// A secret as a database holds it.
pub struct Sealed {
    pub context: String,
    pub text: String,
}

#[derive(Clone)]
pub struct SealingKey(XChaCha20Poly1305);

impl SealingKey {
    pub fn new(secret: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(secret.into()))
    }

    /// A nonce and the ciphertext, which opens only with the same `context`.
    pub fn seal(&self, context: &[u8], plain: &[u8]) -> Vec<u8> {
        let nonce = rand::random::<[u8; 24]>();
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: plain, aad: context });
        [&nonce[..], &sealed.expect("a secret is under the cipher's 256 GiB")].concat()
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<24>()?;
        self.0.decrypt(nonce.into(), Payload { msg: sealed, aad: context }).ok()
    }
}

/// The operator's keys. The first one seals, and all of them open.
#[derive(Clone)]
pub struct Keyring(Vec<SealingKey>);

impl Keyring {
    /// `keys` has commas or line breaks between them.
    pub fn new(keys: &str) -> Result<Self> {
        let keys = without_bom(keys).split([',', '\n']).map(str::trim);
        let keys: Vec<_> = keys.filter(|key| !key.is_empty()).collect();
        ensure!(
            !keys.is_empty() && keys.iter().all(|key| key.len() >= MIN_KEY_CHARS),
            "a key has at least {MIN_KEY_CHARS} random characters; `openssl rand -hex 32` makes one"
        );
        Ok(Self(keys.into_iter().map(|key| SealingKey::new(&digest([key]))).collect()))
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
                "set TABWIRE_SECRET_KEY to the key that encrypts the database's secrets. There is none in {}. \
                 If that key is lost, see `tabwire keys reset`",
                file.display()
            );
            create_private(&file, &random::id("", 52))?;
        }
        let keys = fs::read_to_string(&file).map_err(anyhow::Error::from);
        keys.and_then(|keys| Self::new(&keys)).with_context(|| format!("cannot read {}", file.display()))
    }

    /// Seals with whichever of its keys opens `secret`, so that whoever can read that can read what this one writes.
    pub fn sealing_like(mut self, secret: &Sealed) -> Self {
        let used = self.0.iter().position(|key| open_with(key, &secret.context, &secret.text).is_some());
        self.0.swap(0, used.unwrap_or(0));
        self
    }

    /// `context` names where it is kept, so that it cannot be moved to another.
    pub fn seal(&self, context: &str, secret: &[u8]) -> String {
        BASE64.encode(self.0[0].seal(context.as_bytes(), secret))
    }

    pub fn open(&self, context: &str, sealed: &str) -> Result<Vec<u8>> {
        self.0.iter().find_map(|key| open_with(key, context, sealed)).context(
            "the database was encrypted under another key. Restore TABWIRE_SECRET_KEY, or the data folder's `secret-key`. \
             If that key is lost, see `tabwire keys reset`",
        )
    }

    /// The same secret under the first key, unless it is under that already.
    pub fn reseal(&self, context: &str, sealed: &str) -> Result<Option<String>> {
        if open_with(&self.0[0], context, sealed).is_some() {
            return Ok(None);
        }
        Ok(Some(self.seal(context, &self.open(context, sealed)?)))
    }
}

fn open_with(key: &SealingKey, context: &str, sealed: &str) -> Option<Vec<u8>> {
    key.open(context.as_bytes(), &BASE64.decode(sealed).ok()?)
}

/// The file is created atomically, and is never readable by others. An existing one is kept.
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
    fn a_secret_opens_in_its_own_context_and_moves_to_a_new_key() {
        let (old, new) = ("a".repeat(32), "b".repeat(32));
        let keyring = |keys: &str| Keyring::new(keys).unwrap();
        let sealed = keyring(&old).seal("here", b"secret");
        assert!(
            keyring(&old).open("there", &sealed).is_err() && keyring(&new).open("here", &sealed).is_err()
        );

        let both = keyring(&format!("\u{feff}{new},\r\n{old}\r\n"));
        let moved = both.reseal("here", &sealed).unwrap().unwrap();
        assert_eq!(keyring(&new).open("here", &moved).unwrap(), b"secret");
        assert_eq!(both.reseal("here", &moved).unwrap(), None);
        let like_the_old = both.sealing_like(&Sealed { context: "here".into(), text: sealed });
        assert!(keyring(&old).open("there", &like_the_old.seal("there", b"more")).is_ok());
        assert!(Keyring::new("short").is_err() && Keyring::new(" ").is_err());
    }
}
