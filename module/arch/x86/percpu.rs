// SPDX-License-Identifier: GPL-2.0

//! `this_cpu_add()`, inline: every fetch is counted, so it cannot afford a call to C.
//!
//! `%gs` leads to per-CPU data only with `CONFIG_SMP`, which `CONFIG_FIRSTFETCH` depends on.

/// Adds to a word of a per-CPU array, in one instruction, which nothing can interrupt halfway.
///
/// It is unsafe: `$array` must be a per-CPU array of `u64` that has the index.
macro_rules! add {
    ($array:path[$index:expr], 1) => {
        core::arch::asm!(
            "incq %gs:{array} + 8 * {index}",
            array = sym $array,
            index = const $index,
            options(att_syntax, nostack, nomem),
        )
    };
    ($array:path[$index:expr], $amount:expr) => {
        core::arch::asm!(
            "addq {amount}, %gs:{array} + 8 * {index}",
            array = sym $array,
            index = const $index,
            amount = in(reg) $amount,
            options(att_syntax, nostack, nomem),
        )
    };
}

pub(crate) use add;
