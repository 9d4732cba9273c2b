//! The operations port: liveness, readiness and metrics.

use std::time::Duration;

use anyhow::Result;
use axum::{Router, http::StatusCode, routing::get};
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::{net::TcpListener, sync::watch};

pub(crate) const READY_PATH: &str = "/readyz";
const LATENCY_BUCKETS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0];
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Whether the process is ready: it has started, and is not draining. A dependency that fails later
/// does not count, since it would take every replica out at once, and each can still say `unavailable`.
pub type Readiness = watch::Receiver<bool>;

pub(crate) fn report(readiness: &Readiness) -> (StatusCode, &'static str) {
    if *readiness.borrow() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}

pub fn serve(listener: TcpListener, readiness: Readiness) -> Result<()> {
    let metrics = PrometheusBuilder::new().set_buckets(&LATENCY_BUCKETS)?.install_recorder()?;
    let upkept = metrics.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            upkept.run_upkeep();
        }
    });
    let routes = Router::new()
        .route("/livez", get("alive\n"))
        .route(READY_PATH, get(async move || report(&readiness)))
        .route("/metrics", get(async move || metrics.render()));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
