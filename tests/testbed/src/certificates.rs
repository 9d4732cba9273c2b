//! A certificate authority that lives as long as one test or one trial cluster.

use std::{
    fs::{self, File},
    io::Write as _,
    os::unix::fs::OpenOptionsExt as _,
    path::{Path, PathBuf},
};

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// Its own certificate.
    pub file: PathBuf,
}

impl Authority {
    pub fn create(folder: &Path) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Tabwire trial authority");
        let (issuer, file) =
            (CertifiedIssuer::self_signed(params, KeyPair::generate()?)?, folder.join("ca.crt"));
        fs::write(&file, issuer.pem())?;
        Ok(Self { issuer, file })
    }

    /// Writes `<stem>.crt` and `<stem>.key` for `name`, and returns the two paths.
    pub fn issue(&self, stem: &str, name: &str) -> Result<(PathBuf, PathBuf)> {
        let path = |extension| self.file.with_file_name(stem).with_extension(extension);
        let key = KeyPair::generate()?;
        fs::write(
            path("crt"),
            CertificateParams::new([name.to_owned()])?.signed_by(&key, &self.issuer)?.pem(),
        )?;
        let mut key_file = File::options().write(true).create_new(true).mode(0o600).open(path("key"))?;
        key_file.write_all(key.serialize_pem().as_bytes())?;
        Ok((path("crt"), path("key")))
    }
}
