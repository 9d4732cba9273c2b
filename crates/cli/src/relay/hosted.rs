//! Hosted mode: the whole relay in one process, or one replica of one service.

use std::{
    future::pending,
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use axum::Router;
use clap::ValueEnum;
use tabwire_auth_service::AuthService;
use tabwire_page_gateway::PageGateway;
use tabwire_platform::{
    grpc::{Credentials, Peers, answering_as},
    http::{HostGuard, Server, listen, with_probes},
    keyring::Keyring,
    operations::{self, Readiness},
    presence::{MemoryPresence, Presence, RedisPresence, lease::Lease},
    random,
    retry::until_up,
    settings::{Mode, Settings},
    sql::{
        self, Pool,
        claim::{self, Claim},
    },
};
use tabwire_room_service::{Company, RoomService};
use tabwire_tenancy::Directory;
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tonic::service::Routes;

use super::{callers::CALLERS, prepare_process, vitals, whole::Whole};
use crate::home::{Home, Lock};

/// Covers a call with the default deadline, and a pairing.
const OPEN_REQUESTS: Duration = Duration::from_secs(55);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// All five services and the console in one process
    All,
    GatewayMcp,
    PageGateway,
    RoomService,
    AuthService,
    AuditService,
    Console,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "tabwire",
            Self::GatewayMcp => "gateway-mcp",
            Self::PageGateway => "page-gateway",
            Self::RoomService => tabwire_room_service::SERVICE,
            Self::AuthService => "auth-service",
            Self::AuditService => "audit-service",
            Self::Console => "console",
        }
    }
}

pub async fn run(settings: &Settings, part: Part) -> Result<()> {
    let mut stop = pin!(prepare_process()?);
    let (ready, readiness) = watch::channel(false);
    let process = Process::new(settings, part, readiness.clone())?;
    let listener = listen(settings.host, settings.port, "--port")?;
    let address = listener.local_addr()?;
    operations::serve(
        listen(settings.host, settings.operations_port, "TABWIRE_OPERATIONS_PORT")?,
        readiness.clone(),
    )?;
    vitals::report(settings, part, readiness, process.presence.clone());

    let start = async { anyhow::Ok((process.claim().await?, process.start(listener).await?)) };
    let (mut claim, mut running) = tokio::select! {
        started = start => started?,
        () = &mut stop => return Ok(()),
    };
    ready.send_replace(true);
    tracing::info!(service = part.name(), replica = process.id, %address, "ready");
    tokio::select! {
        () = running.tend() => {}
        Some(error) = async { Some(claim.as_mut()?.lost().await) } => return Err(error),
        () = stop => {}
    }
    ready.send_replace(false);
    tracing::info!("draining");
    running.drain(Duration::from_secs(settings.drain_seconds.into())).await
}

struct Process<'a> {
    settings: &'a Settings,
    part: Part,
    /// New at each start.
    id: String,
    presence: Arc<dyn Presence>,
    readiness: Readiness,
    credentials: OnceLock<Credentials>,
}

enum Running {
    All(Box<Whole>, Server, Option<Lock>, Option<Lease>),
    Http(Server),
    PageGateway(Arc<PageGateway>, Server),
    Rooms(RoomService, Lease),
    Auth(Lease, Server),
    Audit(Lease),
}

impl<'a> Process<'a> {
    fn new(settings: &'a Settings, part: Part, readiness: Readiness) -> Result<Self> {
        let presence: Arc<dyn Presence> = match &settings.redis_url {
            Some(url) => Arc::new(RedisPresence::new(url, settings.redis_ca_file.as_deref())?),
            None => {
                ensure!(
                    part == Part::All,
                    "set TABWIRE_REDIS_URL: the services find each other through Redis"
                );
                Arc::new(MemoryPresence::default())
            }
        };
        Ok(Self { settings, part, id: random::id("", 12), presence, readiness, credentials: OnceLock::new() })
    }

    /// `serve all` takes every other room service on its database for dead, so none may run beside it.
    async fn claim(&self) -> Result<Option<Claim>> {
        let kind = match self.part {
            Part::All => claim::Kind::Sole,
            Part::RoomService => {
                // A wrong setting is told before any wait for the database.
                self.credentials()?;
                claim::Kind::Shared
            }
            _ => return Ok(None),
        };
        let Some(url) = &self.settings.database_url else { return Ok(None) };
        Claim::take(url, kind).await.map(Some)
    }

    async fn start(&self, listener: TcpListener) -> Result<Running> {
        let (settings, presence) = (self.settings, self.presence.clone());
        let any = |service| self.peers(service).map(|peers| peers.any());
        Ok(match self.part {
            Part::All => {
                let home = Home(&settings.home);
                if settings.secret_key.is_none() {
                    home.create()?;
                    tracing::warn!(
                        "TABWIRE_SECRET_KEY is not set, so the key is in {}. Back it up with the database",
                        home.0.display()
                    );
                }
                let lock = settings.database_url.is_none().then(|| home.lock()).transpose()?;
                // Nobody looks for this lease. Its lapse tells that Redis has lost the codes too.
                let hold =
                    |_| Lease::hold(presence.clone(), self.part.name(), self.id.clone(), String::new());
                let mut lease = settings.redis_url.as_ref().map(hold);
                let whole = Whole::start(settings, self.database().await?, presence, None).await?;
                if let Some(lease) = &mut lease {
                    lease.lapses.mark_unchanged();
                }
                let server =
                    self.serve_http(listener, whole.for_clients.clone().merge(whole.for_tenants.clone()));
                Running::All(whole.into(), server, lock, lease)
            }
            Part::GatewayMcp => {
                let (auth, rooms) = (any(Part::AuthService)?, self.peers(Part::RoomService)?);
                let directory = Directory::follow(auth.clone()).await;
                let routes = tabwire_gateway_mcp::start(settings, &directory, auth, rooms, presence).await;
                Running::Http(self.serve_http(listener, routes))
            }
            Part::PageGateway => {
                let (auth, rooms) = (any(Part::AuthService)?, self.peers(Part::RoomService)?);
                let pages =
                    PageGateway::start(settings, &Directory::follow(auth.clone()).await, auth, rooms).await;
                let server = self.serve_http(listener, pages.routes());
                Running::PageGateway(pages, server)
            }
            Part::Console => {
                let (auth, audit, rooms) =
                    (any(Part::AuthService)?, any(Part::AuditService)?, self.peers(Part::RoomService)?);
                let routes =
                    tabwire_console::routes(&Directory::follow(auth.clone()).await, auth, audit, rooms);
                Running::Http(self.serve_http(listener, routes))
            }
            Part::RoomService => {
                let (serve, audit, pool) =
                    (self.grpc_server(listener)?, any(Part::AuditService)?, self.database().await?);
                let directory = Directory::follow(any(Part::AuthService)?).await;
                let rooms = RoomService::start(
                    settings,
                    self.id.clone(),
                    Company::Fleet,
                    pool,
                    presence,
                    directory,
                    audit,
                )
                .await?;
                let lease = serve(rooms.routes.clone());
                Running::Rooms(rooms, lease)
            }
            Part::AuthService => {
                let (serve, keyring) = (self.grpc_server(listener)?, Keyring::load(settings, false)?);
                let for_browsers = listen(settings.host, settings.oauth_port, "TABWIRE_OAUTH_PORT")?;
                let auth =
                    AuthService::open(settings, self.database().await?, keyring, any(Part::AuditService)?)
                        .await?
                        .serve()
                        .await?;
                Running::Auth(serve(auth.grpc), self.serve_http(for_browsers, auth.http))
            }
            Part::AuditService => {
                let (serve, keyring) = (self.grpc_server(listener)?, Keyring::load(settings, false)?);
                Running::Audit(serve(tabwire_audit_service::start(self.database().await?, &keyring).await?))
            }
        })
    }

    async fn database(&self) -> Result<Pool> {
        let url = self.settings.database_url.as_deref();
        ensure!(
            url.is_some() || self.part == Part::All,
            "set TABWIRE_DATABASE_URL: the replicas share one PostgreSQL"
        );
        if url.is_none() {
            return sql::open_checked_sqlite(&self.settings.home).await;
        }
        let pool = sql::open(url, &self.settings.home).await?;
        vitals::watch_database(pool.clone());
        until_up("the database", || pool.acquire()).await;
        Ok(pool)
    }

    fn credentials(&self) -> Result<Credentials> {
        if let Some(credentials) = self.credentials.get() {
            return Ok(credentials.clone());
        }
        let loaded = Credentials::load(self.settings, self.part.name())?;
        Ok(self.credentials.get_or_init(|| loaded).clone())
    }

    fn peers(&self, service: Part) -> Result<Peers> {
        let credentials = self.credentials()?;
        Ok(Peers::follow(self.presence.clone(), service.name(), move |address| {
            credentials.dial(service.name(), address)
        }))
    }

    fn serve_http(&self, listener: TcpListener, routes: Router) -> Server {
        let routes = HostGuard::new(Mode::Hosted, self.settings).guard(routes);
        Server::start(listener, with_probes(routes, self.readiness.clone()), self.settings)
    }

    /// Checks the settings at once, and returns what serves the routes and tells the others where.
    fn grpc_server(&self, listener: TcpListener) -> Result<impl FnOnce(Routes) -> Lease> {
        let (credentials, bound) = (self.credentials()?, listener.local_addr()?);
        let address =
            self.settings.advertise.clone().or((!bound.ip().is_unspecified()).then(|| bound.to_string()));
        let address = address
            .context("set TABWIRE_ADVERTISE to the host:port at which the other services reach this one")?;
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        ensure!(
            has_port && credentials.dial(self.part.name(), &address).is_ok(),
            "bad setting TABWIRE_ADVERTISE: write it like host:8787"
        );
        Ok(move |routes| {
            let (routes, readiness) = (answering_as(self.id.clone(), routes), self.readiness.clone());
            tokio::spawn(async move {
                let served =
                    credentials.serve(listener, routes, CALLERS, tabwire_proto::DESCRIPTORS, readiness).await;
                served.inspect_err(|error| tracing::error!("cannot serve gRPC: {error:#}"))
            });
            Lease::hold(self.presence.clone(), self.part.name(), self.id.clone(), address)
        })
    }
}

impl Running {
    /// Never ends.
    async fn tend(&mut self) {
        let owner = match self {
            Self::Rooms(rooms, lease) => Some((&*rooms, lease)),
            Self::All(whole, _, _, Some(lease)) => Some((&whole.rooms, lease)),
            _ => None,
        };
        if let Some((rooms, lease)) = owner {
            while lease.lapses.changed().await.is_ok() {
                rooms.rotate_codes();
            }
        }
        pending().await
    }

    /// `delay` is how long a load balancer takes to see that this process is not ready.
    async fn drain(self, delay: Duration) -> Result<()> {
        match self {
            Self::All(whole, server, _lock, _lease) => whole.stop(server, delay).await?,
            Self::Http(server) => {
                sleep(delay).await;
                server.stop(OPEN_REQUESTS).await;
            }
            Self::PageGateway(pages, server) => {
                sleep(delay).await;
                tokio::join!(server.stop(delay), pages.drain(delay));
            }
            Self::Rooms(rooms, lease) => {
                lease.drain().await;
                rooms.stop().await?;
            }
            Self::Auth(lease, server) => {
                sleep(delay).await;
                tokio::join!(lease.drain(), server.stop(OPEN_REQUESTS));
            }
            Self::Audit(lease) => lease.drain().await,
        }
        Ok(())
    }
}
