//! Which user of this machine is at the other end of a loopback connection. Only Linux says.

use std::{fs, net::SocketAddr};

const SOCKET_TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// It can read our files anyway, and some port forwarders run as it.
const ROOT: u32 = 0;

/// False if that cannot be told.
pub fn is_another_user(peer: SocketAddr) -> bool {
    let ours = rustix::process::geteuid().as_raw();
    let mut tables = SOCKET_TABLES.iter().filter_map(|path| fs::read_to_string(path).ok());
    tables.any(|table| owners(&table, peer.port()).any(|owner| owner != ours && owner != ROOT))
}

/// Of the sockets whose own port this is.
fn owners(table: &str, port: u16) -> impl Iterator<Item = u32> {
    let port = format!(":{port:04X}");
    table.lines().filter_map(move |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, _, _, _, _, owner, ..] if local.ends_with(&port) => owner.parse().ok(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owner_is_read_from_the_end_that_has_the_port() {
        let table =
            "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:2253 0100007F:9C40 01 00000000:00000000 00:00000000 00000000  1000        0 7001
   1: 0100007F:9C40 0100007F:2253 01 00000000:00000000 00:00000000 00000000  1001        0 7002";
        assert_eq!(owners(table, 40_000).collect::<Vec<_>>(), [1001]);
        assert_eq!(owners(table, 80).count(), 0);
    }
}
