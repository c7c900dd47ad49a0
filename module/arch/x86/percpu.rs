// SPDX-License-Identifier: GPL-2.0

//! `this_cpu_add()`, inline: a call to C would double the cost of the quickest fetch.

/// What makes an address refer to the current CPU's variable. With one CPU, there is only one.
#[cfg(CONFIG_SMP)]
macro_rules! segment {
    () => {
        "%gs:"
    };
}

#[cfg(not(CONFIG_SMP))]
macro_rules! segment {
    () => {
        ""
    };
}

/// Adds to a word of a per-CPU array, in one instruction, which nothing can interrupt halfway.
///
/// It is unsafe: `$array` must be a per-CPU array of `u64` that has the index.
macro_rules! add {
    ($array:path[0], 1) => {
        core::arch::asm!(
            concat!("incq ", $crate::arch::percpu::segment!(), "{array}"),
            array = sym $array,
            options(att_syntax, nostack, nomem),
        )
    };
    ($array:path[$index:expr], $amount:expr) => {
        core::arch::asm!(
            concat!("addq {amount}, ", $crate::arch::percpu::segment!(), "{array}(, {index}, 8)"),
            array = sym $array,
            index = in(reg) $index,
            amount = in(reg) $amount,
            options(att_syntax, nostack, nomem),
        )
    };
}

pub(crate) use {add, segment};
