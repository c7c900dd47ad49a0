// SPDX-License-Identifier: GPL-2.0

//! Socket addresses. The kernel looks at only part of one, and programs leave the rest unset.

use std::mem::offset_of;

use libc::{sockaddr_in, sockaddr_in6, sockaddr_ll, sockaddr_nl, sockaddr_storage};
use nix::errno::Errno;

use super::reader::{Cut, Step};
use super::state::Capture;
use crate::calls::Written;
use crate::request::Value;
use crate::words::word;

const LONGEST: usize = size_of::<sockaddr_storage>();
const FAMILY: usize = size_of::<libc::sa_family_t>();

/// The bytes that the kernel looks at. `is_peer` is for `connect`.
fn significant(mut address: Vec<u8>, is_peer: bool) -> Vec<u8> {
    let family = address.get(..FAMILY).map(|family| word(family) as i32);
    let mut clear = |start, len| {
        address
            .iter_mut()
            .skip(start)
            .take(len)
            .for_each(|it| *it = 0)
    };
    let len = match family {
        Some(libc::AF_UNSPEC) if is_peer => FAMILY,
        Some(libc::AF_INET) => offset_of!(sockaddr_in, sin_zero),
        Some(libc::AF_NETLINK) => {
            clear(FAMILY, offset_of!(sockaddr_nl, nl_pid) - FAMILY);
            size_of::<sockaddr_nl>()
        }
        Some(libc::AF_PACKET) => {
            let start = offset_of!(sockaddr_ll, sll_hatype);
            clear(start, offset_of!(sockaddr_ll, sll_halen) - start);
            LONGEST
        }
        Some(libc::AF_INET6) => match address.get(offset_of!(sockaddr_in6, sin6_addr)..) {
            // Only link-local and multicast addresses have a scope.
            Some([0xfe, 0x80..=0xbf, ..] | [0xff, ..]) => size_of::<sockaddr_in6>(),
            _ => offset_of!(sockaddr_in6, sin6_scope_id),
        },
        Some(libc::AF_UNIX) => match address[FAMILY..].iter().position(|&byte| byte == 0) {
            Some(end @ 1..) => FAMILY + end,
            _ => LONGEST,
        },
        _ => LONGEST,
    };
    address.truncate(len);
    address
}

impl Capture<'_> {
    pub(super) fn socket_address(&mut self, at: u64, len: i32, is_peer: bool) -> Step {
        let len = usize::try_from(len).map_err(|_| Cut::Invalid(Errno::EINVAL))?;
        let address = self.reader.bytes(at, len.min(LONGEST))?;
        self.number(len as u64);
        self.push(Value::Bytes(significant(address, is_peer)));
        Ok(())
    }

    pub(super) fn interface(&mut self, at: u64, len: usize) -> Step {
        let name = self.reader.name(at, libc::IFNAMSIZ - 1)?;
        self.push(Value::Bytes(name));
        self.output(
            at.wrapping_add(libc::IFNAMSIZ as u64),
            len,
            Written::OnSuccess,
        );
        Ok(())
    }

    /// An interface's index, padding, and an address.
    pub(super) fn group(&mut self, at: u64) -> Step {
        self.input(at, size_of::<u32>())?;
        let address = at.wrapping_add(align_of::<sockaddr_storage>() as u64);
        self.socket_address(address, LONGEST as i32, false)
    }
}

#[cfg(test)]
mod tests {
    fn significant(address: &[u8]) -> Vec<u8> {
        super::significant(address.to_vec(), false)
    }

    #[test]
    fn an_address_is_compared_as_far_as_the_kernel_reads_it() {
        assert_eq!(significant(b"\x01\0/run\0junk"), b"\x01\0/run");
        assert_eq!(significant(b"\x01\0\0abstract\0name").len(), 16);
        assert_eq!(significant(b"\x02\0\0\x50\x7f\0\0\x01junkjunk").len(), 8);
        assert_eq!(significant(b"\x10\0..pid.mask.."), b"\x10\0\0\0pid.mask");
        assert_eq!(significant(b"\x02\0\0"), b"\x02\0\0");
        assert_eq!(significant(b""), b"");
    }

    #[test]
    fn a_scope_counts_only_where_an_address_has_one() {
        let len = |start: &[u8]| significant(&[b"\x0a\0portfl", start, &[1; 60]].concat()).len();
        assert_eq!(
            (len(b"\xfe\x80"), len(b"\xff\x02"), len(b"\x20\x01")),
            (28, 28, 24)
        );
    }

    #[test]
    fn only_connect_ignores_an_unspecified_address() {
        assert_eq!(super::significant(vec![0; 16], true).len(), 2);
        assert_eq!(significant(&[0; 16]).len(), 16);
    }
}
