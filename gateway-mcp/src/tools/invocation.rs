//! One `tools/call`, as the tool that runs sees it.

use std::convert::Infallible;

use tabwire_proto::{
    link::{Reason, Refusal},
    room::{Caller, Progress},
};
use tokio_util::sync::CancellationToken;

use super::progress::ProgressReporter;
use crate::{
    exchange::{Context, Exchange},
    room_client::CallHooks,
    services::Services,
    text::wording,
};

pub struct Invocation<'a> {
    pub services: &'a Services,
    pub exchange: &'a Exchange,
    pub context: &'a Context,
    pub caller: Caller,
    pub progress: ProgressReporter<'a>,
    /// The request is of revision 2026-07-28.
    pub is_sessionless: bool,
}

impl<'a> Invocation<'a> {
    pub fn new(services: &'a Services, exchange: &'a Exchange, context: &'a Context) -> Self {
        Self {
            services,
            exchange,
            context,
            caller: exchange.caller(context),
            progress: ProgressReporter::new(context.meta.get_progress_token(), &exchange.sse),
            is_sessionless: context.protocol_version().is_some_and(|revision| !revision.has_initialize()),
        }
    }

    pub fn hung_up(&self) -> &CancellationToken {
        &self.context.ct
    }

    /// From 2026-07-28 a client cancels by hanging up. Before, that meant nothing, and it sends a notification.
    pub fn cancelled(&self) -> &CancellationToken {
        if self.is_sessionless { self.hung_up() } else { &self.exchange.cancelled }
    }
}

impl CallHooks for Invocation<'_> {
    fn on_progress(&self, progress: Progress) {
        self.progress.set(wording::phase(progress));
    }

    fn reverify(
        &self,
        report: impl Fn(Option<u64>) + Send + Sync,
    ) -> impl Future<Output = Infallible> + Send {
        self.services.auth.reverify_on_change(&self.exchange.identity, report)
    }
}

/// A refusal, and the origin of the page if the refusal may quote it.
pub struct Failure {
    pub refusal: Refusal,
    pub origin: String,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, origin: String::new() }
    }
}

pub async fn until_cancelled<T>(
    token: &CancellationToken,
    work: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    token.run_until_cancelled(work).await.unwrap_or(Err(Reason::Cancelled.into()))
}
