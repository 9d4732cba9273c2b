//! A service's certificate, key and CA, reloaded when their files are renewed.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use rustls::{
    ClientConfig, ServerConfig,
    client::verify_server_name,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject as _},
    server::ParsedCertificate,
};
use tokio::{sync::watch, task::spawn_blocking, time::sleep};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::certificate::{OwnCertificate, read_file};
use crate::settings::Settings;

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

/// Each new connection uses the last valid files. Open connections are not affected.
#[derive(Clone)]
pub struct Credentials(watch::Receiver<Loaded>);

struct Loaded {
    own: OwnCertificate,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

/// The authority, the certificate and the key.
#[derive(Clone)]
struct Files([Option<PathBuf>; 3]);
type Contents = [Vec<u8>; 3];

impl Credentials {
    pub fn load(settings: &Settings, service: &'static str) -> Result<Self> {
        let files =
            Files([&settings.tls_ca_file, &settings.tls_cert_file, &settings.tls_key_file].map(Clone::clone));
        let contents = files.read()?;
        let (sender, receiver) = watch::channel(Loaded::new(&contents, service)?.reported());
        tokio::spawn(follow(files, contents, service, sender));
        Ok(Self(receiver))
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.0.borrow().acceptor.clone()
    }

    pub(super) fn connector(&self) -> TlsConnector {
        self.0.borrow().connector.clone()
    }
}

/// The files are not replaced atomically, so a set that does not match is skipped.
async fn follow(files: Files, mut in_use: Contents, service: &str, loaded: watch::Sender<Loaded>) {
    let mut last_problem = String::new();
    while !loaded.is_closed() {
        sleep(RELOAD_INTERVAL).await;
        let reload = async {
            let files = files.clone();
            let contents = spawn_blocking(move || files.read()).await??;
            if contents != in_use {
                let renewed = Loaded::new(&contents, service)?;
                renewed.own.verify().context("the other services would refuse the new certificate")?;
                loaded.send_replace(renewed.reported());
                in_use = contents;
                tracing::info!("loaded the changed TLS files");
            }
            anyhow::Ok(())
        };
        let problem = reload.await.err().map(|error| format!("{error:#}")).unwrap_or_default();
        if !problem.is_empty() && problem != last_problem {
            tracing::warn!("keeping the TLS files that are in use: {problem}");
        }
        last_problem = problem;
    }
}

impl Files {
    fn read(&self) -> Result<Contents> {
        let read = |index: usize, name: &str| {
            let file = self.0[index].as_deref();
            ensure!(file.is_some(), "set TABWIRE_{name}: the services talk over mutual TLS");
            read_file(file, name)
        };
        Ok([read(0, "TLS_CA_FILE")?, read(1, "TLS_CERT_FILE")?, read(2, "TLS_KEY_FILE")?])
    }
}

impl Loaded {
    fn new([authority, certificate, key]: &Contents, service: &str) -> Result<Self> {
        let own = OwnCertificate::from_pem(authority, certificate)?;
        ensure!(
            is_named(&own.chain[0], service),
            "the certificate in TABWIRE_TLS_CERT_FILE lacks the DNS name {service}"
        );
        let key = PrivateKeyDer::from_pem_slice(key).context("TABWIRE_TLS_KEY_FILE holds no PEM key")?;
        let provider = Arc::new(aws_lc_rs::default_provider());
        let misfit = "the TLS files do not fit together";
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(own.verifier.clone())
            .with_single_cert(own.chain.clone(), key.clone_key())
            .context(misfit)?;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(own.authorities.clone())
            .with_client_auth_cert(own.chain.clone(), key)
            .context(misfit)?;
        (server.alpn_protocols, client.alpn_protocols) = (vec![b"h2".into()], vec![b"h2".into()]);
        Ok(Self { own, acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }

    fn reported(self) -> Self {
        if let Some(seconds) = self.own.expires_at() {
            metrics::gauge!("tabwire_certificate_expiry_seconds").set(seconds as f64);
        }
        self
    }
}

pub(super) fn is_named(certificate: &CertificateDer, name: &str) -> bool {
    let (Ok(certificate), Ok(name)) = (ParsedCertificate::try_from(certificate), ServerName::try_from(name))
    else {
        return false;
    };
    verify_server_name(&certificate, &name).is_ok()
}
