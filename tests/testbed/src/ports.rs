//! Ports that stay free until their server binds them, and again while it restarts.
//!
//! They lie below the range from which the system picks ports. A process reserves a block of them by listening on the
//! block's first port until it exits. `tests/support/ports.mjs` does the same, so tests can run side by side.

use std::{
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    sync::Mutex,
};

use anyhow::{Context as _, Result};

const PORTS: Range<u16> = 11_000..31_000;
const BLOCK_SIZE: u16 = 50;

struct Reserved {
    locks: Vec<TcpListener>,
    unused: Range<u16>,
}

/// A port that no other test is given while this process lives.
pub fn free_port() -> Result<u16> {
    static RESERVED: Mutex<Reserved> = Mutex::new(Reserved { locks: Vec::new(), unused: 0..0 });
    let mut reserved = RESERVED.lock().expect("nothing panics under this lock");
    loop {
        if let Some(port) = reserved.unused.find(|&port| listen(port).is_some()) {
            return Ok(port);
        }
        let lock = PORTS.step_by(BLOCK_SIZE.into()).find_map(listen).context("no free port")?;
        let first = lock.local_addr()?.port();
        reserved.unused = first + 1..first + BLOCK_SIZE;
        reserved.locks.push(lock);
    }
}

fn listen(port: u16) -> Option<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()
}
