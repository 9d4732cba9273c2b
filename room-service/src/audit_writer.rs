//! Carries records to the audit service. Whatever gathers during one commit shares the next.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use prost::Message as _;
use tabwire_ids::{ReplicaId, TenantId};
use tabwire_platform::{clock::now_ms, grpc::Channel, random, retry, trace};
use tabwire_proto::audit::{AppendReply, AppendRequest, Kind, Record, audit_client::AuditClient};
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, timeout, timeout_at},
};

const MAX_WAITING: usize = 100_000;
const MAX_BATCH: usize = 1_000;
/// Far under what gRPC takes, since a batch that is refused would be tried for ever.
const MAX_BATCH_BYTES: usize = 1 << 20;
/// The time between appends while no write is waiting. An outcome must be in the log within 100 ms.
const LINGER: Duration = Duration::from_millis(40);
/// How long a write outlasts failed appends, which may have been no more than a busy moment.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(3);
const APPEND_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(200);

/// A gap that `replica` may have left. All who notice it within a minute of the clock write the same record.
pub fn replica_gap(tenant: &TenantId, replica: &ReplicaId, cause: &str) -> Record {
    gap(tenant, format!("gap_{replica}_{}", now_ms() / 60_000), cause)
}

fn own_gap(tenant: &str, generation: u64, cause: &str) -> Record {
    Record { generation, ..gap(tenant, random::id("gap_", 20), cause) }
}

fn gap(tenant: &str, id: String, cause: &str) -> Record {
    Record {
        tenant: tenant.into(),
        kind: Kind::Gap.into(),
        id,
        at_ms: now_ms(),
        cause: cause.into(),
        ..Record::default()
    }
}

#[derive(Default)]
pub struct AuditWriter {
    buffer: Mutex<Buffer>,
    any_waiting: Notify,
    urgent: Notify,
}

#[derive(Default)]
struct Buffer {
    waiting: VecDeque<Item>,
    /// Tenants that lost a record because the buffer was full, each with its generation.
    overflowed: BTreeMap<String, u64>,
    /// For each tenant whose log has refused records, the gap that goes before its next one.
    refused: BTreeMap<String, Record>,
}

/// A record to append, someone to tell when all up to here is committed, or both.
#[derive(Default)]
struct Item {
    record: Option<Record>,
    /// With when they began to wait.
    committed: Option<(oneshot::Sender<()>, Instant)>,
    traceparent: String,
}

impl AuditWriter {
    pub fn start(audit: Channel) -> Arc<Self> {
        let writer = Arc::new(Self::default());
        tokio::spawn(writer.clone().run(AuditClient::new(audit)));
        writer
    }

    /// Appends `record` soon, trying for as long as it takes.
    pub fn append(&self, record: Record) {
        self.push(Item { record: Some(record), ..Item::default() });
    }

    /// Appends `record` at once, and says whether that worked.
    pub fn commit(&self, record: Record, traceparent: &str) -> impl Future<Output = bool> + use<> {
        self.push_urgent(Some(record), traceparent)
    }

    /// Says whether all earlier records could be appended.
    pub fn flush(&self) -> impl Future<Output = bool> + use<> {
        self.push_urgent(None, "")
    }

    fn push_urgent(&self, record: Option<Record>, traceparent: &str) -> impl Future<Output = bool> + use<> {
        let (committed, receipt) = oneshot::channel();
        self.push(Item {
            record,
            committed: Some((committed, Instant::now())),
            traceparent: traceparent.to_owned(),
        });
        self.urgent.notify_one();
        async { receipt.await.is_ok() }
    }

    fn push(&self, item: Item) {
        let mut buffer = self.buffer.lock();
        if buffer.waiting.len() < MAX_WAITING {
            buffer.waiting.push_back(item);
        } else {
            buffer.overflowed.extend(item.record.map(|record| (record.tenant, record.generation)));
        }
        self.any_waiting.notify_one();
    }

    async fn run(self: Arc<Self>, mut client: AuditClient<Channel>) {
        let mut due = Instant::now();
        loop {
            self.any_waiting.notified().await;
            timeout_at(due, self.urgent.notified()).await.ok();
            due = Instant::now() + LINGER;
            let Some(batch) = self.take_batch() else { continue };
            let records = batch.iter().filter_map(|item| item.record.clone()).collect();
            let request =
                trace::request(AppendRequest { records }, batch.iter().map(|item| &item.traceparent));
            if let Ok(Ok(reply)) = timeout(APPEND_TIMEOUT, client.append(request)).await {
                self.acknowledge(batch, reply.into_inner());
            } else {
                tracing::warn!("cannot append to the audit log, so writes are refused; trying again");
                self.requeue(batch);
                retry::pause(RETRY_DELAY).await;
            }
        }
    }

    /// Whoever waits for a record that the log has refused is told that it failed.
    fn acknowledge(&self, batch: Vec<Item>, AppendReply { erased, broken }: AppendReply) {
        let mut positions = 0..;
        for Item { record, committed, .. } in batch {
            match record.and_then(|record| Some((positions.next()?, record))) {
                Some((position, _)) if erased.contains(&position) => {}
                Some((position, Record { tenant, generation, .. })) if broken.contains(&position) => {
                    let gap = own_gap(&tenant, generation, "log_broken");
                    self.buffer.lock().refused.insert(tenant, gap);
                }
                _ => drop(committed.map(|(committed, _)| committed.send(()))),
            }
        }
    }

    fn wake_now(&self) {
        self.any_waiting.notify_one();
        self.urgent.notify_one();
    }

    fn take_batch(&self) -> Option<Vec<Item>> {
        let Buffer { waiting, overflowed, refused } = &mut *self.buffer.lock();
        let mut batch = Vec::new();
        let mut bytes = 0;
        while let Some(item) = waiting.pop_front_if(|_| batch.len() < MAX_BATCH && bytes < MAX_BATCH_BYTES) {
            bytes += item.record.as_ref().map_or(0, Record::encoded_len);
            let gap = item.record.as_ref().and_then(|record| refused.remove(&record.tenant));
            batch.extend(gap.map(|gap| Item { record: Some(gap), ..Item::default() }));
            batch.push(item);
        }
        if waiting.len() < MAX_WAITING / 2 {
            let gaps = std::mem::take(overflowed)
                .into_iter()
                .map(|(tenant, generation)| own_gap(&tenant, generation, "buffer_full"));
            waiting.extend(gaps.map(|gap| Item { record: Some(gap), ..Item::default() }));
        }
        if !waiting.is_empty() {
            self.wake_now();
        }
        metrics::gauge!("tabwire_audit_backlog").set(waiting.len() as f64);
        if batch.is_empty() { None } else { Some(batch) }
    }

    /// Whoever has waited long enough for a commit is told that it failed. The other records are kept.
    fn requeue(&self, batch: Vec<Item>) {
        let waiting = &mut self.buffer.lock().waiting;
        batch.into_iter().rev().for_each(|item| waiting.push_front(item));
        waiting
            .retain(|item| item.committed.as_ref().is_none_or(|(_, since)| since.elapsed() < COMMIT_TIMEOUT));
        self.wake_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_failed_append_refuses_the_writes_that_have_waited_and_keeps_the_rest() {
        let writer = AuditWriter::default();
        writer.append(gap("a", "outcome".into(), ""));
        let intent = writer.commit(gap("a", "intent".into(), ""), "");
        tokio::time::sleep(COMMIT_TIMEOUT).await;
        let _receipt = writer.commit(gap("a", "late intent".into(), ""), "");
        writer.requeue(writer.take_batch().unwrap());

        assert!(!intent.await);
        let ids: Vec<_> =
            writer.take_batch().unwrap().into_iter().map(|item| item.record.unwrap().id).collect();
        assert_eq!(ids, ["outcome", "late intent"]);
    }

    #[tokio::test]
    async fn a_refused_record_is_not_acknowledged_and_a_broken_log_gets_a_gap() {
        let writer = AuditWriter::default();
        let commit = |tenant| writer.commit(gap(tenant, "intent".into(), ""), "");
        let flushed = writer.flush();
        let receipts = ["deleted", "fine", "broken"].map(commit);
        writer.acknowledge(writer.take_batch().unwrap(), AppendReply { erased: vec![0], broken: vec![2] });
        assert!(flushed.await);
        assert_eq!(futures::future::join_all(receipts).await, [false, true, false]);

        let _receipts = ["deleted", "broken"].map(commit);
        let next = writer.take_batch().unwrap().into_iter().map(|item| item.record.unwrap().cause);
        assert_eq!(next.collect::<Vec<_>>(), ["", "log_broken", ""]);
    }

    #[test]
    fn large_records_go_in_smaller_batches() {
        let writer = AuditWriter::default();
        (0..5).for_each(|_| writer.append(gap("a", String::new(), &"x".repeat(MAX_BATCH_BYTES / 2))));
        let sizes: Vec<_> = std::iter::from_fn(|| writer.take_batch()).map(|batch| batch.len()).collect();
        assert_eq!(sizes, [2, 2, 1]);
    }

    #[test]
    fn a_full_buffer_leaves_a_gap_for_the_tenant_that_lost_a_record() {
        let writer = AuditWriter::default();
        (0..MAX_WAITING).for_each(|_| writer.append(Record::default()));
        writer.append(Record { tenant: "late".into(), ..Record::default() });

        let last = std::iter::from_fn(|| writer.take_batch()).flatten().last().unwrap().record.unwrap();
        assert_eq!(
            (last.kind(), last.tenant.as_str(), last.cause.as_str()),
            (Kind::Gap, "late", "buffer_full")
        );
    }
}
