//! All outbound HTTP: to a client's metadata document or a tenant's provider. Outsiders choose these URLs, so a
//! fetch is short, small, follows no redirect, and cannot reach a private network.

use std::{
    fs, io,
    net::IpAddr,
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::{Context as _, Result};
use axum::http::{Request, Response};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{
    Certificate, Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use tabwire_platform::{network::Networks, origin::Origin, settings::Settings};
use tokio::{net::lookup_host, sync::OnceCell, time::timeout};
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// IANA's special-purpose blocks. Of IPv6, only 2000::/3 is public at all.
static NOT_PUBLIC: LazyLock<Networks> = LazyLock::new(|| {
    "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, 192.0.0.0/24, 192.0.2.0/24,
     192.88.99.0/24, 192.168.0.0/16, 198.18.0.0/15, 198.51.100.0/24, 203.0.113.0/24, 224.0.0.0/3,
     ::/3, 4000::/2, 8000::/1, 2001::/23, 2001:db8::/32, 2002::/16, 3fff::/20"
        .parse()
        .expect("a list of networks")
});

/// https, or http that stays on one machine.
pub fn is_protected(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

pub fn is_loopback(url: &Url) -> bool {
    url.origin().ascii_serialization().parse().is_ok_and(|origin: Origin| origin.is_loopback())
}

/// The private networks that the operator allows.
#[derive(Clone)]
struct AddressFilter(Networks);

impl AddressFilter {
    fn check(&self, address: IpAddr) -> io::Result<()> {
        if NOT_PUBLIC.contains(address) && !self.0.contains(address) {
            return Err(io::Error::other("its address is private, and not in TABWIRE_OUTBOUND_PRIVATE_CIDR"));
        }
        Ok(())
    }

    /// A proxy looks the name up for itself, and may be the only one that can.
    async fn check_before_proxy(&self, name: &str) -> io::Result<()> {
        let Ok(Ok(mut addresses)) = timeout(LOOKUP_TIMEOUT, lookup_host((name, 0))).await else {
            return Ok(());
        };
        addresses.try_for_each(|address| self.check(address.ip()))
    }
}

/// The addresses that were checked are the ones that are dialled, which defeats DNS rebinding.
impl Resolve for AddressFilter {
    fn resolve(&self, name: Name) -> Resolving {
        let filter = self.clone();
        Box::pin(async move {
            let (allowed, refused): (Vec<_>, Vec<_>) = lookup_host((name.as_str(), 0))
                .await?
                .partition(|address| filter.check(address.ip()).is_ok());
            if allowed.is_empty() {
                refused.iter().try_for_each(|address| filter.check(address.ip()))?;
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

pub struct Fetcher {
    filter: AddressFilter,
    authorities: Vec<Certificate>,
    /// From HTTPS_PROXY, ALL_PROXY and NO_PROXY.
    proxies: Matcher,
    /// Each is made at its first use, since it reads the system's certificates.
    direct: OnceCell<Client>,
    proxied: OnceCell<Client>,
}

impl Fetcher {
    pub fn new(settings: &Settings) -> Result<Self> {
        let read = |file| Ok::<_, anyhow::Error>(Certificate::from_pem_bundle(&fs::read(file)?)?);
        let authorities = settings.outbound_ca_file.as_ref().map(read).transpose();
        Ok(Self {
            filter: AddressFilter(settings.outbound_private_cidr.clone()),
            authorities: authorities.context("cannot read TABWIRE_OUTBOUND_CA_FILE")?.unwrap_or_default(),
            proxies: Matcher::from_env(),
            direct: OnceCell::new(),
            proxied: OnceCell::new(),
        })
    }

    pub async fn send(&self, request: Request<Vec<u8>>, max_bytes: usize) -> io::Result<Response<Vec<u8>>> {
        let explain = |error: reqwest::Error| {
            if error.is_timeout() {
                return io::Error::other("it did not answer within 5 s");
            }
            io::Error::other(anyhow::Error::new(error.without_url()).root_cause().to_string())
        };
        let has_proxy = self.proxies.intercept(request.uri()).is_some();
        let request = reqwest::Request::try_from(request).map_err(explain)?;
        // A proxy's loopback is another machine's.
        let is_proxied = has_proxy && !is_loopback(request.url());
        match request.url().host() {
            _ if !is_protected(request.url()) => return Err(io::Error::other("its URL is not https")),
            Some(Host::Ipv4(address)) => self.filter.check(address.into())?,
            Some(Host::Ipv6(address)) => self.filter.check(address.into())?,
            Some(Host::Domain(name)) if is_proxied => self.filter.check_before_proxy(name).await?,
            Some(Host::Domain(_)) | None => {}
        }
        let client = if is_proxied { &self.proxied } else { &self.direct };
        let client = client.get_or_try_init(async || self.new_client(is_proxied)).await.map_err(explain)?;
        let mut incoming = client.execute(request).await.map_err(explain)?;
        let mut response = Response::new(Vec::new());
        *response.status_mut() = incoming.status();
        *response.headers_mut() = incoming.headers().clone();
        while let Some(chunk) = incoming.chunk().await.map_err(explain)? {
            response.body_mut().extend(chunk);
            if response.body().len() > max_bytes {
                return Err(io::Error::other(format!(
                    "its answer is over the limit of {} KiB",
                    max_bytes >> 10
                )));
            }
        }
        Ok(response)
    }

    fn new_client(&self, is_proxied: bool) -> reqwest::Result<Client> {
        // By default it reads the same variables. The proxy is the operator's choice, so it may be private.
        let builder = Client::builder();
        let builder =
            if is_proxied { builder } else { builder.no_proxy().dns_resolver(Arc::new(self.filter.clone())) };
        builder
            .user_agent(concat!("tabwire/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT)
            .redirect(redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .tls_certs_merge(self.authorities.clone())
            .build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is dialled here.
    #[test]
    fn private_addresses_pass_only_if_the_operator_lists_them() {
        let passes = |allowed: &str, address: &str| {
            AddressFilter(allowed.parse().unwrap()).check(address.parse().unwrap()).is_ok()
        };
        for private in [
            "127.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "169.254.0.1",
            "::1",
            "::ffff:10.0.0.1",
            "fd00::1",
            "64:ff9b::a00:1",
        ] {
            assert!(!passes("", private), "{private}");
        }
        assert!(passes("", "203.0.114.1") && passes("", "2a00::1"));
        assert!(passes("10.1.0.0/16", "10.1.2.3") && !passes("10.1.0.0/16", "10.2.0.1"));
    }
}
