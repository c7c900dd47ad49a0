// SPDX-License-Identifier: GPL-2.0

//! Socket addresses, as rules spell them and as the kernel reads them.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::net::{Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The size of `sun_path`.
const UNIX_PATH_MAX: usize = 108;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Address {
    Ip(SocketAddr),
    Path(OsString),
    Abstract(OsString),
    /// `AF_UNSPEC`. No rule allows it, since UDP sends to it as if it said `AF_INET`.
    Unspecified,
    /// Another family, or too few bytes. No rule allows it.
    Unknown,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        if !text.starts_with(['/', '@']) {
            return text.parse().map(Self::ip).map_err(|_| {
                format!(
                    "{text:?} is not an address; write 127.0.0.1:80, [::1]:80, /unix/socket or \
                     @abstract (host names are not resolved)"
                )
            });
        }
        if text.len() > UNIX_PATH_MAX {
            return Err(format!("{text:?} is longer than {UNIX_PATH_MAX} bytes"));
        }
        Ok(match text.strip_prefix('@') {
            Some(name) => Self::Abstract(name.into()),
            None => Self::Path(text.into()),
        })
    }

    /// Decodes a `struct sockaddr`, ignoring what the kernel ignores.
    pub fn decode(raw: &[u8]) -> Self {
        Self::try_decode(raw).unwrap_or(Self::Unknown)
    }

    fn try_decode(raw: &[u8]) -> Option<Self> {
        let (family, body) = raw.split_first_chunk()?;
        match u16::from_ne_bytes(*family).into() {
            libc::AF_UNSPEC => Some(Self::Unspecified),
            libc::AF_INET => {
                let (port, rest) = body.split_first_chunk()?;
                let ip: [u8; 4] = *rest.first_chunk()?;
                Some(Self::Ip((ip, u16::from_be_bytes(*port)).into()))
            }
            libc::AF_INET6 => {
                let (port, rest) = body.split_first_chunk()?;
                let (_flow, rest) = rest.split_first_chunk::<4>()?;
                let (ip, rest) = rest.split_first_chunk::<16>()?;
                let scope = rest.first_chunk().copied().map_or(0, u32::from_ne_bytes);
                let (ip, port) = (Ipv6Addr::from(*ip), u16::from_be_bytes(*port));
                Some(Self::ip(SocketAddrV6::new(ip, port, 0, scope).into()))
            }
            libc::AF_UNIX => Some(match body.split_first()? {
                (0, name) => Self::Abstract(OsStr::from_bytes(name).into()),
                _ => Self::Path(OsStr::from_bytes(body.split(|&byte| byte == 0).next()?).into()),
            }),
            _ => None,
        }
    }

    /// Whether it is an absolute path at which there is nothing.
    pub fn is_absent(&self) -> bool {
        let Self::Path(path) = self else {
            return false;
        };
        Path::new(path).is_absolute() && matches!(Path::new(path).try_exists(), Ok(false))
    }

    /// An IPv4-mapped address reaches the same peer as its IPv4 form.
    fn ip(mut address: SocketAddr) -> Self {
        address.set_ip(address.ip().to_canonical());
        Self::Ip(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(address) => address.fmt(f),
            Self::Path(path) => write!(f, "{path:?}"),
            Self::Abstract(name) => write!(f, "@{name:?}"),
            Self::Unspecified | Self::Unknown => {
                f.write_str("to an address that is neither IP nor Unix")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(family: i32, body: &[u8]) -> Address {
        Address::decode(&[&(family as u16).to_ne_bytes(), body].concat())
    }

    fn ipv6(ip: &str, scope: u32) -> Address {
        let ip = ip.parse::<Ipv6Addr>().unwrap().octets();
        let body = [&[0, 80, 1, 2, 3, 4][..], &ip, &scope.to_ne_bytes()].concat();
        decode(libc::AF_INET6, &body)
    }

    #[test]
    fn rules_match_what_the_kernel_is_given() {
        for (rule, given) in [
            (
                "127.0.0.1:258",
                decode(libc::AF_INET, b"\x01\x02\x7f\0\0\x01padding."),
            ),
            ("[::1]:80", ipv6("::1", 0)),
            ("[fe80::1%2]:80", ipv6("fe80::1", 2)),
            ("127.0.0.1:80", ipv6("::ffff:127.0.0.1", 0)),
            ("/run/a", decode(libc::AF_UNIX, b"/run/a")),
            ("/run/a", decode(libc::AF_UNIX, b"/run/a\0junk")),
            ("@a", decode(libc::AF_UNIX, b"\0a")),
        ] {
            assert_eq!(Address::parse(rule), Ok(given));
        }
    }

    #[test]
    fn lookalikes_do_not_match() {
        assert_ne!(Address::parse("@a"), Ok(decode(libc::AF_UNIX, b"\0a\0")));
        assert_ne!(Address::parse("@a"), Ok(decode(libc::AF_UNIX, b"@a")));
        assert_ne!(Address::parse("[fe80::1%2]:80"), Ok(ipv6("fe80::1", 3)));
    }

    #[test]
    fn short_and_foreign_addresses_are_unknown() {
        assert_eq!(Address::decode(&[2]), Address::Unknown);
        assert_eq!(decode(libc::AF_INET, &[0; 5]), Address::Unknown);
        assert_eq!(decode(libc::AF_INET6, &[0; 21]), Address::Unknown);
        assert_eq!(decode(libc::AF_UNIX, &[]), Address::Unknown);
        assert_eq!(decode(libc::AF_NETLINK, &[1; 14]), Address::Unknown);
        // UDP sends to this as if it said AF_INET.
        assert_eq!(decode(libc::AF_UNSPEC, &[1; 14]), Address::Unspecified);
    }
}
