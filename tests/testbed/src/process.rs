//! A child process that can be started again, and that stops when it is dropped.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt as _,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);

/// A server, and the URL that reaches it.
pub struct Server {
    pub process: Process,
    pub url: String,
}

pub struct Process {
    command: Command,
    child: Child,
    stop_signal: Signal,
    log: PathBuf,
}

impl Process {
    /// Its output goes to `<name>.log` in `folder`, and its id to `<name>.pid`.
    pub fn start(folder: &Path, name: &str, mut command: Command, stop_signal: Signal) -> Result<Self> {
        let log = folder.join(name).with_extension("log");
        let output = File::options().create(true).append(true).open(&log)?;
        // In a group of its own, Ctrl-C reaches only the parent, which stops its children in order.
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let process = Self { command, child, stop_signal, log };
        process.write_pid()?;
        Ok(process)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn start_again(&mut self) -> Result<()> {
        self.child = self.command.spawn()?;
        self.write_pid()
    }

    /// Fails with the process's output if it ends first, or takes too long.
    pub fn wait_until(&mut self, mut is_ready: impl FnMut() -> bool) -> Result<()> {
        let started = Instant::now();
        while !is_ready() {
            if self.has_ended() || started.elapsed() > START_TIMEOUT {
                bail!("{:?} did not start:\n{}", self.command.get_program(), fs::read_to_string(&self.log)?);
            }
            sleep(POLL);
        }
        Ok(())
    }

    pub fn ask_to_stop(&mut self) {
        if !self.has_ended() {
            for signal in [self.stop_signal, Signal::CONT] {
                kill_process(Pid::from_child(&self.child), signal).ok();
            }
        }
    }

    pub fn stop(&mut self) {
        self.ask_to_stop();
        let asked = Instant::now();
        while !self.has_ended() && asked.elapsed() < STOP_TIMEOUT {
            sleep(POLL);
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }

    /// Atomically, since others read the file at any time.
    fn write_pid(&self) -> Result<()> {
        let draft = self.log.with_extension("draft");
        fs::write(&draft, self.pid().to_string())?;
        Ok(fs::rename(draft, self.log.with_extension("pid"))?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}
