// SPDX-License-Identifier: GPL-2.0

//! Calls on the address space.

use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_FIXED_NOREPLACE, MAP_PRIVATE, MAP_TYPE, PROT_EXEC, PROT_WRITE,
};
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::*;
use super::spec::{each, refused, Kind, Risk, Spec, SHARED_MEMORY, THREADS, UNKNOWN_REQUEST};

/// NULL pointers are passed to the kernel unread, so nothing may be mapped near there.
const LOWEST: u64 = 1 << 16;
const NEAR_NULL: &str = "mappings near address 0 are not supported";

/// The advice that has no effect outside the process.
const PRIVATE_ADVICE: [i32; 14] = [
    libc::MADV_NORMAL,
    libc::MADV_RANDOM,
    libc::MADV_SEQUENTIAL,
    libc::MADV_WILLNEED,
    libc::MADV_DONTNEED,
    libc::MADV_FREE,
    libc::MADV_DONTFORK,
    libc::MADV_DOFORK,
    libc::MADV_HUGEPAGE,
    libc::MADV_NOHUGEPAGE,
    libc::MADV_DONTDUMP,
    libc::MADV_DODUMP,
    libc::MADV_WIPEONFORK,
    libc::MADV_KEEPONFORK,
];

fn is_near_null(args: &[u64; 6]) -> bool {
    args[3] as i32 & (MAP_FIXED | MAP_FIXED_NOREPLACE) != 0 && args[0] < LOWEST
}

pub fn is_private(call: Sysno, args: &[u64; 6]) -> bool {
    let [_, operation, protection, flags, ..] = args.map(|arg| arg as i32);
    match call {
        brk | munmap | mincore | msync | mlock | mlock2 | munlock | sched_yield => true,
        mmap => {
            flags & (MAP_TYPE | MAP_ANONYMOUS) == MAP_PRIVATE | MAP_ANONYMOUS
                && protection & PROT_EXEC == 0
                && !is_near_null(args)
        }
        mremap => flags & libc::MREMAP_FIXED == 0 || args[4] >= LOWEST,
        madvise => PRIVATE_ADVICE.contains(&(args[2] as i32)),
        // Libraries wake threads without asking whether there are any.
        futex => operation == libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
        _ => false,
    }
}

pub fn look_up(call: Sysno, args: &[u64; 6]) -> Option<Spec> {
    let [_, _, protection, flags, ..] = args.map(|arg| arg as i32);
    let risk = if protection & PROT_EXEC != 0 {
        Risk::Barrier
    } else {
        Risk::Low
    };
    Some(match call {
        mmap if is_near_null(args) => refused(NEAR_NULL),
        mmap if flags & MAP_TYPE != MAP_PRIVATE && protection & PROT_WRITE != 0 => {
            refused(SHARED_MEMORY)
        }
        mmap if flags & MAP_ANONYMOUS != 0 => {
            Spec::new(Kind::Map, risk, &[Address, Long, Int, Int])
        }
        mmap => {
            Spec::new(Kind::Map, risk, &[Address, Long, Int, Int, Int, Long]).with_descriptor(4)
        }
        mprotect => Spec::new(Kind::Each, risk, &[Address, Long, Int]),
        mlockall => each(&[Int]),
        munlockall => each(&[]),
        mremap => refused(NEAR_NULL),
        madvise => refused(UNKNOWN_REQUEST),
        futex => refused(THREADS),
        _ => return None,
    })
}
