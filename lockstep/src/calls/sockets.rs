// SPDX-License-Identifier: GPL-2.0

//! Calls on sockets.

use libc::c_int;
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::*;
use super::spec::{buffer, bytes, discloses, leader, output, refused, Spec, UNKNOWN_REQUEST};

/// netfilter's options, and those for multicast routing, start here at the IP levels.
const FIRST_TABLE_OPTION: i32 = 64;

/// Whether an option's value is plain bytes, with no pointer in them and no other unit of length.
fn is_plain(level: i32, option: i32) -> bool {
    match level {
        libc::SOL_SOCKET => {
            ![libc::SO_ATTACH_FILTER, libc::SO_ATTACH_REUSEPORT_CBPF].contains(&option)
        }
        libc::SOL_TCP => option != libc::TCP_ZEROCOPY_RECEIVE,
        libc::SOL_IP => option < FIRST_TABLE_OPTION,
        libc::SOL_IPV6 => option < FIRST_TABLE_OPTION || option == libc::IPV6_TCLASS,
        libc::SOL_UDP | libc::SOL_NETLINK => true,
        _ => false,
    }
}

pub fn look_up(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    Some(match call {
        socket => leader(&[Int, Int, Int]),
        socketpair => leader(&[Int, Int, Int, output::<[c_int; 2]>()]),
        listen | shutdown => leader(&[Int, Int]),
        bind | connect => discloses(&[Int, SocketAddress(2), Int]),
        accept | getsockname | getpeername => leader(&[Int, OutSized(2), Address]),
        accept4 => leader(&[Int, OutSized(2), Address, Int]),
        sendto => discloses(&[Int, bytes(2), Long, Int, SocketAddress(5), Int]),
        sendmsg => discloses(&[Int, SentMessage, Int]),
        sendmmsg => discloses(&[Int, SentMessages(2), Int, Int]),
        recvfrom => leader(&[Int, buffer(2), Long, Int, OutSized(5), Address]),
        recvmsg => leader(&[Int, ReceivedMessage, Int]),
        setsockopt | getsockopt if !is_plain(args[1] as i32, args[2] as i32) => {
            refused(UNKNOWN_REQUEST)
        }
        setsockopt => discloses(&[Int, Int, Int, bytes(4), Int]),
        getsockopt => leader(&[Int, Int, Int, OutSized(4), Address]),
        _ => return None,
    })
}
