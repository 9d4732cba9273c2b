//! Temporary folders for the copies of the database that `backup` and `restore` make.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use tabwire_platform::sql;
use tempfile::TempDir;

const PREFIX: &str = ".tabwire-draft-";

/// A folder in the data folder. It is deleted when this is dropped, or after a crash by the next [`remove_stale`].
pub struct ScratchFolder {
    folder: TempDir,
    /// A shared lock on the data folder, which ends with the process however that ends.
    _in_use: File,
}

impl ScratchFolder {
    pub async fn new(home: &Path) -> io::Result<Self> {
        remove_stale(home).await;
        let in_use = File::open(home)?;
        // Where a folder cannot be locked, nothing is removed either.
        in_use.lock_shared().ok();
        Ok(Self { folder: TempDir::with_prefix_in(PREFIX, home)?, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Deletes what killed commands left behind, unless another command is running.
pub async fn remove_stale(home: &Path) {
    let Ok(lock) = File::open(home) else { return };
    if lock.try_lock().is_err() {
        return;
    }
    for entry in fs::read_dir(home).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.path();
        if name.starts_with(PREFIX) {
            fs::remove_dir_all(path).ok();
        // What 0.1.0 left has a name that other programs use too.
        } else if name.starts_with(".tmp") && path.is_file() && sql::check_sqlite(&path).await.is_ok() {
            fs::remove_file(path).ok();
        }
    }
}
