//! Rate limits that hold across replicas. Each replica keeps every key's allowance, and tells the
//! others what it has spent. So a check waits for nothing, and a burst can pass a limit for a moment.

use std::{collections::HashMap, mem::take, sync::Arc, time::Duration};

use futures::StreamExt as _;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::interval;

use super::allowances::{Allowances, MINUTE, OverLimit};
use crate::presence::Presence;

const REPORT_INTERVAL: Duration = Duration::from_millis(250);
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 200_000;

#[derive(Default)]
pub struct SharedRate(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    allowances: Allowances<String>,
    /// How much of a minute's allowance each key has used here since the last report.
    unreported: HashMap<String, Duration>,
    /// And how much has been refunded to it.
    refunded: HashMap<String, Duration>,
}

#[derive(Deserialize, Serialize)]
struct Report {
    replica: u64,
    spent: HashMap<String, Duration>,
    refunded: HashMap<String, Duration>,
}

impl SharedRate {
    pub fn start(presence: Arc<dyn Presence>, topic: &'static str) -> Arc<Self> {
        let rate = Arc::new(Self::default());
        let replica = rand::random();
        let this = rate.clone();
        let mut reports = presence.subscribe(topic);
        tokio::spawn(async move {
            let mut report_time = interval(REPORT_INTERVAL);
            let mut sweep_time = interval(SWEEP_INTERVAL);
            loop {
                tokio::select! {
                    Some(report) = reports.next() => this.merge(&report, replica),
                    _ = report_time.tick() => if let Some(report) = this.report(replica) {
                        // While presence is down, each replica uses its own count.
                        presence.publish(topic, &report).await.ok();
                    },
                    _ = sweep_time.tick() => this.0.lock().allowances.sweep(),
                }
            }
        });
        rate
    }

    /// Whether `key` has room for one more event under `limit` a minute. A limit of 0 is off.
    pub fn peek(&self, key: &str, limit: u32) -> Result<(), OverLimit> {
        self.0.lock().allowances.peek(key, limit, MINUTE)
    }

    /// The same, if half of the allowance is kept for others.
    pub fn peek_at_half(&self, key: &str, limit: u32) -> Result<(), OverLimit> {
        self.0.lock().allowances.peek(key, limit, MINUTE / 2)
    }

    /// Counts one event, if there is room for it.
    pub fn check(&self, key: &str, limit: u32) -> Result<(), OverLimit> {
        let Some(cost) = MINUTE.checked_div(limit) else { return Ok(()) };
        let mut counts = self.0.lock();
        counts.allowances.peek(key, limit, MINUTE)?;
        counts.allowances.spend(key, cost, MAX_KEYS);
        *counts.unreported.entry(key.to_owned()).or_default() += cost;
        Ok(())
    }

    /// Takes back one event that was counted.
    pub fn refund(&self, key: &str, limit: u32) {
        let Some(cost) = MINUTE.checked_div(limit) else { return };
        let mut counts = self.0.lock();
        counts.allowances.refund(key, cost);
        match counts.unreported.get_mut(key).filter(|unreported| **unreported >= cost) {
            Some(unreported) => *unreported -= cost,
            None => *counts.refunded.entry(key.to_owned()).or_default() += cost,
        }
    }

    fn report(&self, replica: u64) -> Option<String> {
        let Counts { unreported, refunded, .. } = &mut *self.0.lock();
        let report = Report { replica, spent: take(unreported), refunded: take(refunded) };
        if report.spent.is_empty() && report.refunded.is_empty() {
            return None;
        }
        serde_json::to_string(&report).ok()
    }

    fn merge(&self, report: &str, own_replica: u64) {
        if let Ok(Report { replica, spent, refunded }) = serde_json::from_str(report)
            && replica != own_replica
        {
            let mut counts = self.0.lock();
            refunded.iter().for_each(|(key, cost)| counts.allowances.refund(key, MINUTE.min(*cost)));
            spent
                .iter()
                .for_each(|(key, cost)| counts.allowances.spend(key.as_str(), MINUTE.min(*cost), MAX_KEYS));
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;
    use crate::presence::MemoryPresence;

    #[tokio::test(start_paused = true)]
    async fn a_refund_reaches_the_other_replicas_before_or_after_they_heard_of_the_event() {
        let presence = Arc::new(MemoryPresence::default());
        let [a, b] = [(); 2].map(|()| SharedRate::start(presence.clone(), "rates"));
        assert!((0..4).all(|_| a.check("key", 4).is_ok()));
        a.refund("key", 4);
        sleep(REPORT_INTERVAL * 2).await;
        assert!(b.peek("key", 4).is_ok() && b.peek_at_half("key", 4).is_err());
        (0..2).for_each(|_| a.refund("key", 4));
        sleep(REPORT_INTERVAL * 2).await;
        assert!(b.peek_at_half("key", 4).is_ok());
        assert_eq!((0..4).filter(|_| b.check("key", 4).is_ok()).count(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn replicas_share_one_allowance() {
        let presence = Arc::new(MemoryPresence::default());
        let [a, b] = [(); 2].map(|()| SharedRate::start(presence.clone(), "rates"));
        let passed = |rate: &SharedRate, tries| (0..tries).filter(|_| rate.check("key", 60).is_ok()).count();
        assert_eq!(passed(&a, 45), 45);
        sleep(REPORT_INTERVAL * 2).await;
        assert_eq!(passed(&b, 45), 15);
        assert!(b.check("other", 60).is_ok() && b.check("key", 0).is_ok());

        let mut in_ten_minutes = 0;
        for _ in 0..6_000 {
            sleep(Duration::from_millis(100)).await;
            in_ten_minutes += passed(&a, 1) + passed(&b, 1);
        }
        assert!((595..=605).contains(&in_ten_minutes), "{in_ten_minutes}");
    }
}
