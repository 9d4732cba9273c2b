//! Listening.

use std::{
    io::ErrorKind,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::{Router, serve::ListenerExt as _};
use tokio::{net::TcpListener, sync::oneshot, task::JoinHandle, time::timeout};

/// `setting` is how to choose another port.
pub async fn listen(host: IpAddr, port: u16, setting: &str) -> Result<TcpListener> {
    let address = SocketAddr::new(host, port);
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("port {port} is in use. Stop what is using it, or choose another with {setting}")
        }
        _ => anyhow!("cannot listen on {address}: {error}. Check TABWIRE_HOST and {setting}"),
    })
}

pub struct Server {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Server {
    pub fn start(listener: TcpListener, routes: Router) -> Self {
        let (stop, stopped) = oneshot::channel();
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let serving =
            axum::serve(listener, routes).with_graceful_shutdown(async { stopped.await.unwrap_or(()) });
        Self { stop, task: tokio::spawn(async { serving.await.unwrap_or(()) }) }
    }

    /// Takes no more connections, and gives the open requests `patience` to end. WebSockets stay open.
    pub async fn stop(self, patience: Duration) {
        drop(self.stop);
        timeout(patience, self.task).await.ok();
    }
}
