//! Real PostgreSQL and Redis servers on loopback, for tests and for `cargo xtask cluster`.

pub mod certificates;
mod ports;
pub mod postgres;
mod process;
pub mod redis;

use std::{fs::Permissions, os::unix::fs::PermissionsExt as _, path::Path};

use anyhow::Result;
use tempfile::TempDir;

pub use crate::{
    ports::free_port,
    process::{Process, Server},
};

/// A temporary folder that a server can pass through when it runs as another user.
pub fn temporary_folder() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("tabwire-").permissions(Permissions::from_mode(0o711)).tempdir()?)
}

/// An empty database: PostgreSQL if it has a URL, or else SQLite in its folder.
pub struct Database {
    server: Option<Server>,
    folder: TempDir,
}

impl Database {
    pub fn sqlite() -> Result<Self> {
        // The name has characters that mean something in a URL.
        Ok(Self { server: None, folder: TempDir::with_prefix("tabwire #1? ")? })
    }

    pub fn postgres() -> Result<Self> {
        let folder = temporary_folder()?;
        Ok(Self { server: Some(postgres::start(folder.path())?), folder })
    }

    pub fn url(&self) -> Option<&str> {
        self.server.as_ref().map(|server| server.url.as_str())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// Makes two tests of each function: one on SQLite, and one on PostgreSQL.
#[macro_export]
macro_rules! on_each_database {
    ($(async fn $name:ident($database:ident: $type:ty) $body:block)+) => {$(
        async fn $name($database: $type) $body

        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name(&$crate::Database::sqlite().unwrap()).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$name(&$crate::Database::postgres().unwrap()).await;
            }
        }
    )+};
}
