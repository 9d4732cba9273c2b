//! Runs jobs side by side, and reports how long each took.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

/// A lint, a Rust test binary or a Node test file.
pub struct Job {
    name: String,
    command: Command,
}

impl Job {
    pub fn new(name: impl Into<String>, command: impl Into<Command>) -> Self {
        Self { name: name.into(), command: command.into() }
    }

    fn run(&mut self, log: &Path) -> io::Result<ExitStatus> {
        let output = File::create(log)?;
        self.command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).status()
    }
}

struct Outcome {
    name: String,
    passed: bool,
    time: Duration,
}

impl Outcome {
    fn line(&self) -> String {
        let verdict = if self.passed { "ok" } else { "FAIL" };
        format!("{verdict:4} {:6.1} s  {}\n", self.time.as_secs_f64(), self.name)
    }
}

/// Each job's output goes to a file of its own, and is printed only if the job fails. A failure stops no other job.
pub struct Runner {
    logs: PathBuf,
    started: Instant,
    outcomes: Mutex<Vec<Outcome>>,
}

impl Runner {
    pub fn new(logs: PathBuf) -> Result<Self> {
        fs::create_dir_all(&logs)?;
        Ok(Self { logs, started: Instant::now(), outcomes: Mutex::default() })
    }

    /// Starts the jobs in order, `at_once` at a time, and returns when all have ended.
    pub fn run(&self, jobs: Vec<Job>, at_once: usize) {
        let queue = Mutex::new(jobs.into_iter());
        let next = || queue.lock().expect("nothing panics under this lock").next();
        thread::scope(|scope| {
            for _ in 0..at_once {
                scope.spawn(|| {
                    while let Some(job) = next() {
                        self.run_one(job);
                    }
                });
            }
        });
    }

    fn run_one(&self, mut job: Job) {
        let log = self.logs.join(job.name.replace(['/', ' '], "-") + ".log");
        let started = Instant::now();
        let (passed, output) = match job.run(&log) {
            Ok(status) if status.success() => (true, String::new()),
            Ok(_) => (false, String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned()),
            Err(error) => (false, format!("cannot run it: {error}\n")),
        };
        let outcome = Outcome { name: job.name, passed, time: started.elapsed() };
        print!("{}{output}", outcome.line());
        self.outcomes.lock().expect("nothing panics under this lock").push(outcome);
    }

    /// Prints the times, slowest first, and keeps them in `times.txt`. Fails if any job did.
    pub fn finish(self) -> Result<()> {
        let mut outcomes = self.outcomes.into_inner().expect("nothing panics under this lock");
        outcomes.sort_by_key(|outcome| Reverse(outcome.time));
        let table: String = outcomes.iter().map(Outcome::line).collect();
        fs::write(self.logs.join("times.txt"), &table)?;
        println!("\nSlowest first:\n{table}");
        let seconds = self.started.elapsed().as_secs();
        println!("{} jobs took {seconds} s. Their output is in {}", outcomes.len(), self.logs.display());

        let failed: Vec<_> = outcomes.into_iter().filter(|it| !it.passed).map(|it| it.name).collect();
        ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
        Ok(())
    }
}
