//! A child process with a temporary folder. Dropping it kills the process and deletes the folder.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt as _,
    path::Path,
    process::{Child, ChildStdout, Command},
};

use anyhow::{Context as _, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

const OUTPUT_FILE: &str = "stderr.log";

pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub fn start(command: impl FnOnce(&Path) -> Command) -> Result<Self> {
        let folder = TempDir::with_prefix("tabwire-").context("cannot make a temporary folder")?;
        let output = File::create(folder.path().join(OUTPUT_FILE))?;
        // In a group of its own, so that its children end with it.
        let child = command(folder.path()).stderr(output).process_group(0).spawn()?;
        Ok(Self { child, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `None` unless the command piped it.
    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// What it has written to standard error.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder().join(OUTPUT_FILE)).unwrap_or_default()).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
