//! Metrics of the process's readiness and of its stores, which the alerts use.

use std::{sync::Arc, time::Duration};

use metrics::gauge;
use tabwire_platform::{operations::Readiness, presence::Presence, settings::Settings, sql::Pool};

use super::component::Component;

const PROBE_INTERVAL: Duration = Duration::from_secs(5);

pub fn report(
    settings: &Settings,
    component: Component,
    mut readiness: Readiness,
    presence: Arc<dyn Presence>,
) {
    gauge!("tabwire_max_pages").set(settings.max_pages.get());
    let ready =
        gauge!("tabwire_ready", "component" => component.name(), "version" => env!("CARGO_PKG_VERSION"));
    tokio::spawn(async move {
        readiness.mark_changed();
        while readiness.changed().await.is_ok() {
            ready.set(u8::from(*readiness.borrow()));
        }
    });
    if settings.redis_url.is_some() {
        tokio::spawn(watch("redis", move || {
            let presence = presence.clone();
            async move { presence.get("probe").await.is_ok() }
        }));
    }
}

/// The pool lends a connection only if its server answers, and takes writes.
pub fn watch_database(pool: Pool) {
    tokio::spawn(watch("database", move || {
        let connection = pool.acquire();
        async move { connection.await.is_ok() }
    }));
}

async fn watch<F: Future<Output = bool>>(store: &'static str, answers: impl Fn() -> F) {
    loop {
        let is_up = answers().await;
        gauge!("tabwire_store_up", "store" => store).set(u8::from(is_up));
        tokio::time::sleep(PROBE_INTERVAL).await;
    }
}
