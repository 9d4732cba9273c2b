//! Presence in Redis or Valkey.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use futures::{StreamExt as _, stream::BoxStream};
use parking_lot::Mutex;
use redis::{
    AsyncCommands as _, Client, RedisResult, Script, TlsCertificates,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};
use tokio_stream::wrappers::ReceiverStream;

use super::Presence;
use crate::retry;

const TIMEOUT: Duration = Duration::from_secs(1);
const RESUBSCRIBE_DELAY: Duration = Duration::from_millis(250);
/// A subscription that is quiet for this long is pinged, since a dead one is quiet too.
const QUIET: Duration = Duration::from_secs(5);
const MAX_UNREAD_MESSAGES: usize = 1_024;

/// A group is a sorted set, scored by expiry. The clock is Redis's, so the replicas' need not agree.
/// The set expires with its last member.
const NOW: &str = "local time = redis.call('TIME') local now = time[1] * 1000 + math.floor(time[2] / 1000) ";
static RENEW: LazyLock<Script> = LazyLock::new(|| {
    let renew = "redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
                 local was_there = redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1]) == 0
                 redis.call('PEXPIRE', KEYS[1], math.max(redis.call('PTTL', KEYS[1]), tonumber(ARGV[2])))
                 return was_there";
    Script::new(&[NOW, renew].concat())
});
static MEMBERS: LazyLock<Script> = LazyLock::new(|| {
    Script::new(&[NOW, "return redis.call('ZRANGEBYSCORE', KEYS[1], now + 1, '+inf')"].concat())
});

pub struct RedisPresence {
    server: Server,
    /// With the time of its creation.
    connection: Mutex<(ConnectionManager, Instant)>,
}

#[derive(Clone)]
struct Server {
    url: String,
    authority: Option<PathBuf>,
}

impl Server {
    /// It reads the authority each time, which may have been renewed.
    fn client(&self) -> Result<Client> {
        let client = match &self.authority {
            Some(file) => {
                let root = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
                Client::build_with_tls(
                    &*self.url,
                    TlsCertificates { client_tls: None, root_cert: Some(root) },
                )
            }
            None => Client::open(&*self.url),
        };
        client.context("bad setting TABWIRE_REDIS_URL; write it like rediss://:password@host:6379")
    }
}

impl RedisPresence {
    /// Connects at the first use. Without `authority`, a `rediss:` server is checked against the system's.
    pub fn new(url: &str, authority: Option<&Path>) -> Result<Self> {
        let server = Server { url: url.into(), authority: authority.map(Into::into) };
        Ok(Self { connection: Mutex::new((connect(&server)?, Instant::now())), server })
    }

    fn connection(&self) -> ConnectionManager {
        self.connection.lock().0.clone()
    }

    /// The manager would stay with a server that is silent or has been demoted, and with a refused password.
    fn checked<T>(&self, outcome: RedisResult<T>) -> Result<T> {
        if outcome.is_err()
            && let mut connection = self.connection.lock()
            && connection.1.elapsed() > TIMEOUT * 2
        {
            *connection = (connect(&self.server)?, Instant::now());
        }
        Ok(outcome?)
    }
}

fn connect(server: &Server) -> Result<ConnectionManager> {
    // Callers retry by themselves, so a command fails at once while Redis is down.
    let config = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT));
    Ok(ConnectionManager::new_lazy_with_config(server.client()?, config)?)
}

fn prefixed(key: &str) -> String {
    format!("tabwire:{key}")
}

#[async_trait]
impl Presence for RedisPresence {
    async fn put(&self, key: &str, value: &str, ttl: Duration) -> Result<()> {
        self.checked(self.connection().pset_ex(prefixed(key), value, ttl.as_millis() as u64).await)
    }

    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.checked(self.connection().get(prefixed(key)).await)
    }

    async fn renew(&self, group: &str, member: &str, ttl: Duration) -> Result<bool> {
        let mut renew = RENEW.key(prefixed(group));
        self.checked(renew.arg(member).arg(ttl.as_millis() as u64).invoke_async(&mut self.connection()).await)
    }

    async fn members(&self, group: &str) -> Result<Vec<String>> {
        self.checked(MEMBERS.key(prefixed(group)).invoke_async(&mut self.connection()).await)
    }

    async fn publish(&self, topic: &str, message: &str) -> Result<()> {
        self.checked(self.connection().publish(prefixed(topic), message).await)
    }

    fn subscribe(&self, topic: &str) -> BoxStream<'static, String> {
        let (server, channel, (sender, receiver)) =
            (self.server.clone(), prefixed(topic), mpsc::channel(MAX_UNREAD_MESSAGES));
        tokio::spawn(async move {
            while !sender.is_closed() {
                listen(&server, &channel, &sender).await.ok();
                retry::pause(RESUBSCRIBE_DELAY).await;
            }
        });
        ReceiverStream::new(receiver).boxed()
    }
}

async fn listen(server: &Server, channel: &str, sender: &mpsc::Sender<String>) -> Result<()> {
    let (mut commands, mut messages) = timeout(TIMEOUT, server.client()?.get_async_pubsub()).await??.split();
    timeout(TIMEOUT, commands.subscribe(channel)).await??;
    loop {
        match timeout(QUIET, messages.next()).await {
            Ok(message) => sender.send(message.context("closed")?.get_payload()?).await?,
            Err(_) => timeout(TIMEOUT, commands.ping::<()>()).await??,
        }
    }
}
