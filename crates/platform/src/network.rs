//! Lists of IP networks.

use std::{net::IpAddr, str::FromStr};

use ipnet::IpNet;

#[derive(Clone, Debug, Default)]
pub struct Networks(Vec<IpNet>);

/// Networks or single addresses, with commas between them.
impl FromStr for Networks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let network = |item: &str| {
            let read = item.parse().or(item.parse::<IpAddr>().map(IpNet::from));
            read.map_err(|_| format!("{item:?} is not a network; write it like 10.0.0.0/8"))
        };
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(network)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Networks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address.to_canonical()))
    }
}
