//! The three ways to run a relay. All of them start the same services, and differ only in the links between them.

pub mod assets;
mod callers;
mod dev;
mod hosted;
mod vitals;
mod whole;

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tabwire_platform::{clock, shutdown};

pub use self::{
    dev::run as dev,
    hosted::{Part, run as serve},
};

/// Returns a future that ends when the process is asked to stop.
fn prepare_process() -> io::Result<impl Future<Output = ()>> {
    // Each tab is a socket, and a process starts with leave to open about a thousand.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).ok();
    tokio::spawn(clock::report_jumps());
    shutdown::requested()
}
