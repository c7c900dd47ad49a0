// SPDX-License-Identifier: GPL-2.0

//! The table of system calls: who runs each, and what its arguments are. What it lacks is refused.

mod files;
mod memory;
mod processes;
mod sockets;
mod spec;

use syscalls::x86_64::Sysno;

pub use self::processes::clone_arguments;
pub use self::spec::*;
use crate::clock;

/// Without these, the C library or the program takes a way that we can follow.
const ABSENT: [Sysno; 6] = [
    Sysno::clone3,
    Sysno::get_mempolicy,
    Sysno::io_setup,
    Sysno::io_uring_setup,
    Sysno::openat2,
    Sysno::rseq,
];

/// The frequent calls that a leader may make without asking first, where the policy does not hold
/// them. The monitor has nothing to do before one, and no argument gives it another input.
pub const ROUTINE: [Sysno; 22] = {
    use Sysno::*;
    [
        read,
        pread64,
        getdents64,
        getrandom,
        write,
        pwrite64,
        writev,
        pwritev,
        sendfile,
        sendto,
        recvfrom,
        epoll_ctl,
        epoll_wait,
        epoll_pwait,
        lseek,
        fstat,
        newfstatat,
        statx,
        close,
        getpid,
        getrusage,
        shutdown,
    ]
};

/// Calls that concern only a variant's own memory, if they pass the tests. The filter lets them by.
pub fn private() -> impl Iterator<Item = (Sysno, Vec<Test>)> {
    let unseen = vec![Test::equal(2, clock::UNSEEN as i32)];
    memory::private().chain([(Sysno::clock_gettime, unseen)])
}

/// `call` is `None` for a number that has no name, or is not of the 64-bit ABI.
pub fn look_up(call: Option<Sysno>, args: &[u64; 6]) -> Handling {
    let Some(call) = call else {
        return Handling::Compared(refused("it is unknown, or is a 32-bit call"));
    };
    if ABSENT.contains(&call) {
        return Handling::Absent;
    }
    if memory::is_private_and_fixed(call, args) {
        return Handling::Private;
    }
    let spec = files::look_up(call, args)
        .or_else(|| sockets::look_up(call, args))
        .or_else(|| memory::look_up(call, args))
        .or_else(|| processes::look_up(call, args));
    Handling::Compared(spec.unwrap_or_else(|| refused("this call is not supported")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(call: Sysno, args: [i32; 6]) -> Option<Spec> {
        match look_up(Some(call), &args.map(|arg| arg as u64)) {
            Handling::Compared(spec) => Some(spec),
            Handling::Private | Handling::Absent => None,
        }
    }

    fn is_refused(call: Sysno, args: [i32; 6]) -> bool {
        spec(call, args).is_some_and(|spec| matches!(spec.kind, Kind::Refused(_)))
    }

    /// A length that was not compared, or not cut to its width, would let bytes by unchecked.
    #[test]
    fn every_length_is_a_compared_number() {
        for (call, selector) in Sysno::iter().flat_map(|call| (0..64).map(move |it| (call, it))) {
            let Some(spec) = spec(call, [selector; 6]) else {
                continue;
            };
            for arg in spec.args {
                let index = match arg {
                    Arg::In(size) | Arg::InOut(size) | Arg::Out(size, _) | Arg::Name(size) => {
                        match size {
                            Size::Times(index, _) => index.into(),
                            Size::Fixed(_) => continue,
                        }
                    }
                    Arg::PollFds(index)
                    | Arg::Gather(index)
                    | Arg::Scatter(index)
                    | Arg::SentMessages(index) => index,
                    _ => continue,
                };
                assert!(matches!(spec.args[index], Arg::Int | Arg::Long), "{call}");
            }
        }
    }

    #[test]
    fn routine_calls_need_nothing_before_they_run() {
        for (call, selector) in ROUTINE
            .iter()
            .flat_map(|&call| (-1..64).map(move |it| (call, it)))
        {
            let (plain, spec) = (
                spec(call, [0; 6]).unwrap(),
                spec(call, [selector; 6]).unwrap(),
            );
            assert!(
                spec.kind == Kind::Leader && spec.risk == plain.risk,
                "{call}"
            );
            let mut args = spec.args.iter().zip(plain.args);
            assert!(
                args.all(|(arg, plain)| plain.is_input() || !arg.is_input()),
                "{call}"
            );
        }
    }

    #[test]
    fn no_mapping_is_a_way_round_the_monitor() {
        let mmap = |address, protection, flags| {
            [
                address,
                4096,
                protection,
                flags | libc::MAP_ANONYMOUS,
                -1,
                0,
            ]
        };
        let (write, private) = (libc::PROT_WRITE, libc::MAP_PRIVATE);
        assert!(spec(Sysno::mmap, mmap(1 << 20, write, private | libc::MAP_FIXED)).is_none());
        assert!(is_refused(Sysno::mmap, mmap(0, write, libc::MAP_SHARED)));
        assert!(is_refused(
            Sysno::mmap,
            mmap(0, write, libc::MAP_SHARED_VALIDATE)
        ));
        assert!(is_refused(
            Sysno::mmap,
            mmap(0, write, private | libc::MAP_FIXED)
        ));
        assert!(is_refused(
            Sysno::mremap,
            [1 << 20, 4096, 4096, libc::MREMAP_FIXED, 0, 0]
        ));
        assert!(is_refused(
            Sysno::madvise,
            [1 << 20, 4096, libc::MADV_REMOVE, 0, 0, 0]
        ));
        let code = spec(Sysno::mmap, mmap(0, libc::PROT_EXEC, private));
        assert!(code.is_some_and(|spec| spec.risk == Risk::Barrier));
    }

    #[test]
    fn calls_that_read_memory_unseen_are_refused() {
        use Sysno::*;
        for call in [
            ptrace,
            process_vm_writev,
            vmsplice,
            io_uring_enter,
            io_submit,
            userfaultfd,
            shmat,
            bpf,
            seccomp,
        ] {
            assert!(is_refused(call, [0; 6]), "{call}");
        }
        assert!(is_refused(clone, [libc::CLONE_VM, 0, 0, 0, 0, 0]));
        assert!(is_refused(
            setsockopt,
            [3, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, 0, 0, 0]
        ));
    }
}
