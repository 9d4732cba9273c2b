//! Copies of the database that `backup` and `restore` make on their way, and that must not outlast them.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use tabwire_platform::sql;
use tempfile::TempDir;

const PREFIX: &str = ".tabwire-draft-";

/// A folder in the data folder. It goes when this is dropped, or else at the next [`clear_away`].
pub struct Draft {
    folder: TempDir,
    /// A shared lock on the data folder, which ends with the process however that ends.
    _in_use: File,
}

impl Draft {
    pub async fn new(home: &Path) -> io::Result<Self> {
        clear_away(home).await;
        let in_use = File::open(home)?;
        // Where a folder cannot be locked, nothing is cleared away either.
        in_use.lock_shared().ok();
        Ok(Self { folder: TempDir::with_prefix_in(PREFIX, home)?, _in_use: in_use })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// Deletes the drafts of commands that were killed, unless another is at work.
pub async fn clear_away(home: &Path) {
    let Some(_lock) = File::open(home).ok().filter(|folder| folder.try_lock().is_ok()) else { return };
    for entry in fs::read_dir(home).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.starts_with(PREFIX) {
            fs::remove_dir_all(path).ok();
        // What 0.1.0 left has a name that other programs use too.
        } else if name.starts_with(".tmp") && path.is_file() && sql::check_sqlite(&path).await.is_ok() {
            fs::remove_file(path).ok();
        }
    }
}
