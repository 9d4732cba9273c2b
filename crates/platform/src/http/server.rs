//! Accepts connections, bounds what they may hold, and stops gracefully.

use std::{
    io::ErrorKind,
    net::{IpAddr, SocketAddr},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::{Router, body::Bytes, response::Response, serve::Listener};
use http_body_util::BodyExt as _;
use hyper::{Request, body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt as _;

use super::{
    budget::{Budget, Entry},
    drained::Drained,
    unauthenticated::{self, UnauthenticatedConnection},
};
use crate::settings::Settings;

/// Each connection may buffer this much before it is authenticated.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// Room for the tabs of a gateway that died, which all reconnect at once. The system may allow less.
const BACKLOG: u32 = 8_192;

/// `setting` is how to choose another port.
pub fn listen(host: IpAddr, port: u16, setting: &str) -> Result<TcpListener> {
    let address = SocketAddr::new(host, port);
    let bind = || {
        let socket = if host.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("port {port} is in use. Stop what is using it, or choose another with {setting}")
        }
        _ => anyhow!("cannot listen on {address}: {error}. Check TABWIRE_HOST and {setting}"),
    })
}

/// An extension of each request, for a response that would not end by itself.
#[derive(Clone, Default)]
pub struct Stopping(Arc<CancellationToken>);

impl Stopping {
    pub async fn begun(&self) {
        self.0.cancelled().await
    }
}

/// An extension of a response that, while it is unread, is dropped before any without it.
#[derive(Clone)]
pub struct Expendable;

/// The server drops it when the socket has taken the last byte.
struct Unread {
    answer: Bytes,
    _entry: Entry,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

#[derive(Clone)]
pub struct Server {
    routes: Router,
    /// The bytes of answers that clients have not read yet.
    unread: Arc<Budget>,
    unauthenticated_budget: Arc<Budget>,
    /// How long a connection may take to send its next request's headers.
    idle_time: Duration,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Server {
    pub fn start(mut listener: TcpListener, routes: Router, settings: &Settings) -> Self {
        let stopping = CancellationToken::new();
        let tasks = TaskTracker::new();
        let unread =
            Budget::new(settings.max_response_bytes.get() as usize, "tabwire_unread_answers_dropped_total");
        let idle_time = Duration::from_secs(settings.idle_connection_seconds.get().into());
        let server = Self {
            routes,
            unread,
            unauthenticated_budget: unauthenticated::budget(BACKLOG),
            idle_time,
            stopping,
            tasks,
        };
        let this = server.clone();
        server.tasks.spawn(async move {
            while let Some((socket, peer)) =
                this.stopping.run_until_cancelled(Listener::accept(&mut listener)).await
            {
                let dropped = CancellationToken::new();
                let unauthenticated = UnauthenticatedConnection::new(&this.unauthenticated_budget, &dropped);
                this.tasks.spawn(this.clone().serve(socket, peer, unauthenticated, dropped));
            }
        });
        server
    }

    /// Takes no more connections, and gives the open requests `grace` to end. WebSockets stay open.
    pub async fn stop(self, grace: Duration) {
        self.stopping.cancel();
        self.tasks.close();
        timeout(grace, self.tasks.wait()).await.ok();
    }

    async fn serve(
        self,
        socket: TcpStream,
        peer: SocketAddr,
        unauthenticated: UnauthenticatedConnection,
        dropped: CancellationToken,
    ) {
        socket.set_nodelay(true).ok();
        let unread = self.unread;
        let unauthenticated_budget = self.unauthenticated_budget;
        let hang_up = dropped.clone();
        let stopping = Stopping(Arc::new(self.stopping.child_token()));
        let routes = self.routes.into_service().map_request(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer);
            request.extensions_mut().insert(stopping.clone());
            if let Some(unauthenticated) = unauthenticated.refresh(&unauthenticated_budget) {
                request.extensions_mut().insert(unauthenticated);
            }
            request.map(Drained::new)
        });
        let routes = routes.map_response(move |response: Response| {
            let is_expendable = response.extensions().get::<Expendable>().is_some();
            response.map(|body| {
                body.map_frame(move |frame| {
                    frame.map_data(|answer| {
                        let _entry = unread.enter(answer.len(), is_expendable, &hang_up);
                        Bytes::from_owner(Unread { answer, _entry })
                    })
                })
            })
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle_time)
            .max_header_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes));
        let mut connection = pin!(connection.with_upgrades());
        let served = async {
            if self.stopping.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        };
        dropped.run_until_cancelled(served).await;
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};

    use super::*;

    /// More than the system's socket buffers take.
    const ANSWER_BYTES: usize = 32 << 20;
    const REQUEST: &[u8] = b"GET / HTTP/1.0\r\n\r\n";

    async fn start(max_unread_bytes: usize) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        Server::start(
            listener,
            Router::new()
                .route("/", get(async || vec![0; ANSWER_BYTES]))
                .route("/guest", get(async || (axum::Extension(Expendable), vec![0; ANSWER_BYTES]))),
            &Settings {
                max_response_bytes: (max_unread_bytes as u32).try_into().unwrap(),
                ..Settings::default()
            },
        );
        address
    }

    async fn send(address: SocketAddr, request: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(request).await.unwrap();
        socket.peek(&mut [0]).await.unwrap();
        socket
    }

    async fn is_whole(mut socket: TcpStream) -> bool {
        socket.read_to_end(&mut Vec::new()).await.is_ok_and(|bytes| bytes > ANSWER_BYTES)
    }

    #[tokio::test]
    async fn the_oldest_unread_answer_is_dropped_and_those_that_were_read_do_not_count() {
        let address = start(2 * ANSWER_BYTES).await;
        let slow = send(address, REQUEST).await;
        for _ in 0..3 {
            assert!(is_whole(send(address, REQUEST).await).await);
        }
        assert!(is_whole(slow).await);

        let [first, second, third] =
            [send(address, REQUEST).await, send(address, REQUEST).await, send(address, REQUEST).await];
        assert_eq!(
            [is_whole(first).await, is_whole(second).await, is_whole(third).await],
            [false, true, true]
        );
    }

    #[tokio::test]
    async fn an_expendable_answer_is_dropped_before_an_older_one() {
        let address = start(2 * ANSWER_BYTES).await;
        let [first, guest, third] = [
            send(address, REQUEST).await,
            send(address, b"GET /guest HTTP/1.0\r\n\r\n").await,
            send(address, REQUEST).await,
        ];
        assert_eq!(
            [is_whole(first).await, is_whole(guest).await, is_whole(third).await],
            [true, false, true]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_stops_half_way_loses_its_connection() {
        assert!(!is_whole(send(start(1).await, b"GET / HT").await).await);
    }
}
