//! A whole fleet on loopback, for trying it and for testing it.

mod proxy;
mod replica;
mod tenants;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::sleep,
    time::Duration,
};

use anyhow::{Context as _, Result};
use clap::Args;
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tabwire_testbed::{
    Process, Server, certificates::Authority, free_port, postgres, redis, temporary_folder,
};
use xshell::{Shell, cmd};

use self::replica::Replica;
use crate::{
    folders::target_folder,
    setup::{self, HAPROXY, POSTGRES, REDIS},
};

/// In the order in which they stop. They start all at once.
const SERVICES: [&str; 6] =
    ["console", "gateway-mcp", "page-gateway", "room-service", "auth-service", "audit-service"];
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Options {
    /// Print one line of JSON when ready
    #[arg(long)]
    json: bool,
    /// Run this build of tabwire [default: build one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// A new folder for the settings, logs and process ids, which is kept [default: a temporary one]
    #[arg(long)]
    folder: Option<PathBuf>,
    /// The port for clients and pages [default: a free one]
    #[arg(long)]
    port: Option<u16>,
}

/// Its fields are dropped, and so stopped, in this order.
struct Cluster {
    replicas: Vec<Replica>,
    proxy: Process,
    provider: Server,
    redis: Server,
    postgres: Server,
}

pub fn run(sh: &Shell, options: Options) -> Result<()> {
    setup::programs(sh, &[REDIS, POSTGRES, HAPROXY])?;
    setup::node_packages(sh)?;
    let binary = match options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => {
            cmd!(sh, "cargo build --locked").run()?;
            target_folder(sh)?.join("debug/tabwire")
        }
    };
    let stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stopping.clone())?;
    }
    let temporary = temporary_folder()?;
    let folder = match options.folder {
        Some(folder) => fs::create_dir(&folder)
            .and_then(|()| folder.canonicalize())
            .context("--folder must be a new folder")?,
        None => temporary.path().to_owned(),
    };

    let port = options.port.map_or_else(free_port, Ok)?;
    let mut cluster = Cluster::start(sh, &folder, &binary, port)?;
    let issuer = cluster.provider.url.clone();
    let tenants = tenants::declare(sh, &binary, &folder, port, &issuer)?;
    if options.json {
        let processes = cluster.processes().filter(|(service, _)| !["proxy", "provider"].contains(service));
        let processes: Vec<Value> =
            processes.map(|(service, process)| json!({"service": service, "pid": process.pid()})).collect();
        println!("{}", json!({"tenants": tenants, "provider": issuer, "processes": processes}));
    } else {
        println!("The cluster is running. Ctrl-C stops it, and a process that dies is started again.\n");
        for tenant in &tenants {
            let [name, mcp, page, console, admin, first, second] =
                ["/name", "/mcp", "/page", "/console", "/admin", "/tokens/0", "/tokens/1"]
                    .map(|field| tenant.pointer(field).and_then(Value::as_str).unwrap_or_default());
            println!("Tenant       {name}\nMCP clients  {mcp}\nPages        {page}");
            println!(
                "Console      {console} (sign in as {admin})\nTokens       {first}\n             {second}\n"
            );
        }
        println!("Settings, logs and process ids are in {}", folder.display());
    }

    while !stopping.load(Ordering::Relaxed) {
        for (service, process) in cluster.processes() {
            if process.has_ended() {
                eprintln!("{service} {} has ended; starting it again.", process.pid());
                process.start_again()?;
            }
        }
        sleep(WATCH_INTERVAL);
    }
    for alike in cluster.replicas.chunk_by_mut(|a, b| a.service == b.service) {
        alike.iter_mut().for_each(|replica| replica.process.ask_to_stop());
        alike.iter_mut().for_each(|replica| replica.process.stop());
    }
    Ok(())
}

impl Cluster {
    fn start(sh: &Shell, folder: &Path, binary: &Path, port: u16) -> Result<Self> {
        let authority = Authority::create(folder)?;
        let postgres = postgres::start(folder)?;
        let redis = redis::start(folder, &authority)?;
        authority.issue("admin", "admin")?;
        // For a server of your own that the relay should trust, such as one with a client's metadata.
        authority.issue("site", "127.0.0.1")?;
        let secret_key = hex::encode(rand::random::<[u8; 32]>());
        replica::write_settings(
            &folder.join("admin.toml"),
            &json!({"database_url": postgres.url, "secret_key": secret_key}),
        )?;

        let mut replicas = Vec::new();
        for service in SERVICES {
            let (certificate, key) = authority.issue(service, service)?;
            let settings = json!({
                "public_url": format!("http://127.0.0.1:{port}"),
                "secret_key": secret_key,
                "trusted_proxy_cidr": "127.0.0.1/32",
                "outbound_private_cidr": "127.0.0.1/32",
                "outbound_ca_file": authority.file,
                "max_calls_per_minute": 0,
                "max_requests_per_user": 0,
                "drain_seconds": 1,
                "database_url": postgres.url,
                "redis_url": redis.url,
                "redis_ca_file": authority.file,
                "tls_ca_file": authority.file,
                "tls_cert_file": certificate,
                "tls_key_file": key,
            });
            for number in 1..=2 {
                replicas.push(Replica::start(folder, binary, service, number, settings.clone())?);
            }
        }
        let provider = tenants::start_provider(sh, folder)?;
        replicas.iter_mut().try_for_each(Replica::wait_until_ready)?;
        Ok(Self { proxy: proxy::start(folder, port, &replicas)?, replicas, provider, redis, postgres })
    }

    fn processes(&mut self) -> impl Iterator<Item = (&'static str, &mut Process)> {
        let others = [
            ("redis", &mut self.redis.process),
            ("postgres", &mut self.postgres.process),
            ("proxy", &mut self.proxy),
            ("provider", &mut self.provider.process),
        ];
        self.replicas.iter_mut().map(|replica| (replica.service, &mut replica.process)).chain(others)
    }
}
