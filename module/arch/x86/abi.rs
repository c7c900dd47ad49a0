// SPDX-License-Identifier: GPL-2.0

//! The three ABIs that an x86-64 kernel serves. The `firstfetch` command compiles this file too.

use super::syscall_tables::{tables, X32_BIT};

/// A way of numbering system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abi {
    X86_64,
    I386,
    X32,
}

impl Abi {
    pub(crate) const ALL: [Self; 3] = [Self::X86_64, Self::I386, Self::X32];
    /// The one that is meant where none is named.
    pub(crate) const NATIVE: Self = Self::X86_64;

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::I386 => "i386",
            Self::X32 => "x32",
        }
    }

    /// What else people call it.
    pub(crate) fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["x86-64", "amd64"],
            Self::I386 => &["i686", "ia32", "x86"],
            Self::X32 => &[],
        }
    }

    /// The ABI of the call that the kernel dispatches for `nr`, and its number there.
    #[inline]
    pub(crate) fn of(nr: u32, compat: bool) -> (Self, u32) {
        if compat {
            (Self::I386, nr)
        } else if nr & X32_BIT != 0 {
            (Self::X32, nr & !X32_BIT)
        } else {
            (Self::X86_64, nr)
        }
    }

    pub(crate) fn table(self) -> &'static [(usize, &'static str)] {
        let [x86_64, i386, x32] = tables();
        match self {
            Self::X86_64 => x86_64,
            Self::I386 => i386,
            Self::X32 => x32,
        }
    }
}
