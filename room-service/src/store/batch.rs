//! Rooms that change at the same moment share a transaction, and so one wait for the disk.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::anyhow;
use sqlx::{Error, Result};
use tabwire_platform::sql::{Pool, bounded};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{Epoch, Written, ownership, rooms};
use crate::{key::RoomKey, room::Stored};

/// Half of the pool's connections.
const WRITERS: usize = 4;
const MAX_BATCH: usize = 64;

pub enum Change {
    Commit { room: Box<Stored>, generation: u64, before: Option<Written> },
    TakeOver { from: String },
    Delete,
}

pub enum Done {
    Written(Written),
    Loaded(Box<Stored>),
    Nothing,
}

struct Job {
    key: RoomKey,
    epoch: Epoch,
    change: Change,
    done: oneshot::Sender<anyhow::Result<Done>>,
}

/// The queue needs no limit of its own: each room, and each request for one, waits for one change at a time.
pub struct Batches(mpsc::UnboundedSender<Job>);

#[derive(Clone)]
struct Writer {
    pool: Pool,
    replica: String,
    jobs: Arc<Mutex<mpsc::UnboundedReceiver<Job>>>,
}

impl Batches {
    pub fn start(pool: Pool, replica: String) -> Self {
        let (sender, jobs) = mpsc::unbounded_channel();
        for writer in vec![Writer { pool, replica, jobs: Arc::new(Mutex::new(jobs)) }; WRITERS] {
            tokio::spawn(writer.run());
        }
        Self(sender)
    }

    /// A change does nothing unless the room is at `epoch`.
    pub async fn make(&self, key: &RoomKey, epoch: Epoch, change: Change) -> anyhow::Result<Done> {
        let (done, receipt) = oneshot::channel();
        self.0.send(Job { key: key.clone(), epoch, change, done }).ok();
        receipt.await?
    }
}

impl Writer {
    async fn run(self) {
        loop {
            let mut batch = Vec::new();
            if self.jobs.lock().await.recv_many(&mut batch, MAX_BATCH).await == 0 {
                return;
            }
            batch.retain(|job| !job.done.is_closed());
            // All lock rooms in this order, and replicas after them, so they cannot deadlock.
            batch.sort_by(|a, b| a.key.cmp(&b.key));
            match bounded(self.transact(&batch)).await {
                // What the database refuses of one room must not cost the others theirs.
                Err(Error::Database(_)) if batch.len() > 1 => self.one_by_one(batch).await,
                outcome => report(batch, outcome),
            }
        }
    }

    async fn one_by_one(&self, mut batch: Vec<Job>) {
        while let Some(job) = batch.pop() {
            let mut jobs = vec![job];
            let outcome = bounded(self.transact(&jobs)).await;
            // If the database has gone, the rest would only wait for the same answer.
            if !matches!(outcome, Ok(_) | Err(Error::Database(_))) {
                jobs.append(&mut batch);
            }
            report(jobs, outcome);
        }
    }

    async fn transact(&self, batch: &[Job]) -> Result<Vec<Done>> {
        let (mut transaction, mut outcomes, mut losers) =
            (self.pool.begin().await?, Vec::new(), BTreeSet::new());
        for Job { key, epoch, change, .. } in batch {
            let done = match change {
                Change::Commit { room, generation, before } => rooms::write(
                    &mut transaction,
                    &self.replica,
                    key,
                    *epoch,
                    *generation,
                    room,
                    before.as_ref(),
                )
                .await?
                .map(Done::Written),
                Change::TakeOver { from } => {
                    let taken = ownership::take(&mut transaction, &self.replica, key, *epoch).await?;
                    losers.extend(taken.is_some().then_some(from));
                    taken.map(Box::new).map(Done::Loaded)
                }
                Change::Delete => rooms::delete(&mut transaction, key, *epoch).await.map(|()| None)?,
            };
            outcomes.push(done.unwrap_or(Done::Nothing));
        }
        for loser in losers {
            ownership::tell_of_a_loss(&mut transaction, loser).await?;
        }
        transaction.commit().await.map(|()| outcomes)
    }
}

fn report(batch: Vec<Job>, outcomes: Result<Vec<Done>>) {
    let mut outcomes = outcomes.map(Vec::into_iter);
    for job in batch {
        let outcome = outcomes.as_mut().map(|rest| rest.next().unwrap_or(Done::Nothing));
        job.done.send(outcome.map_err(|error| anyhow!("{error}"))).ok();
    }
}
