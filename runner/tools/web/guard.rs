//! Keeps addresses that a model or a note chose away from this machine and its network.
//!
//! An address is checked as written, on every hop, and again as its name resolves. The connection
//! uses the very addresses that were checked, so a name cannot resolve differently in between.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

const LOCAL_ENDINGS: &[&str] = &[
    "localhost",
    "local",
    "localdomain",
    "internal",
    "intranet",
    "lan",
    "home",
    "corp",
    "private",
    "arpa",
    "onion",
];

/// Networks that are not the public internet, by IANA's registry of special-purpose addresses.
const SPECIAL_V4: &[([u8; 4], u32)] = &[
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Not in the registry: Azure's host services.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Decides which host names and IP addresses may be fetched.
#[derive(Clone, Copy)]
pub struct AddressGuard {
    pub admits_name: fn(&str) -> bool,
    pub admits_address: fn(IpAddr) -> bool,
}

/// Why an address may not be fetched.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("only http and https addresses can be fetched")]
    Scheme,
    #[error("an address with a user name or password cannot be fetched")]
    Credentials,
    #[error("{0} is a local or private address, which no rule can allow")]
    Private(String),
}

impl Default for AddressGuard {
    fn default() -> Self {
        Self {
            admits_name: is_public_name,
            admits_address: is_public_address,
        }
    }
}

impl AddressGuard {
    /// All that can be told without the network. Parsing has already turned hosts such as
    /// `0x7f.1` and `2130706433` into plain addresses.
    pub fn check(&self, url: &Url) -> Result<(), AddressError> {
        let host = url
            .host_str()
            .filter(|_| matches!(url.scheme(), "http" | "https"))
            .ok_or(AddressError::Scheme)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(AddressError::Credentials);
        }
        let is_admitted = match host.trim_matches(['[', ']']).parse() {
            Ok(address) => (self.admits_address)(address),
            Err(_) => (self.admits_name)(host),
        };
        is_admitted
            .then_some(())
            .ok_or_else(|| AddressError::Private(host.to_owned()))
    }
}

impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let admits = self.admits_address;
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| admits(address.ip())) {
                return Err(AddressError::Private(name.as_str().to_owned()).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// A name with no dot is completed by the local network's search domain.
fn is_public_name(name: &str) -> bool {
    name.trim_end_matches('.')
        .rsplit_once('.')
        .is_some_and(|(_, ending)| !LOCAL_ENDINGS.contains(&ending))
}

fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_within = |&(network, length): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(network)) >> (32 - length) == 0
    };
    !SPECIAL_V4.iter().any(is_within)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64, by which a network with only IPv6 reaches the rest.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32))
        }
        // Teredo and other protocol assignments, 6to4, and the two ranges for documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
