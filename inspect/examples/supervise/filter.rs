// SPDX-License-Identifier: GPL-2.0

//! The seccomp filter: which calls go to the supervisor, and which are refused outright.

use std::error::Error;
use std::io::Read;
use std::os::unix::net::UnixStream;

use libc::{c_int, c_long, sock_filter};
use libseccomp::{ScmpAction, ScmpArgCompare, ScmpCompareOp, ScmpFilterContext};

use crate::clone_flags::CloneFlag;
use crate::rules::Rules;

const OPEN: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    libc::SYS_openat,
];
const EXEC: &[c_long] = &[libc::SYS_execve, libc::SYS_execveat];
const CONNECT: &[c_long] = &[libc::SYS_connect, libc::SYS_sendmsg, libc::SYS_sendmmsg];
const CLONE: &[c_long] = &[libc::SYS_clone3];

const SYS_OPEN_TREE_ATTR: c_long = 467;

/// These seem not to exist, so that programs fall back on calls that are checked.
const ABSENT: &[c_long] = &[
    // Its requests open and connect without passing through seccomp.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // RESOLVE_IN_ROOT makes an absolute path relative to any directory.
    libc::SYS_openat2,
];

const FORBIDDEN: &[c_long] = &[
    // Other ways to open a file.
    libc::SYS_open_by_handle_at,
    libc::SYS_fanotify_init,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_uselib,
    // Ways to give every path a new meaning.
    libc::SYS_chroot,
    libc::SYS_pivot_root,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    // Ways to act through a process that is not supervised.
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
];

fn masked(argument: u32, mask: u64, value: u64) -> ScmpArgCompare {
    ScmpArgCompare::new(argument, ScmpCompareOp::MaskedEqual(mask), value)
}

/// One test for each way in which an argument can be none of `usual`.
fn none_of(argument: u32, usual: &[c_int]) -> impl Iterator<Item = ScmpArgCompare> + '_ {
    let test = move |op, value| ScmpArgCompare::new(argument, op, value as u64);
    let last = usual.iter().copied().max().unwrap_or(0);
    (0..last)
        .filter(|value| !usual.contains(value))
        .map(move |value| test(ScmpCompareOp::Equal, value))
        .chain([test(ScmpCompareOp::Greater, last)])
}

/// The arguments of socket() for anything but TCP, UDP and Unix, as alternatives.
fn unusual_sockets() -> Vec<Vec<ScmpArgCompare>> {
    const TYPE_MASK: c_int = 0xf;

    let domains = none_of(0, &[libc::AF_UNIX, libc::AF_INET, libc::AF_INET6]);
    let mut found: Vec<_> = domains.map(|test| vec![test]).collect();
    for domain in [libc::AF_INET, libc::AF_INET6] {
        let domain = ScmpArgCompare::new(0, ScmpCompareOp::Equal, domain as u64);
        for number in 0..=TYPE_MASK {
            let kind = masked(1, TYPE_MASK as u64, number as u64);
            let protocols = match number {
                libc::SOCK_STREAM => &[0, libc::IPPROTO_TCP],
                libc::SOCK_DGRAM => &[0, libc::IPPROTO_UDP],
                _ => {
                    found.push(vec![domain, kind]);
                    continue;
                }
            };
            found.extend(none_of(2, protocols).map(|test| vec![domain, kind, test]));
        }
    }
    found
}

pub fn build(rules: &Rules) -> Result<Vec<sock_filter>, Box<dyn Error>> {
    let mut filter = ScmpFilterContext::new(ScmpAction::Allow)?;
    // The 32-bit ABIs have their own numbers and structures.
    filter.set_act_badarch(ScmpAction::KillProcess)?;

    let mut add = |action, calls: &[c_long], conditions: &[ScmpArgCompare]| {
        calls.iter().try_for_each(|&call| {
            filter
                .add_rule_conditional(action, call as i32, conditions)
                .map(drop)
        })
    };
    for (unchecked, calls) in [
        (rules.open.is_any(), OPEN),
        (rules.exec.is_any(), EXEC),
        (rules.connect.is_any(), CONNECT),
        (rules.clone.is_any(), CLONE),
    ] {
        if !unchecked {
            add(ScmpAction::Notify, calls, &[])?;
        }
    }
    if !rules.connect.is_any() {
        let has_address = ScmpArgCompare::new(4, ScmpCompareOp::NotEqual, 0);
        add(ScmpAction::Notify, &[libc::SYS_sendto], &[has_address])?;
        for conditions in unusual_sockets() {
            add(ScmpAction::Notify, &[libc::SYS_socket], &conditions)?;
        }
    }
    // These have their flags in a register, so one that needs no decision is not notified.
    for (call, flags) in [
        (libc::SYS_clone, (!libc::CSIGNAL as u32).into()),
        (libc::SYS_unshare, u32::MAX.into()),
    ] {
        for flag in CloneFlag::split(flags).filter(|flag| !rules.clone.contains(flag)) {
            add(
                ScmpAction::Notify,
                &[call],
                &[masked(0, flag.bit(), flag.bit())],
            )?;
        }
    }

    let forbid = ScmpAction::Errno(libc::EPERM);
    add(ScmpAction::Errno(libc::ENOSYS), ABSENT, &[])?;
    add(forbid, FORBIDDEN, &[])?;
    // Were the supervisor to die, a listener of the command's own could answer in its place.
    let flag = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    add(forbid, &[libc::SYS_seccomp], &[masked(1, flag, flag)])?;
    // This types into the shell that started us. The kernel ignores the request's upper half.
    let typing = masked(1, u32::MAX.into(), libc::TIOCSTI);
    add(forbid, &[libc::SYS_ioctl], &[typing])?;

    export(&filter)
}

/// libseccomp 2.5 can neither load a filter with the flags we want nor export one to memory.
fn export(filter: &ScmpFilterContext) -> Result<Vec<sock_filter>, Box<dyn Error>> {
    // The program is under 4 KiB, so it fits in the socket's buffer.
    let (mut reader, writer) = UnixStream::pair()?;
    filter.export_bpf(writer)?;
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    let decode = |raw: &[u8]| sock_filter {
        code: u16::from_ne_bytes([raw[0], raw[1]]),
        jt: raw[2],
        jf: raw[3],
        k: u32::from_ne_bytes([raw[4], raw[5], raw[6], raw[7]]),
    };
    let instructions = bytes.chunks_exact(size_of::<sock_filter>());
    Ok(instructions.map(decode).collect())
}
