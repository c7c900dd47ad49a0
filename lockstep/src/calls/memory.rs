// SPDX-License-Identifier: GPL-2.0

//! Calls on the address space.

use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_FIXED_NOREPLACE, MAP_PRIVATE, MAP_TYPE, PROT_EXEC, PROT_WRITE,
};
use syscalls::x86_64::Sysno::{self, *};

use super::spec::Arg::*;
use super::spec::{
    each, refused, Kind, Needs, Risk, Spec, Test, SHARED_MEMORY, THREADS, UNKNOWN_REQUEST,
};

/// NULL pointers are passed to the kernel unread, so nothing may be mapped near there.
const LOWEST: u64 = 1 << 16;
const FIXED: i32 = MAP_FIXED | MAP_FIXED_NOREPLACE;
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
    args[3] as i32 & FIXED != 0 && args[0] < LOWEST
}

/// Allocators make these at different times in each variant.
pub fn private() -> impl Iterator<Item = (Sysno, Vec<Test>)> {
    let always = [
        brk,
        munmap,
        mincore,
        msync,
        mlock,
        mlock2,
        munlock,
        sched_yield,
    ];
    let anywhere = vec![
        Test::masked(2, PROT_EXEC, 0),
        Test::masked(
            3,
            MAP_TYPE | MAP_ANONYMOUS | FIXED,
            MAP_PRIVATE | MAP_ANONYMOUS,
        ),
    ];
    let some = [
        (mmap, anywhere),
        (mremap, vec![Test::masked(3, libc::MREMAP_FIXED, 0)]),
        // Libraries wake threads without asking whether there are any.
        (
            futex,
            vec![Test::equal(1, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG)],
        ),
    ];
    let advice = PRIVATE_ADVICE.map(|advice| (madvise, vec![Test::equal(2, advice)]));
    let always = always.map(|call| (call, Vec::new()));
    always.into_iter().chain(some).chain(advice)
}

/// So they do with these, but the filter leaves it to the monitor to look at a fixed address.
pub fn is_private_and_fixed(call: Sysno, args: &[u64; 6]) -> bool {
    let (protection, flags) = (args[2] as i32, args[3] as i32);
    match call {
        mmap => {
            flags & (MAP_TYPE | MAP_ANONYMOUS) == MAP_PRIVATE | MAP_ANONYMOUS
                && protection & PROT_EXEC == 0
                && !is_near_null(args)
        }
        mremap => args[4] >= LOWEST,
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
        mmap => {
            let is_shared = flags & MAP_TYPE != MAP_PRIVATE && protection & PROT_WRITE != 0;
            let of_file = |kind, risk| {
                let args = [Address, Long, Int, Int, Int, Long];
                Spec::new(kind, risk, &args).needing(Needs::Descriptor(4))
            };
            match (flags & MAP_ANONYMOUS != 0, is_shared) {
                (true, true) => refused(SHARED_MEMORY),
                (true, false) => Spec::new(Kind::Map, risk, &[Address, Long, Int, Int]),
                (false, true) => of_file(Kind::SharedMap, Risk::Barrier),
                (false, false) => of_file(Kind::Map, risk),
            }
        }
        mprotect => Spec::new(Kind::Protect, risk, &[Address, Long, Int]),
        mlockall => each(&[Int]),
        munlockall => each(&[]),
        mremap => refused(NEAR_NULL),
        madvise => refused(UNKNOWN_REQUEST),
        futex => refused(THREADS),
        _ => return None,
    })
}
