//! Signing checkpoints. The manual documents the format.

use anyhow::Result;
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair as _, UnparsedPublicKey};
use tabwire_platform::{clock::now_ms, digest};
use tabwire_proto::audit::Checkpoint;

use crate::chain::Head;

pub struct Signer {
    key: Ed25519KeyPair,
    /// The relay had another key before, and has lost it.
    was_reset: bool,
}

impl Signer {
    pub fn new(seed: &[u8], was_reset: bool) -> Result<Self> {
        Ok(Self { key: Ed25519KeyPair::from_seed_unchecked(seed)?, was_reset })
    }

    pub fn sign(&self, tenant: &str, Head { seq, hash }: Head, is_floor: bool) -> Checkpoint {
        let public_key = hex::encode(self.key.public_key());
        let unsigned = Checkpoint {
            tenant: tenant.into(),
            seq,
            hash,
            at_ms: now_ms(),
            is_floor,
            public_key,
            signature: String::new(),
        };
        Checkpoint { signature: self.signature(&unsigned), ..unsigned }
    }

    pub fn signature(&self, checkpoint: &Checkpoint) -> String {
        hex::encode(self.key.sign(&message(checkpoint)))
    }

    /// By this relay's key, whichever the checkpoint names.
    pub fn has_signed(&self, checkpoint: &Checkpoint) -> bool {
        is_signed_by(self.key.public_key().as_ref(), checkpoint)
    }

    /// For a checkpoint that was kept outside the database. After a reset the old public key is gone, so one that
    /// verifies under the key it names is signed again.
    pub fn adopt(&self, saved: Checkpoint) -> Checkpoint {
        let is_self_consistent = hex::decode(&saved.public_key).is_ok_and(|key| is_signed_by(&key, &saved));
        if self.was_reset && is_self_consistent {
            Checkpoint { signature: self.signature(&saved), ..saved }
        } else {
            saved
        }
    }
}

fn is_signed_by(public_key: &[u8], checkpoint: &Checkpoint) -> bool {
    let key = UnparsedPublicKey::new(&ED25519, public_key);
    hex::decode(&checkpoint.signature)
        .is_ok_and(|signature| key.verify(&message(checkpoint), &signature).is_ok())
}

fn message(Checkpoint { tenant, seq, hash, at_ms, is_floor, .. }: &Checkpoint) -> [u8; 32] {
    let kind = if *is_floor { "tabwire floor" } else { "tabwire checkpoint" };
    digest([kind, tenant, &seq.to_string(), hash, &at_ms.to_string()])
}
