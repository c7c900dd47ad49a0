// SPDX-License-Identifier: GPL-2.0

//! The quick step's reads of user memory, which no hook sees.
//!
//! The caller of a read has disabled page faults, so a fault ends it short. So does one at the
//! destination, as it ends a stock copy.

use core::arch::asm;

/// From this size on, a string instruction takes less time than a loop of words.
pub(crate) const BLOCK_MIN: usize = 256;

/// Moves one value, of the size that `$reg` names. On the way, `$also` is done with it and its
/// place at `other`.
macro_rules! step {
    ($reg:literal, $offset:literal, $fault:literal, $also:literal, $then:literal) => {
        concat!(
            "2: mov ",
            $offset,
            "({from},{at}), {value:",
            $reg,
            "}\n",
            $also,
            " {value:",
            $reg,
            "}, ",
            $offset,
            "({other},{at})\n",
            $then,
            "\n",
            "3: mov {value:",
            $reg,
            "}, ",
            $offset,
            "({to},{at})\n",
            on_fault!("2b", $fault),
            on_fault!("3b", $fault),
        )
    };
}

/// Moves `len` bytes, each of them once, and leaves in `at` how many have arrived.
macro_rules! words {
    ($also:literal, $then:literal) => {
        concat!(
            "xor {at:e}, {at:e}\n cmp $32, {len}\n jb 5f\n 4:\n",
            step!("r", "0", "9f", $also, $then),
            step!("r", "8", "28f", $also, $then),
            step!("r", "16", "27f", $also, $then),
            step!("r", "24", "26f", $also, $then),
            "add $32, {at}\n cmp {len}, {at}\n je 9f\n",
            "lea 32({at}), {value}\n cmp {len}, {value}\n jbe 4b\n",
            "5: test $16, {len:l}\n jz 6f\n",
            step!("r", "0", "9f", $also, $then),
            step!("r", "8", "28f", $also, $then),
            "add $16, {at}\n cmp {len}, {at}\n je 9f\n",
            "6: test $8, {len:l}\n jz 7f\n",
            step!("r", "0", "9f", $also, $then),
            "add $8, {at}\n cmp {len}, {at}\n je 9f\n",
            "7: test $4, {len:l}\n jz 8f\n",
            step!("e", "0", "9f", $also, $then),
            "add $4, {at}\n",
            "8: cmp {len}, {at}\n je 9f\n",
            step!("l", "0", "9f", $also, $then),
            "inc {at}\n jmp 8b\n",
            // A fault in a later word of a group: the words before it have arrived.
            "26: add $8, {at}\n 27: add $8, {at}\n 28: add $8, {at}\n",
            "9:\n",
        )
    };
}

/// Copies with string instructions between `$open` and `$close`, and gives how many bytes arrived.
macro_rules! block {
    ($to:expr, $from:expr, $len:expr, $open:expr, $close:expr) => {{
        let end: usize;
        asm!(
            $open,
            "2: rep movsq",
            "and $7, {tail:e}\n jz 9f\n mov {tail:e}, %ecx",
            "3: rep movsb",
            "9:",
            $close,
            on_fault!("2b", "9b"),
            on_fault!("3b", "9b"),
            tail = inout(reg) $len => _,
            inout("rcx") $len / 8 => _,
            inout("rdi") $to => _,
            inout("rsi") $from as usize => end,
            options(att_syntax, nostack),
        );
        end.wrapping_sub($from as usize)
    }};
}

/// The address without any tag. The kernel has taken that off already.
#[inline]
pub(crate) fn untagged(addr: usize) -> usize {
    addr
}

/// Reads `len` bytes at `from`, and returns how many reached both `keep` and `to`.
///
/// # Safety
///
/// The kernel has checked or masked `from`, and page faults are disabled. Both places have room.
#[inline(always)]
pub(crate) unsafe fn read(to: *mut u8, keep: *mut u8, from: usize, len: usize) -> usize {
    let done;
    // SAFETY: By the contract. Each access but those of `keep` has a way out for a fault.
    unsafe {
        if len >= BLOCK_MIN {
            let kept = block!(keep, from, len, stac!(), clac!());
            return block!(to, keep, kept, "", "");
        }
        asm!(
            stac!(), words!("mov", ""), clac!(),
            to = in(reg) to, other = in(reg) keep, from = in(reg) from, len = in(reg) len,
            at = out(reg) done, value = out(reg) _,
            options(att_syntax, nostack),
        );
    }
    done
}

/// Reads `len` bytes at `from`, and stores them at `to` for as long as they equal those at `held`.
/// Returns whether that was all of them.
///
/// # Safety
///
/// As for [`read`], but `held` has that many bytes.
#[inline(always)]
pub(crate) unsafe fn confirm(to: *mut u8, held: *const u8, from: usize, len: usize) -> bool {
    let done: usize;
    // SAFETY: By the contract. Each access but those of `held` has a way out for a fault.
    unsafe {
        asm!(
            stac!(), words!("cmp", "jne 9f"), clac!(),
            to = in(reg) to, other = in(reg) held, from = in(reg) from, len = in(reg) len,
            at = out(reg) done, value = out(reg) _,
            options(att_syntax, nostack),
        );
    }
    done == len
}

/// Copies `len` bytes of the kernel's, and returns how many surely arrived.
///
/// # Safety
///
/// `from` has that many, and `to` has room for those before any page that faults.
#[inline(always)]
pub(crate) unsafe fn deliver(to: *mut u8, from: *const u8, len: usize) -> usize {
    let done;
    // SAFETY: By the contract. Each store has a way out for a fault.
    unsafe {
        if len >= BLOCK_MIN {
            return block!(to, from, len, "", "");
        }
        asm!(
            // `at` counts up to zero from the end. The last word may overlap the one before it.
            "add $8, {at}\n jg 5f",
            "1: mov -8({from},{at}), {value}\n 2: mov {value}, -8({to},{at})\n add $8, {at}\n js 1b",
            "mov -8({from}), {value}\n 3: mov {value}, -8({to})\n jmp 9f",
            "5: sub $8, {at}\n jz 9f",
            "6: mov ({from},{at}), {value:l}\n 4: mov {value:l}, ({to},{at})\n inc {at}\n jnz 6b\n jmp 9f",
            "8: xor {done:e}, {done:e}\n 9:",
            on_fault!("2b", "8b"), on_fault!("3b", "8b"), on_fault!("4b", "8b"),
            to = in(reg) to.wrapping_add(len), from = in(reg) from.wrapping_add(len),
            at = inout(reg) len.wrapping_neg() => _, done = inout(reg) len => done, value = out(reg) _,
            options(att_syntax, nostack),
        );
    }
    done
}

/// Reads words at `from` until one has a zero byte. Returns how many bytes it has read, and a
/// word whose lowest set bit is in the place of that byte, or else zero.
///
/// # Safety
///
/// As for [`read`]. `len` is a multiple of eight, and not zero.
#[inline(always)]
pub(crate) unsafe fn read_string(to: *mut u8, from: usize, len: usize) -> (usize, u64) {
    static BYTES: [u64; 2] = [0x0101_0101_0101_0101, 0x8080_8080_8080_8080];
    let (done, zeros);
    // SAFETY: By the contract. The load has a way out for a fault.
    unsafe {
        asm!(
            stac!(),
            "2: mov ({from},{at}), {value}",
            "mov {value}, ({to},{at})\n add $8, {at}\n mov {value}, {zeros}\n not {value}",
            "sub {bytes}(%rip), {zeros}\n and {value}, {zeros}\n and {bytes}+8(%rip), {zeros}",
            "jnz 9f\n cmp {len}, {at}\n jb 2b",
            "9:",
            clac!(),
            on_fault!("2b", "9b"),
            to = in(reg) to, from = in(reg) from, len = in(reg) len, bytes = sym BYTES,
            at = inout(reg) 0usize => done, zeros = inout(reg) 0u64 => zeros, value = out(reg) _,
            options(att_syntax, nostack),
        );
    }
    (done, zeros)
}
