//! Verifying, signing and trimming a log. Nothing is signed before it is walked, so a signature
//! never covers up what was done to the database.

use std::{sync::Arc, time::Duration};

use sqlx::Result;
use tabwire_platform::retry::pause;
use tabwire_proto::audit::{
    Checkpoint, ListRequest, VerifyReply,
    verify_reply::{Fault, fault::Kind},
};

use crate::{
    chain::{Walk, fault},
    query::Reader,
    signer::Signer,
    writer::{DELETE_BATCH, Writer},
};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(300);

type Verdict<T> = std::result::Result<T, Fault>;

/// The only holder of the signing key.
pub struct Verifier {
    reader: Arc<Reader>,
    writer: Arc<Writer>,
    signer: Signer,
}

impl Verifier {
    pub fn new(reader: Arc<Reader>, writer: Arc<Writer>, signer: Signer) -> Self {
        Self { reader, writer, signer }
    }

    pub async fn verify(&self, tenant: &str, saved: Option<Checkpoint>) -> Result<VerifyReply> {
        let saved = saved.map(|saved| self.signer.adopt(saved));
        loop {
            let stored = self.reader.checkpoints(tenant).await?;
            let floor = floor(&stored).cloned();
            let (walk, verdict) = self
                .walk(tenant, floor.as_ref(), stored.into_iter().chain(saved.clone()).collect(), None)
                .await?;
            // If retention deleted records during the walk, the fault may be false, so walk again.
            if verdict.is_ok() || self::floor(&self.reader.checkpoints(tenant).await?) == floor.as_ref() {
                return Ok(walk.report(verdict));
            }
        }
    }

    pub async fn checkpoint(&self, tenant: &str) -> Result<Verdict<Checkpoint>> {
        let last = self.reader.last_checkpoint(tenant).await?;
        let (walk, verdict) = self.walk(tenant, last.as_ref(), last.iter().cloned().collect(), None).await?;
        let signed = verdict.map(|()| self.signer.sign(tenant, walk.reached, false));
        if let Ok(checkpoint) = &signed {
            self.writer.save_checkpoint(checkpoint).await?;
        }
        Ok(signed)
    }

    /// Never ends.
    pub async fn checkpoint_regularly(self: Arc<Self>) {
        loop {
            pause(CHECKPOINT_INTERVAL).await;
            for tenant in self.reader.unsigned_tenants().await.unwrap_or_default() {
                if let Ok(Err(fault)) = self.checkpoint(&tenant).await {
                    report_fault(&tenant, fault);
                }
            }
        }
    }

    /// Returns how many records it deleted.
    pub async fn trim(&self, tenant: &str, since_ms: u64) -> Result<Verdict<u64>> {
        let last_old = self.reader.last_before(tenant, since_ms).await?;
        let mut deleted = 0;
        loop {
            let stored = self.reader.checkpoints(tenant).await?;
            let floor = floor(&stored).cloned();
            let from = floor.as_ref().map_or(0, |floor| floor.seq);
            if from >= last_old {
                return Ok(Ok(deleted));
            }
            let stop = last_old.min(from + DELETE_BATCH);
            let (walk, verdict) = self.walk(tenant, floor.as_ref(), stored, Some(stop)).await?;
            if let Err(fault) = verdict {
                return Ok(Err(fault));
            }
            match self.writer.save_checkpoint(&self.signer.sign(tenant, walk.reached, true)).await? {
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
        let (head, last_seq) = self.reader.end(tenant).await?;
        let mut walk = Walk::new(start, checkpoints);
        let verdict = loop {
            let request =
                ListRequest { tenant: tenant.into(), past_seq: walk.reached.seq, ..ListRequest::default() };
            let mut entries = self.reader.page(&request).await?;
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

/// Counts and logs it, and returns the message.
pub fn report_fault(tenant: &str, fault: Fault) -> String {
    metrics::counter!("tabwire_audit_faults_total").increment(1);
    let message = format!("the audit log is broken at record {}; `tabwire audit verify` says how", fault.seq);
    tracing::error!(tenant, "{message}");
    message
}

/// The checkpoint up to which retention has deleted the records.
fn floor(checkpoints: &[Checkpoint]) -> Option<&Checkpoint> {
    checkpoints.iter().rfind(|checkpoint| checkpoint.is_floor)
}
