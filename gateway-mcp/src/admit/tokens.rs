//! Verifies a token once, and trusts that until it expires or its tenant's revision changes.

use std::{collections::HashMap, sync::Arc};

use parking_lot::RwLock;
use tabwire_platform::{clock::now_ms, digest, grpc::Channel, rate::SharedRate, trace};
use tabwire_proto::{
    auth::{VerifyTokenReply, VerifyTokenRequest, auth_client::AuthClient},
    link::User,
};
use tabwire_tenancy::{Directory, TenantContext};
use tonic::Code;

const MAX_CACHED: usize = 100_000;

#[derive(Debug, PartialEq, Eq)]
pub enum Rejection {
    Invalid,
    TooManyInvalid,
    Unavailable,
}

/// Each unknown token costs a query, so an address may send only so many a minute.
#[derive(Clone, Default)]
pub struct Failures {
    pub rates: Arc<SharedRate>,
    pub per_address: u32,
}

impl Failures {
    pub fn allow(&self, site: &TenantContext) -> Result<(), Rejection> {
        self.rates.peek(&Self::sender(site), self.per_address).map_err(|_| Rejection::TooManyInvalid)
    }

    pub fn count(&self, site: &TenantContext) -> Rejection {
        self.rates.check(&Self::sender(site), self.per_address).ok();
        Rejection::Invalid
    }

    fn sender(site: &TenantContext) -> String {
        format!("address {} {}", site.name(), site.address)
    }
}

pub struct Tokens {
    pub auth: Channel,
    pub directory: Arc<Directory>,
    pub failures: Failures,
    /// By a digest of resource and token.
    pub verified: RwLock<HashMap<[u8; 32], VerifyTokenReply>>,
}

impl Tokens {
    pub async fn verify(
        &self,
        site: &TenantContext,
        token: &str,
        traceparent: &str,
    ) -> Result<User, Rejection> {
        if !self.directory.is_current() {
            return Err(Rejection::Unavailable);
        }
        let key = digest([site.origin.as_str(), site.name(), token]);
        let is_fresh = |cached: &&VerifyTokenReply| cached.revision == site.tenant.view.revision;
        if let Some(cached) = self.verified.read().get(&key).filter(is_fresh) {
            let is_live = cached.expires_at_ms.is_none_or(|end| now_ms() < end);
            return cached.user.clone().filter(|_| is_live).ok_or(Rejection::Invalid);
        }
        // Boxed, so that it adds nothing to the size of each request's future.
        Box::pin(self.ask(site, token, key, traceparent)).await
    }

    async fn ask(
        &self,
        site: &TenantContext,
        token: &str,
        key: [u8; 32],
        traceparent: &str,
    ) -> Result<User, Rejection> {
        // A token that was good before is not held up by others at its address.
        if !self.verified.read().contains_key(&key) {
            self.failures.allow(site)?;
        }
        let span = trace::Span::entry("verify token", traceparent);
        let request = VerifyTokenRequest {
            tenant: site.name().into(),
            token: token.into(),
            resource: site.url("/mcp"),
        };
        let reply = match AuthClient::new(self.auth.clone())
            .verify_token(trace::request(request, [span.traceparent()]))
            .await
        {
            Ok(reply) => reply.into_inner(),
            Err(status) if status.code() == Code::Unauthenticated => {
                self.verified.write().remove(&key);
                return Err(self.failures.count(site));
            }
            Err(_) => return Err(Rejection::Unavailable),
        };
        let mut verified = self.verified.write();
        if verified.len() >= MAX_CACHED {
            verified.clear();
        }
        // The database's own revision may be ahead of the copy's, or behind it after a failover.
        verified.insert(key, VerifyTokenReply { revision: site.tenant.view.revision, ..reply.clone() });
        reply.user.ok_or(Rejection::Invalid)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tabwire_proto::auth::{TenantChanges, TenantView};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_cached_token_holds_until_its_end_a_revocation_or_a_long_silence() {
        let directory = Arc::new(Directory::default());
        let hear = |revision| {
            let tenants =
                ["a", "b"].map(|name| TenantView { name: name.into(), revision, ..TenantView::default() });
            let changes = TenantChanges { tenants: tenants.into(), ..TenantChanges::default() };
            directory.hear(changes, tokio::time::Instant::now());
        };
        let cached = |token, expires_at_ms| {
            let reply = VerifyTokenReply { user: Some(User::default()), revision: 1, expires_at_ms };
            (digest(["https://relay.test", "a", token]), reply)
        };
        let tokens = Tokens {
            // This auth service answers nothing, so only the cache can let a token in.
            auth: tabwire_platform::grpc::in_process(Default::default()),
            directory: directory.clone(),
            failures: Default::default(),
            verified: RwLock::new([cached("live", None), cached("old", Some(1))].into()),
        };
        let verify = async |tenant, token| {
            let (tenant, origin) = (directory.get(tenant).unwrap(), "https://relay.test".parse().unwrap());
            tokens
                .verify(&TenantContext { tenant, origin, address: [0; 4].into() }, token, "")
                .await
                .map(drop)
        };

        hear(1);
        assert_eq!((verify("a", "live").await, verify("a", "old").await), (Ok(()), Err(Rejection::Invalid)));
        assert_eq!(verify("b", "live").await, Err(Rejection::Unavailable));
        tokio::time::advance(Duration::from_millis(10_001)).await;
        assert_eq!(verify("a", "live").await, Err(Rejection::Unavailable));
        hear(1);
        assert_eq!(verify("a", "live").await, Ok(()));
        for other_revision in [2, 0] {
            hear(other_revision);
            assert_eq!(verify("a", "live").await, Err(Rejection::Unavailable));
        }
    }
}
