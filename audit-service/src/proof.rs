//! Verifying, signing and trimming a log. Nothing is signed before it is walked, so a signature
//! never covers up what was done to the database.

use sqlx::Result;
use tabwire_proto::audit::{
    Checkpoint, ListRequest, VerifyReply,
    verify_reply::{Fault, fault::Kind},
};

use crate::{
    Log,
    chain::{Walk, fault},
    store::DELETED_AT_ONCE,
};

type Verdict<T> = std::result::Result<T, Fault>;

impl Log {
    pub async fn check(&self, tenant: &str, saved: Option<Checkpoint>) -> Result<VerifyReply> {
        let saved = saved.map(|saved| self.signer.adopt(saved));
        loop {
            let stored = self.store.checkpoints(tenant, false).await?;
            let floor = floor(&stored).cloned();
            let (walk, verdict) = self
                .walk(tenant, floor.as_ref(), stored.into_iter().chain(saved.clone()).collect(), None)
                .await?;
            // Retention may have cut the ground from under the walk.
            if verdict.is_ok() || self::floor(&self.store.checkpoints(tenant, false).await?) == floor.as_ref()
            {
                return Ok(walk.report(verdict));
            }
        }
    }

    pub async fn checkpoint(&self, tenant: &str) -> Result<Verdict<Checkpoint>> {
        let last = self.store.checkpoints(tenant, true).await?;
        let (walk, verdict) = self.walk(tenant, last.first(), last.clone(), None).await?;
        let signed = verdict.map(|()| self.signer.sign(tenant, walk.reached, false));
        if let Ok(checkpoint) = &signed {
            self.store.keep(checkpoint).await?;
        }
        Ok(signed)
    }

    /// Returns how many records it deleted.
    pub async fn trim(&self, tenant: &str, since_ms: u64) -> Result<Verdict<u64>> {
        let last_old = self.read(self.store.last_before(tenant, since_ms)).await?;
        let mut deleted = 0;
        loop {
            let stored = self.store.checkpoints(tenant, false).await?;
            let floor = floor(&stored).cloned();
            let from = floor.as_ref().map_or(0, |floor| floor.seq);
            if from >= last_old {
                return Ok(Ok(deleted));
            }
            let stop = last_old.min(from + DELETED_AT_ONCE);
            let (walk, verdict) = self.walk(tenant, floor.as_ref(), stored, Some(stop)).await?;
            if let Err(fault) = verdict {
                return Ok(Err(fault));
            }
            match self.store.keep(&self.signer.sign(tenant, walk.reached, true)).await? {
                0 => return Ok(Ok(deleted)),
                more => deleted += more,
            }
        }
    }

    /// From `start`, which is one of `checkpoints`, to `stop` or else to the end of the log.
    async fn walk(
        &self,
        tenant: &str,
        start: Option<&Checkpoint>,
        checkpoints: Vec<Checkpoint>,
        stop: Option<u64>,
    ) -> Result<(Walk, Verdict<()>)> {
        let is_forged =
            |checkpoint: &&Checkpoint| checkpoint.tenant != tenant || !self.signer.has_signed(checkpoint);
        if let Some(forged) = checkpoints.iter().find(is_forged) {
            return Ok((Walk::default(), Err(fault(Kind::Forged, forged.seq))));
        }
        // Appends go on meanwhile, so stop where the log ends now.
        let (head, last_seq) = self.store.end(tenant).await?;
        let mut walk = Walk::new(start, checkpoints);
        let verdict = loop {
            let request =
                ListRequest { tenant: tenant.into(), past_seq: walk.reached.seq, ..ListRequest::default() };
            let mut entries = self.read(self.store.page(&request)).await?;
            entries.retain(|entry| entry.seq <= stop.unwrap_or(last_seq));
            if entries.is_empty() {
                break if stop == Some(walk.reached.seq) {
                    walk.pass_checkpoints()
                } else {
                    walk.ends_at(&head)
                };
            }
            if let Err(fault) = entries.iter().try_for_each(|entry| walk.step(entry)) {
                break Err(fault);
            }
        };
        Ok((walk, verdict))
    }
}

fn floor(checkpoints: &[Checkpoint]) -> Option<&Checkpoint> {
    checkpoints.iter().rfind(|checkpoint| checkpoint.is_floor)
}
