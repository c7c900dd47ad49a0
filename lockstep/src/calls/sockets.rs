// SPDX-License-Identifier: GPL-2.0

//! Calls on sockets.

use libc::c_int;
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::{self, *};
use super::spec::{buffer, bytes, discloses, leader, output, refused, Size, Spec, UNKNOWN_REQUEST};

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

fn option_value(args: &[u64; 6]) -> Arg {
    use libc::*;
    match (args[1] as i32, args[2] as i32) {
        (SOL_SOCKET, SO_BINDTODEVICE) | (SOL_TCP, TCP_CONGESTION | TCP_ULP) => {
            Name(Size::Times(4, 1))
        }
        (SOL_IP | SOL_IPV6, MCAST_JOIN_GROUP | MCAST_LEAVE_GROUP) => Group,
        _ => bytes(4),
    }
}

pub fn look_up(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    Some(match call {
        socket => leader(&[Int, Int, Int]),
        socketpair => leader(&[Int, Int, Int, output::<[c_int; 2]>()]),
        listen | shutdown => leader(&[Int, Int]),
        bind => discloses(&[Int, SocketAddress(2)]),
        connect => discloses(&[Int, Peer(2)]),
        accept | getsockname | getpeername => leader(&[Int, OutSized(2)]),
        accept4 => leader(&[Int, OutSized(2), Unused, Int]),
        sendto => discloses(&[Int, bytes(2), Long, Int, SocketAddress(5)]),
        sendmsg => discloses(&[Int, SentMessage, Int]),
        sendmmsg => discloses(&[Int, SentMessages(2), Int, Int]),
        recvfrom => leader(&[Int, buffer(2), Long, Int, OutSized(5)]),
        recvmsg => leader(&[Int, ReceivedMessage, Int]),
        setsockopt | getsockopt if !is_plain(args[1] as i32, args[2] as i32) => {
            refused(UNKNOWN_REQUEST)
        }
        setsockopt => discloses(&[Int, Int, Int, option_value(args), Int]),
        getsockopt => leader(&[Int, Int, Int, OutSized(4), Address]),
        _ => return None,
    })
}
