//! Whether this service's own certificate is valid, and until when.

use std::{fs, path::Path, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use rustls::{
    CertificateError, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, UnixTime, pem::PemObject as _},
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
};

use crate::settings::Settings;

/// The year 10000, which no certificate can name.
const END_OF_TIME: Duration = Duration::from_secs(253_402_300_800);

pub struct OwnCertificate {
    /// Not empty.
    pub(super) chain: Vec<CertificateDer<'static>>,
    pub(super) authorities: Arc<RootCertStore>,
    pub(super) verifier: Arc<dyn ClientCertVerifier>,
}

impl OwnCertificate {
    pub fn load(settings: &Settings) -> Result<Self> {
        let authority = read_file(settings.tls_ca_file.as_deref(), "TLS_CA_FILE")?;
        Self::from_pem(&authority, &read_file(settings.tls_cert_file.as_deref(), "TLS_CERT_FILE")?)
    }

    pub(super) fn from_pem(authority: &[u8], certificate: &[u8]) -> Result<Self> {
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(parse(authority, "TLS_CA_FILE")?);
        let authorities = Arc::new(authorities);
        let provider = Arc::new(aws_lc_rs::default_provider());
        Ok(Self {
            chain: parse(certificate, "TLS_CERT_FILE")?,
            verifier: WebPkiClientVerifier::builder_with_provider(authorities.clone(), provider).build()?,
            authorities,
        })
    }

    /// Verifies it as another service would.
    pub fn verify(&self) -> Result<()> {
        Ok(self.verify_at(UnixTime::now())?)
    }

    /// In seconds since 1970. rustls reports the date only of a certificate that has expired.
    pub fn expires_at(&self) -> Option<u64> {
        match self.verify_at(UnixTime::since_unix_epoch(END_OF_TIME)) {
            Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext {
                not_after, ..
            })) => Some(not_after.as_secs()),
            _ => None,
        }
    }

    fn verify_at(&self, time: UnixTime) -> Result<(), rustls::Error> {
        self.verifier.verify_client_cert(&self.chain[0], &self.chain[1..], time).map(drop)
    }
}

pub(super) fn read_file(file: Option<&Path>, name: &str) -> Result<Vec<u8>> {
    let file = file.with_context(|| format!("TABWIRE_{name} is not set"))?;
    fs::read(file).with_context(|| format!("cannot read {} (TABWIRE_{name})", file.display()))
}

fn parse(pem: &[u8], name: &str) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.with_context(|| format!("TABWIRE_{name} is not PEM"))?;
    anyhow::ensure!(!certificates.is_empty(), "TABWIRE_{name} holds no PEM certificate");
    Ok(certificates)
}
