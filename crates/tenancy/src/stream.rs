//! The stream from the auth service that keeps the copy current.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tabwire_platform::{grpc::Channel, retry};
use tabwire_proto::auth::{TenantChanges, WatchTenantsRequest, auth_client::AuthClient};
use tokio::time::{Instant, sleep, timeout};
use tonic::Streaming;

use crate::Directory;

/// A stream that is silent for this long is opened again, perhaps to another replica.
const MAX_SILENCE: Duration = Duration::from_secs(3);
/// At this age the replica may be cut off from the database, so another is looked for.
const STALE: Duration = Duration::from_secs(2);
const REOPEN_DELAY: Duration = Duration::from_millis(100);
const SEARCH_INTERVAL: Duration = Duration::from_millis(250);

struct Stream {
    messages: Streaming<TenantChanges>,
    /// No later than the start of the replica's `as_of_ms` count, so a delayed message is known to be old.
    opened_at: Instant,
}

impl Directory {
    /// Returns once it has every tenant.
    pub async fn follow(auth: Channel) -> Arc<Self> {
        let directory = Arc::new(Self::default());
        let mut keys = directory.keys_revision();
        tokio::spawn(listen(directory.clone(), auth));
        keys.changed().await.ok();
        directory
    }
}

async fn listen(directory: Arc<Directory>, auth: Channel) {
    let mut next = None;
    loop {
        let stream = match next.take() {
            Some(stream) => Some(stream),
            None => Stream::open(auth.clone()).await,
        };
        if let Some(mut stream) = stream
            && stream.read_listing(&directory).await.is_some()
        {
            // If no replica can read the database, this stream is kept, and reads go on.
            tokio::select! {
                () = stream.read_changes(&directory) => {}
                fresher = find_fresher(&directory, auth.clone()) => next = Some(fresher),
            }
        }
        if next.is_none() {
            retry::pause(REOPEN_DELAY).await;
        }
    }
}

async fn find_fresher(directory: &Directory, auth: Channel) -> Stream {
    loop {
        sleep(STALE.saturating_sub(directory.age()).max(SEARCH_INTERVAL)).await;
        if directory.age() >= STALE
            && let Some(stream) = Stream::open(auth.clone()).await
        {
            return stream;
        }
    }
}

impl Stream {
    async fn open(auth: Channel) -> Option<Self> {
        let opened_at = Instant::now();
        let reply = AuthClient::new(auth).watch_tenants(WatchTenantsRequest {}).await.ok()?;
        Some(Self { messages: reply.into_inner(), opened_at })
    }

    async fn read_listing(&mut self, directory: &Directory) -> Option<()> {
        let mut listed = HashSet::new();
        let mut more = true;
        while more {
            let (changes, as_of) = self.next().await?;
            listed.extend(changes.tenants.iter().map(|view| view.name.clone()));
            more = changes.more;
            if !more {
                directory.keep_only(&listed);
            }
            directory.apply(changes, as_of);
        }
        Some(())
    }

    async fn read_changes(&mut self, directory: &Directory) {
        while let Some((changes, as_of)) = self.next().await {
            directory.apply(changes, as_of);
        }
    }

    async fn next(&mut self) -> Option<(TenantChanges, Instant)> {
        let changes = timeout(MAX_SILENCE, self.messages.message()).await.ok()?.ok()??;
        let since_opening = Duration::from_millis(changes.as_of_ms);
        // The other machine's clock may run faster than this one's.
        self.opened_at = self.opened_at.min(Instant::now().checked_sub(since_opening)?);
        Some((changes, self.opened_at + since_opening))
    }
}
