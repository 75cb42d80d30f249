//! The guard as a pure function. Nothing here makes a connection.

use std::net::{Ipv4Addr, Ipv6Addr};

use proptest::prelude::*;
use vaultrun::tools::{AddressError, AddressGuard};

fn check(url: &str) -> Result<(), AddressError> {
    AddressGuard::default().check(&url.parse().unwrap())
}

#[test]
fn local_and_private_hosts_are_refused_in_every_spelling() {
    let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 0.0.0.0 ①②⑦.0.0.1 127.0.0.1. %31%32%37.0.0.1 \
        10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.64.0.1 100.127.255.255 168.63.129.16 \
        192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] \
        [fe80::1] [fd00:ec2::254] [fec0::1] [ff02::1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] \
        [2001:db8::1] localhost LOCALHOST. app.localhost nas printer.local metadata.google.internal router.lan \
        nas.home.arpa";
    for host in hosts.split_whitespace() {
        assert!(
            matches!(
                check(&format!("http://{host}:8080/")),
                Err(AddressError::Private(_))
            ),
            "{host}"
        );
    }
}

#[test]
fn public_hosts_are_admitted() {
    let hosts = "example.com en.wikipedia.org. bücher.example local.example.com 1.1.1.1 172.15.255.255 172.32.0.0 \
        100.63.255.255 100.128.0.0 223.255.255.255 [2606:4700::1111] [2001:4860::8888] [64:ff9b::101:101]";
    for host in hosts.split_whitespace() {
        assert_eq!(check(&format!("https://{host}/")), Ok(()), "{host}");
    }
}

#[test]
fn other_schemes_and_credentials_are_refused() {
    for url in [
        "file:///etc/passwd",
        "ftp://example.com/",
        "data:text/plain,x",
        "obsidian://open?vault=x",
    ] {
        assert_eq!(check(url), Err(AddressError::Scheme), "{url}");
    }
    assert_eq!(
        check("http://example.com@example.org/"),
        Err(AddressError::Credentials)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), cases: 5_000, ..ProptestConfig::default() })]

    #[test]
    fn what_the_standard_library_calls_local_is_refused_in_any_wrapping(
        first in prop::sample::select(vec![0u8, 10, 127, 169, 172, 192, 224, 255]),
        second in prop_oneof![Just(254u8), Just(168), 16u8..32, any::<u8>()],
        rest in any::<[u8; 2]>(),
    ) {
        let address = Ipv4Addr::new(first, second, rest[0], rest[1]);
        if address.is_private() || address.is_loopback() || address.is_link_local() || address.is_multicast() {
            let nat64 = Ipv6Addr::from_bits((0x64_ff9b << 96) | u128::from(address.to_bits()));
            let spellings = [
                address.to_string(),
                address.to_bits().to_string(),
                format!("{:#x}", address.to_bits()),
                format!("[{}]", address.to_ipv6_mapped()),
                format!("[{nat64}]"),
            ];
            for host in spellings {
                let url = format!("http://{host}/");
                prop_assert!(check(&url).is_err(), "{}", url);
            }
        }
    }
}
