//! The image, built without a daemon.

use std::{env::consts::ARCH, path::Path};

use anyhow::{Result, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use xshell::{Shell, cmd};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Leaves its context in `image`, for those who would rather build it with Docker.
pub fn build(sh: &Shell, binary: &Path, licenses: &[(&str, String)], dist: &Path) -> Result<()> {
    let libraries = cmd!(sh, "ldd {binary}").ignore_status().ignore_stderr().read()?;
    ensure!(!libraries.contains(".so"), "{} is not static, and the image has no libraries", binary.display());

    let context = dist.join("image");
    sh.create_dir(context.join("data"))?;
    sh.copy_file(binary, context.join("tabwire"))?;
    sh.write_file(context.join("ca-certificates.crt"), public_authorities())?;
    for (name, text) in licenses {
        sh.write_file(context.join("licenses").join(name), text)?;
    }
    // The image's user owns none of these, whatever the builder's umask.
    cmd!(sh, "chmod -R go=rX {context}").run()?;

    let storage = sh.create_temp_dir()?;
    let root = storage.path().join("root");
    let run = storage.path().join("run");
    let buildah = || cmd!(sh, "buildah --root {root} --runroot {run} --storage-driver vfs");
    let tag = format!("localhost/tabwire:{VERSION}");
    let file = dist.join(format!("tabwire-image-{VERSION}-{ARCH}.tar"));
    buildah()
        .args(["build", "--quiet", "--isolation=chroot", "--file=deploy/Containerfile", "--tag", &tag])
        .arg(format!("--label=org.opencontainers.image.version={VERSION}"))
        .arg(context)
        .run()?;
    // Docker, Podman and skopeo all load this format.
    buildah().args(["push", "--quiet", &tag, &format!("docker-archive:{}:{tag}", file.display())]).run()?;
    // Without root, only buildah can delete what it stored.
    Ok(buildah().args(["rmi", "--all"]).ignore_stdout().run()?)
}

/// Mozilla's, and not this machine's, to which someone may have added their own.
fn public_authorities() -> String {
    let pem = |certificate: &[u8]| {
        let lines: String = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|certificate| pem(certificate)).collect()
}
