// SPDX-License-Identifier: GPL-2.0

//! The quick step's reads of user memory, which no hook sees.
//!
//! The caller of a read has disabled page faults, so a fault ends it short. LDTR has the rights of
//! user space, and checks the pointer's tag if the task has asked for that.

use core::arch::asm;
use core::ptr;

/// Copies of this size or more are rare enough to go without a first step of their own.
pub(crate) const BLOCK_MIN: usize = 256;

/// Loads into `$reg`, at `$offset` from `from`. A fault ends the whole move.
macro_rules! load {
    ($size:literal, $reg:literal, $offset:literal) => {
        concat!(
            "2: ldtr",
            $size,
            " ",
            $reg,
            ", [{from}, #",
            $offset,
            "]\n",
            on_fault!("2b", "9f"),
        )
    };
}

/// Moves one value of `$len` bytes to each of the places `$to`.
macro_rules! step {
    ($size:literal, $reg:literal, $len:literal $(, $to:literal)+) => {
        concat!(
            load!($size, $reg, "0"),
            $("str", $size, " ", $reg, ", [", $to, "], #", $len, "\n",)+
            "add {from}, {from}, #", $len, "\n",
        )
    };
}

/// The same, for 16 bytes.
macro_rules! pair {
    ($($to:literal),+) => {
        concat!(
            load!("", "{a}", "0"),
            load!("", "{b}", "8"),
            $("stp {a}, {b}, [", $to, "], #16\n",)+
            "add {from}, {from}, #16\n",
        )
    };
}

/// Moves `len` bytes, and leaves `from` past those that have arrived.
macro_rules! words {
    ($($to:literal),+) => {
        concat!(
            "subs {len}, {len}, #32\n b.lo 5f\n 4:\n",
            pair!($($to),+),
            pair!($($to),+),
            "subs {len}, {len}, #32\n b.hs 4b\n",
            "5: tbz {len}, #4, 6f\n", pair!($($to),+),
            "6: tbz {len}, #3, 7f\n", step!("", "{a}", "8" $(, $to)+),
            "7: tst {len}, #7\n b.eq 9f\n",
            "tbz {len}, #2, 8f\n", step!("", "{a:w}", "4" $(, $to)+),
            "8: tbz {len}, #1, 3f\n", step!("h", "{a:w}", "2" $(, $to)+),
            "3: tbz {len}, #0, 9f\n", step!("b", "{a:w}", "1" $(, $to)+),
            "9:\n",
        )
    };
}

/// The address without any tag.
#[inline]
pub(crate) fn untagged(addr: usize) -> usize {
    addr & (usize::MAX >> 8)
}

/// Reads `len` bytes at `from`, and returns how many reached both `keep` and `to`.
///
/// # Safety
///
/// The kernel has checked or masked `from`, and page faults are disabled. Both places have room.
#[inline(always)]
pub(crate) unsafe fn read(to: *mut u8, keep: *mut u8, from: usize, len: usize) -> usize {
    let end: usize;
    // SAFETY: By the contract. Each load has a way out for a fault.
    unsafe {
        asm!(
            words!("{keep}", "{to}"),
            to = inout(reg) to => _, keep = inout(reg) keep => _,
            from = inout(reg) from => end, len = inout(reg) len => _,
            a = out(reg) _, b = out(reg) _,
            options(nostack),
        );
    }
    end.wrapping_sub(from)
}

/// Reads `len` bytes at `from`, and stores them at `to` for as long as they equal those at `held`.
/// Returns whether that was all of them.
///
/// # Safety
///
/// As for [`read`], but `held` has that many bytes.
#[inline(always)]
pub(crate) unsafe fn confirm(to: *mut u8, held: *const u8, from: usize, len: usize) -> bool {
    /// Reads, compares and stores one value of `$len` bytes.
    macro_rules! compare {
        ($size:literal, $width:literal, $len:literal) => {
            concat!(
                "2: ldtr",
                $size,
                " {a:",
                $width,
                "}, [{from}]\n",
                on_fault!("2b", "9f"),
                "ldr",
                $size,
                " {b:",
                $width,
                "}, [{held}], #",
                $len,
                "\n cmp {a}, {b}\n b.ne 9f\n",
                "str",
                $size,
                " {a:",
                $width,
                "}, [{to}], #",
                $len,
                "\n",
                "add {from}, {from}, #",
                $len,
                "\n sub {len}, {len}, #",
                $len,
                "\n",
            )
        };
    }
    let left: usize;
    // SAFETY: By the contract. Each load of user memory has a way out for a fault.
    unsafe {
        asm!(
            "4: cmp {len}, #8\n b.lo 5f", compare!("", "x", "8"), "b 4b",
            "5: tbz {len}, #2, 6f", compare!("", "w", "4"),
            "6: cbz {len}, 9f", compare!("b", "w", "1"), "b 6b",
            "9:",
            to = inout(reg) to => _, held = inout(reg) held => _,
            from = inout(reg) from => _, len = inout(reg) len => left,
            a = out(reg) _, b = out(reg) _,
            options(nostack),
        );
    }
    left == 0
}

/// Copies `len` bytes of the kernel's, and returns how many arrived, which is all of them.
///
/// # Safety
///
/// `from` has that many, and `to` has room for them.
#[inline(always)]
pub(crate) unsafe fn deliver(to: *mut u8, from: *const u8, len: usize) -> usize {
    // SAFETY: By the contract.
    unsafe { ptr::copy_nonoverlapping(from, to, len) };
    len
}

/// Reads words at `from` until one has a zero byte. Returns how many bytes it has read, and a
/// word whose lowest set bit is in the place of that byte, or else zero.
///
/// # Safety
///
/// As for [`read`]. `len` is a multiple of eight, and not zero.
#[inline(always)]
pub(crate) unsafe fn read_string(to: *mut u8, from: usize, len: usize) -> (usize, u64) {
    let (end, zeros): (usize, _);
    // SAFETY: By the contract. The load has a way out for a fault.
    unsafe {
        asm!(
            "4:",
            step!("", "{a}", "8", "{to}"),
            "sub {zeros}, {a}, {ones}\n orr {a}, {a}, #0x7f7f7f7f7f7f7f7f\n bics {zeros}, {zeros}, {a}",
            "ccmp {from}, {last}, #4, eq\n b.ne 4b",
            "9:",
            to = inout(reg) to => _, from = inout(reg) from => end,
            last = in(reg) from.wrapping_add(len), ones = in(reg) 0x0101_0101_0101_0101u64,
            zeros = inout(reg) 0u64 => zeros, a = out(reg) _,
            options(nostack),
        );
    }
    (end.wrapping_sub(from), zeros)
}
