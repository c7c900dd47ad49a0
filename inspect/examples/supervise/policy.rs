// SPDX-License-Identifier: GPL-2.0

//! Deciding one call: find its arguments as the kernel would, and compare them with the rules.

use std::ffi::OsString;
use std::mem::offset_of;
use std::{array, fmt};

use firstfetch_inspect::FetchError;
use libc::{c_int, c_long, mmsghdr, msghdr};

use crate::address::Address;
use crate::clone_flags::CloneFlag;
use crate::memory::Memory;
use crate::rules::{Allowed, Rules};

const ADDRESS_MAX: usize = size_of::<libc::sockaddr_storage>();

#[derive(Debug, PartialEq)]
pub enum Denial {
    /// No rule allows what this describes. Text from the target is already escaped.
    NoRule(String),
    /// The same, for a Unix socket that does not exist. The call reaches nobody, so it only fails
    /// as it would have. It must not run, since the socket could appear meanwhile.
    Absent,
    Unreadable(FetchError),
}

impl Denial {
    /// The answer changes nothing, or the target is dying or has left the call.
    pub fn is_moot(&self) -> bool {
        matches!(
            self,
            Self::Absent | Self::Unreadable(FetchError::Gone | FetchError::TargetSignalled)
        )
    }

    pub fn errno(&self) -> c_int {
        match self {
            Self::NoRule(_) => libc::EACCES,
            // What the kernel itself would have said.
            Self::Absent => libc::ENOENT,
            Self::Unreadable(FetchError::BadAddress) => libc::EFAULT,
            Self::Unreadable(FetchError::Unterminated) => libc::ENAMETOOLONG,
            Self::Unreadable(_) => libc::EPERM,
        }
    }
}

impl From<FetchError> for Denial {
    fn from(error: FetchError) -> Self {
        Self::Unreadable(error)
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRule(what) => f.write_str(what),
            Self::Absent => f.write_str("a socket that does not exist"),
            Self::Unreadable(error) => write!(f, "a call whose argument is unreadable: {error}"),
        }
    }
}

type Verdict = Result<(), Denial>;

/// The filter lets only native calls get here. Casts drop the bits that the kernel drops.
pub fn check(rules: &Rules, syscall: c_long, args: [u64; 6], memory: &dyn Memory) -> Verdict {
    match syscall {
        // Rules hold absolute paths, for which the directory descriptor plays no part.
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open | libc::SYS_creat => path("open", &rules.open, memory.path(args[0])?),
        libc::SYS_openat => path("open", &rules.open, memory.path(args[1])?),
        libc::SYS_execve => path("exec", &rules.exec, memory.path(args[0])?),
        libc::SYS_execveat => path("exec", &rules.exec, memory.path(args[1])?),

        libc::SYS_socket => socket(args[0] as c_int, args[1] as c_int, args[2] as c_int),
        libc::SYS_connect => match read_address(memory, args[1], args[2] as u32)? {
            // This parts a socket from its peer, and so reaches nobody.
            Address::Unspecified => Ok(()),
            address => peer(rules, address),
        },
        // A send with an address reaches a UDP peer, and connects under TCP Fast Open.
        libc::SYS_sendto => destination(rules, memory, args[4], args[5] as u32),
        libc::SYS_sendmsg => message(rules, memory, args[1]),
        libc::SYS_sendmmsg => {
            let count = (args[2] as u32).min(libc::UIO_MAXIOV as u32);
            (0..u64::from(count))
                .map(|index| args[1].saturating_add(index * size_of::<mmsghdr>() as u64))
                .try_for_each(|header| message(rules, memory, header))
        }

        libc::SYS_clone => clone(rules, (args[0] as u32 & !(libc::CSIGNAL as u32)).into()),
        libc::SYS_unshare => clone(rules, args[0]),
        libc::SYS_clone3 => {
            // The flags come first in struct clone_args.
            let mut flags = [0; 8];
            memory.read(args[0], &mut flags)?;
            clone(rules, u64::from_ne_bytes(flags))
        }
        _ => Err(Denial::NoRule(format!("system call {syscall}"))),
    }
}

fn path(kind: &str, allowed: &Allowed<OsString>, path: OsString) -> Verdict {
    if allowed.contains(&path) {
        return Ok(());
    }
    Err(Denial::NoRule(format!("{kind} {path:?}")))
}

/// Other sockets name their peers in ways that are not checked: SCTP in socket options, raw
/// sockets in the packet, MPTCP in what the peer announces.
fn socket(domain: c_int, kind: c_int, protocol: c_int) -> Verdict {
    let kind = kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    match (domain, kind, protocol) {
        (libc::AF_UNIX, _, _)
        | (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP)
        | (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => Ok(()),
        _ => Err(Denial::NoRule(format!(
            "socket({domain}, {kind}, {protocol}), which is not TCP, UDP or Unix"
        ))),
    }
}

fn read_address(memory: &dyn Memory, addr: u64, len: u32) -> Result<Address, FetchError> {
    // The kernel either truncates a longer address or rejects it.
    let raw = &mut [0; ADDRESS_MAX][..ADDRESS_MAX.min(len as usize)];
    memory.read(addr, raw)?;
    Ok(Address::decode(raw))
}

fn peer(rules: &Rules, address: Address) -> Verdict {
    if rules.connect.contains(&address) {
        return Ok(());
    }
    if address.is_absent() {
        return Err(Denial::Absent);
    }
    Err(Denial::NoRule(format!("connect {address}")))
}

/// A send without an address goes to the peer that was checked when the socket connected.
fn destination(rules: &Rules, memory: &dyn Memory, addr: u64, len: u32) -> Verdict {
    if addr == 0 || len == 0 {
        return Ok(());
    }
    peer(rules, read_address(memory, addr, len)?)
}

/// Fetching the header fixes the pointer and the length, and so which bytes are the address.
fn message(rules: &Rules, memory: &dyn Memory, addr: u64) -> Verdict {
    let mut header = [0; size_of::<msghdr>()];
    memory.read(addr, &mut header)?;
    let name = array::from_fn(|i| header[offset_of!(msghdr, msg_name) + i]);
    let len = array::from_fn(|i| header[offset_of!(msghdr, msg_namelen) + i]);
    destination(
        rules,
        memory,
        u64::from_ne_bytes(name),
        u32::from_ne_bytes(len),
    )
}

fn clone(rules: &Rules, flags: u64) -> Verdict {
    let missing: Vec<_> = CloneFlag::split(flags)
        .filter(|flag| !rules.clone.contains(flag))
        .map(|flag| flag.to_string())
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Denial::NoRule(format!("clone {}", missing.join(" "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A target from which every fetch fails.
    struct Failing(FetchError);

    impl Memory for Failing {
        fn read(&self, _: u64, _: &mut [u8]) -> Result<(), FetchError> {
            Err(self.0)
        }

        fn path(&self, _: u64) -> Result<OsString, FetchError> {
            Err(self.0)
        }
    }

    #[test]
    fn a_failed_fetch_denies() {
        for syscall in [
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat,
            libc::SYS_openat,
            libc::SYS_execve,
            libc::SYS_execveat,
            libc::SYS_connect,
            libc::SYS_sendto,
            libc::SYS_sendmsg,
            libc::SYS_sendmmsg,
            libc::SYS_clone3,
        ] {
            let error = FetchError::NotHeld;
            let verdict = check(&Rules::default(), syscall, [16; 6], &Failing(error));
            assert_eq!(verdict, Err(Denial::Unreadable(error)), "{syscall}");
        }
    }

    #[test]
    fn flags_without_a_name_are_denied() {
        let denial = clone(&Rules::default(), 1 << 40 | 1 << 31).unwrap_err();
        assert_eq!(denial.to_string(), "clone CLONE_IO 0x10000000000");
    }
}
