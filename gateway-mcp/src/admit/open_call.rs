//! A write may wait long for its turn, so its caller's token is verified again whenever the tenant changes.

use std::{convert::Infallible, future::pending, time::Duration};

use tokio::time::sleep;

use crate::{
    Gateway,
    admit::{admission::Admitted, tokens::Rejection},
};

/// The news can overtake a call whose room is still being found, so it is sent again.
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct OpenCall<'a> {
    pub gateway: &'a Gateway,
    pub admitted: &'a Admitted,
}

impl OpenCall<'_> {
    /// The tenant's revision at which the request was admitted.
    pub fn verified_at(self) -> u64 {
        self.admitted.site.tenant.view.revision
    }

    /// Reports the revision at which the token is still valid, or `None` once it is not.
    pub async fn reverify(self, report: impl Fn(Option<u64>)) -> Infallible {
        let directory = &self.gateway.tokens.directory;
        let mut changes = directory.changes();
        let current = || directory.get(self.admitted.site.name()).map(|tenant| tenant.view.revision);
        while current() == Some(self.verified_at()) {
            changes.changed().await.ok();
        }
        loop {
            match Box::pin(self.gateway.readmit(self.admitted)).await {
                Ok(revision) => report(Some(revision)),
                Err(Rejection::Unavailable) => {}
                Err(Rejection::Invalid | Rejection::TooManyInvalid) => {
                    report(None);
                    return pending().await;
                }
            }
            sleep(REPORT_INTERVAL).await;
        }
    }
}
