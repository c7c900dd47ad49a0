// SPDX-License-Identifier: GPL-2.0

//! The system calls of x86-64, i386 and x32.

/// The calls that x32 has under numbers of its own, from `X32_BASE` on.
#[rustfmt::skip]
const X32_OWN: [&str; 36] = [
    "rt_sigaction", "rt_sigreturn", "ioctl", "readv", "writev", "recvfrom", "sendmsg", "recvmsg",
    "execve", "ptrace", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo", "sigaltstack",
    "timer_create", "mq_notify", "kexec_load", "waitid", "set_robust_list", "get_robust_list",
    "vmsplice", "move_pages", "preadv", "pwritev", "rt_tgsigqueueinfo", "recvmmsg", "sendmmsg",
    "process_vm_readv", "process_vm_writev", "setsockopt", "getsockopt", "io_setup", "io_submit",
    "execveat", "preadv2", "pwritev2",
];
const X32_BASE: usize = 512;

/// The calls of x86-64 that x32 lacks.
#[rustfmt::skip]
const X32_MISSING: [&str; 11] = [
    "uselib", "_sysctl", "create_module", "get_kernel_syms", "query_module", "nfsservctl",
    "set_thread_area", "get_thread_area", "epoll_ctl_old", "epoll_wait_old", "vserver",
];

type Table = Vec<(usize, &'static str)>;

pub fn tables() -> [Table; 3] {
    let x86_64: Table = syscalls::x86_64::Sysno::iter()
        .map(|call| (call.id() as usize, call.name()))
        .collect();
    // The crate calls `break` `r#break`.
    let i386 = syscalls::x86::Sysno::iter()
        .map(|call| (call.id() as usize, call.name().trim_start_matches("r#")))
        .collect();
    let x32 = (x86_64.iter().copied())
        .filter(|(_, name)| !X32_OWN.contains(name) && !X32_MISSING.contains(name))
        .chain((X32_BASE..).zip(X32_OWN))
        .collect();
    [x86_64, i386, x32]
}
