//! How many tool calls a user and a tenant may make. A flood ends here, before any shared service feels it.

use std::{borrow::Cow, sync::Arc};

use tabwire_platform::rate::{OverLimit, PerMinute, SharedRate};
use tabwire_proto::link::{Reason, Refusal, User};
use tabwire_tenancy::Tenant;

/// For each tenant, so that its flood cannot fill the audit log that the others' writes wait for.
const AUDITED_REFUSALS_PER_MINUTE: u32 = 60;
/// A class reads the state at each change. That is counted apart, so that it cannot starve the driver.
const STATE_READS_PER_CALL: u32 = 10;
/// Guests' calls, refused ones included, may be so many times the quota.
const GUESTS_TRIES: u32 = 2;

#[derive(Clone, Copy)]
pub enum Budget {
    Calls,
    StateReads,
}

impl Budget {
    /// Its key, and its limit.
    fn of(self, tenant: &Tenant) -> (Cow<'_, str>, u32) {
        let (name, quota) = (&tenant.view.name, tenant.view.quota.map_or(0, |quota| quota.calls_per_minute));
        match self {
            Self::Calls => (name.into(), quota),
            Self::StateReads => (format!("state {name}").into(), quota.saturating_mul(STATE_READS_PER_CALL)),
        }
    }
}

/// One request that has been counted.
pub struct Spent<'a> {
    rates: &'a SharedRate,
    refundable: Option<(Cow<'a, str>, u32)>,
}

impl Spent<'_> {
    /// A guest's request that was refused costs the tenant nothing.
    pub fn on<T, E>(self, outcome: Result<T, E>) -> Result<T, E> {
        if let (Some((key, quota)), Err(_)) = (self.refundable, &outcome) {
            self.rates.refund(&key, quota);
        }
        outcome
    }
}

pub struct Quotas {
    rates: Arc<SharedRate>,
    per_user: u32,
    audited: PerMinute<String>,
}

impl Quotas {
    pub fn new(rates: Arc<SharedRate>, per_user: u32) -> Self {
        Self { rates, per_user, audited: PerMinute::new(AUDITED_REFUSALS_PER_MINUTE) }
    }

    /// A request that any limit refuses counts against none.
    pub fn spend<'a>(
        &'a self,
        tenant: &'a Tenant,
        user: &User,
        budget: Budget,
    ) -> Result<Spent<'a>, Refusal> {
        let over = |reason: Reason| {
            move |OverLimit { limit, retry_after_ms }| Refusal { limit, retry_after_ms, ..reason.into() }
        };
        let (key, quota) = budget.of(tenant);
        self.rates.peek(&key, quota).map_err(over(Reason::OverCallQuota))?;
        let tries = user.guest.then(|| (format!("guests {key}"), quota.saturating_mul(GUESTS_TRIES)));
        if let Some((guests, limit)) = &tries {
            // Guests leave half of the allowance to the members.
            let has_room = self.rates.peek_at_half(&key, quota).and(self.rates.peek(guests, *limit));
            has_room.map_err(|wait| over(Reason::OverCallQuota)(OverLimit { limit: quota, ..wait }))?;
        }
        if self.per_user > 0 {
            let user = format!("user {} {}", tenant.view.name, user.id);
            self.rates.check(&user, self.per_user).map_err(over(Reason::TooManyRequestsAMinute))?;
        }
        if let Some((guests, limit)) = tries {
            self.rates.check(&guests, limit).ok();
        }
        self.rates.check(&key, quota).map_err(over(Reason::OverCallQuota))?;
        Ok(Spent { rates: &self.rates, refundable: user.guest.then_some((key, quota)) })
    }

    pub fn may_audit_refusal(&self, tenant: &str) -> bool {
        self.audited.check(|| tenant.to_owned()).is_ok()
    }
}
