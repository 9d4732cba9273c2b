//! Verifies a bearer token once, and trusts that for as long as no revocation is heard of.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::RwLock;
use tabwire_platform::{digest, grpc::Link, trace};
use tabwire_proto::{
    auth::{VerifyTokenReply, VerifyTokenRequest, WatchRevocationsRequest, auth_client::AuthClient},
    link::User,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tonic::Code;

/// Past this without a heartbeat, a revocation may have been missed.
const MAX_SILENCE: Duration = Duration::from_secs(10);
/// A stream that is silent for this long is opened again, perhaps to another replica.
const STREAM_SILENCE: Duration = Duration::from_secs(3);
const REOPEN_DELAY: Duration = Duration::from_millis(100);
const MAX_CACHED: usize = 100_000;

#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    Invalid,
    Unavailable,
}

pub struct Tokens {
    auth: Link,
    /// By a digest of tenant and token.
    verified: RwLock<HashMap<[u8; 32], VerifyTokenReply>>,
    /// The highest generation, and when the last was heard.
    heard: watch::Receiver<(u64, Instant)>,
}

impl Tokens {
    /// Returns at the first heartbeat.
    pub async fn start(auth: Link) -> Arc<Self> {
        let (sender, mut heard) = watch::channel((0, Instant::now()));
        tokio::spawn(follow_revocations(auth.clone(), sender));
        heard.changed().await.ok();
        Arc::new(Self { auth, verified: RwLock::default(), heard })
    }

    pub async fn verify(&self, tenant: &str, token: &str, traceparent: &str) -> Result<User, Rejection> {
        let (generation, heard_at) = *self.heard.borrow();
        if heard_at.elapsed() > MAX_SILENCE {
            return Err(Rejection::Unavailable);
        }
        let key = digest([tenant, token]);
        if let Some(cached) = self.verified.read().get(&key).filter(|cached| cached.generation >= generation)
        {
            return cached.user.clone().ok_or(Rejection::Invalid);
        }
        let span = trace::Span::entry("verify token", traceparent);
        let request = trace::request(
            VerifyTokenRequest { tenant: tenant.into(), token: token.into() },
            [span.traceparent()],
        );
        let reply = match AuthClient::new(self.auth.clone()).verify_token(request).await {
            Ok(reply) => reply.into_inner(),
            Err(status) if status.code() == Code::Unauthenticated => return Err(Rejection::Invalid),
            Err(_) => return Err(Rejection::Unavailable),
        };
        let mut verified = self.verified.write();
        if verified.len() >= MAX_CACHED {
            verified.clear();
        }
        verified.insert(key, reply.clone());
        reply.user.ok_or(Rejection::Invalid)
    }
}

async fn follow_revocations(auth: Link, heard: watch::Sender<(u64, Instant)>) {
    while !heard.is_closed() {
        if let Ok(stream) = AuthClient::new(auth.clone()).watch_revocations(WatchRevocationsRequest {}).await
        {
            let mut stream = stream.into_inner();
            while let Ok(Ok(Some(revocations))) = timeout(STREAM_SILENCE, stream.message()).await {
                heard.send_modify(|heard| *heard = (heard.0.max(revocations.generation), Instant::now()));
            }
        }
        sleep(REOPEN_DELAY).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_cached_token_holds_until_a_revocation_or_a_long_silence() {
        let (beat, heard) = watch::channel((1, Instant::now()));
        let reply = VerifyTokenReply { user: Some(User::default()), generation: 1 };
        let verified = RwLock::new([(digest(["tenant", "token"]), reply)].into());
        // This auth service answers nothing, so only the cache can let a token in.
        let tokens = Tokens { auth: tabwire_platform::grpc::in_process(Default::default()), verified, heard };
        let verify = async |tenant| tokens.verify(tenant, "token", "").await.map(drop);

        assert_eq!((verify("tenant").await, verify("other").await), (Ok(()), Err(Rejection::Unavailable)));
        tokio::time::advance(MAX_SILENCE + Duration::from_millis(1)).await;
        assert_eq!(verify("tenant").await, Err(Rejection::Unavailable));
        beat.send_replace((1, Instant::now()));
        assert_eq!(verify("tenant").await, Ok(()));
        beat.send_replace((2, Instant::now()));
        assert_eq!(verify("tenant").await, Err(Rejection::Unavailable));
    }
}
