//! The checks of a relay's settings and of the systems that it depends on.

use std::{collections::BTreeMap, time::Duration};

use tabwire_platform::{
    clock::now_ms,
    grpc::{Channel, certificate::OwnCertificate},
    keyring::Keyring,
    presence::{Presence as _, RedisPresence, lease},
    settings::Settings,
    sql,
};
use tabwire_proto::auth::{
    GetTenantRequest, ListTenantsRequest, Tenant, TenantState, tenants_client::TenantsClient,
};

use super::report::{Checked, Finding, OrFail as _, failure, warning};
use crate::{
    relay::Component,
    services::{Services, reply},
};

const DAY_SECONDS: u64 = 24 * 60 * 60;
const RENEW_WITHIN_DAYS: u64 = 30;

pub struct Database {
    pub auth: Channel,
    /// The active ones, each with the origins that the settings add.
    pub tenants: Vec<Tenant>,
}

pub fn settings(settings: &Settings, is_local: bool) -> Finding {
    match &settings.public_url {
        _ if is_local => Finding::Passed(format!("Local mode, in {}.", settings.home.display())),
        None => warning(
            "There is no public URL, so only this machine can use the relay.",
            "Set TABWIRE_PUBLIC_URL to the origin that clients and pages use. For local mode, start `tabwire dev`.",
        ),
        Some(public) if public.is_loopback() => Finding::Passed("Hosted mode, for this machine.".into()),
        Some(public) if !public.is_https() => warning(
            "The public URL is not https, so tokens travel in the clear, and https pages cannot connect.",
            "Put a proxy with TLS in front, and name it in TABWIRE_PUBLIC_URL.",
        ),
        Some(_) if settings.trusted_proxy_cidr.is_empty() => warning(
            "No proxy is trusted, so all clients share the limits of one address.",
            "Set TABWIRE_TRUSTED_PROXY_CIDR to your proxy's networks.",
        ),
        Some(_) => Finding::Passed("Hosted mode.".into()),
    }
}

pub fn certificate(settings: &Settings) -> Checked {
    let own = OwnCertificate::load(settings)
        .or_fail("Name this service's certificate and its authority, in PEM.")?;
    own.verify()
        .or_fail("Issue it again from the authority in TABWIRE_TLS_CA_FILE, for both client and server.")?;
    let days = own.expires_at().map(|seconds| seconds.saturating_sub(now_ms() / 1_000) / DAY_SECONDS);
    Ok(match days {
        Some(days) if days < RENEW_WITHIN_DAYS => warning(
            format!("It expires within {} days.", days + 1),
            "Renew it. The service loads the new files by itself.",
        ),
        Some(days) => Finding::Passed(format!("It is valid for {days} more days.")),
        None => Finding::Passed("It is valid.".into()),
    })
}

pub async fn database(settings: &Settings, only: Option<&str>) -> Checked<(Finding, Database)> {
    let url = settings.database_url.as_deref();
    let (kind, setting) = match url {
        Some(_) => ("PostgreSQL".to_owned(), "TABWIRE_DATABASE_URL"),
        None => (format!("SQLite in {}", settings.home.display()), "--home"),
    };
    let reached = sql::is_in_use(url, &settings.home).await;
    if !reached.or_fail(&format!("Check {setting}, and that the server is up and admits this user."))? {
        let advice = format!("Start the relay, or set {setting} to what it runs with.");
        return Err(failure(format!("No relay has used this database ({kind})."), advice));
    }
    let key_advice = "Give this command the relay's TABWIRE_SECRET_KEY, and a user who owns the tables. After a time-out, check the server's load.";
    Keyring::load(settings, false).or_fail(key_advice)?;
    let auth = Services::start(settings).await.or_fail(key_advice)?.auth;

    let mut client = TenantsClient::new(auth.clone());
    let mut tenants = Vec::new();
    let mut suspended = Vec::new();
    for view in reply(client.list(ListTenantsRequest {}).await).or_fail(key_advice)?.tenants {
        if view.state() == TenantState::Suspended && only.is_none() {
            suspended.push(view.name);
        } else if view.state() == TenantState::Active && only.is_none_or(|only| only == view.name) {
            let details =
                reply(client.get(GetTenantRequest { tenant: view.name }).await).or_fail(key_advice)?;
            let mut tenant = details.tenant.unwrap_or_default();
            tenant.origins.extend(details.fixed_origins);
            tenants.push(tenant);
        }
    }
    if tenants.is_empty()
        && let Some(name) = only
    {
        return Err(failure(
            format!("It has no active tenant {name:?}."),
            "`tabwire tenant list` shows them.",
        ));
    }
    let found = format!("{kind}, which the secret key opens. Tenants to check: {}.", tenants.len());
    let finding = if suspended.is_empty() {
        Finding::Passed(found)
    } else {
        warning(
            format!("{found} Suspended, and not checked: {}.", suspended.join(", ")),
            "If that is not intended, run `tabwire tenant resume`. After `keys reset`, apply the tenants file first.",
        )
    };
    Ok((finding, Database { auth, tenants }))
}

pub async fn redis(settings: &Settings) -> Checked {
    let Some(url) = &settings.redis_url else {
        return Ok(Finding::Skipped("One process needs none.".into()));
    };
    let advice =
        "Check TABWIRE_REDIS_URL and TABWIRE_REDIS_CA_FILE. It must be a primary that allows scripts.";
    let presence = RedisPresence::new(url, settings.redis_ca_file.as_deref()).or_fail(advice)?;
    presence.renew("doctor", "doctor", Duration::from_secs(1)).await.or_fail(advice)?;
    presence.publish("doctor", "").await.or_fail(advice)?;

    let mut counts = Vec::new();
    for service in
        [Component::RoomService, Component::AuthService, Component::AuditService].map(Component::name)
    {
        let members = lease::members(&presence, service).await.or_fail(advice)?;
        counts.push((service, members.iter().filter(|member| !member.draining).count()));
    }
    let listed =
        counts.iter().map(|(service, count)| format!("{count} {service}")).collect::<Vec<_>>().join(", ");
    match counts.iter().find(|(_, count)| *count == 0) {
        None => Ok(Finding::Passed(format!("It knows {listed}."))),
        Some(_) if counts.iter().all(|(_, count)| *count == 0) => {
            Ok(Finding::Passed("It answers, and knows no replica, which is right for `serve all`.".into()))
        }
        Some((missing, _)) => Err(failure(
            format!("It knows {listed}."),
            format!("Start {missing} with this Redis. If it runs, its log says what it waits for."),
        )),
    }
}

/// Each issuer, with the tenants that use it.
pub fn providers(tenants: &[Tenant]) -> BTreeMap<&str, Vec<&str>> {
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for (provider, name) in
        tenants.iter().filter_map(|tenant| Some((tenant.provider.as_ref()?, &*tenant.name)))
    {
        providers.entry(&*provider.issuer).or_default().push(name);
    }
    providers
}

pub async fn provider(settings: &Settings, issuer: &str, tenants: Vec<&str>) -> Checked {
    let which = format!("{issuer}, of {}", tenants.join(", "));
    let checked = tabwire_auth_service::check_provider(settings, issuer).await;
    checked.map_err(|error| error.context(which.clone())).or_fail(
        "Check the tenant's `provider.issuer`. A private one needs TABWIRE_OUTBOUND_PRIVATE_CIDR, and perhaps TABWIRE_OUTBOUND_CA_FILE.",
    )?;
    Ok(Finding::Passed(format!("{which}, serves its metadata and keys.")))
}
