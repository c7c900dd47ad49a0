// SPDX-License-Identifier: GPL-2.0

//! The three ABIs that an x86-64 kernel serves.

/// Set in the number of every x32 call: the kernel's `__X32_SYSCALL_BIT`.
const X32_BIT: u32 = 0x4000_0000;

/// A way of numbering system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    X86_64,
    I386,
    X32,
}

impl Abi {
    pub const ALL: [Self; 3] = [Self::X86_64, Self::I386, Self::X32];
    /// The one that is meant where none is named.
    pub const NATIVE: Self = Self::X86_64;

    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::I386 => "i386",
            Self::X32 => "x32",
        }
    }

    /// What else people call it.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["x86-64", "amd64"],
            Self::I386 => &["i686", "ia32", "x86"],
            Self::X32 => &[],
        }
    }

    /// The ABI of the call that the kernel dispatches for `nr`, and its number there.
    #[inline]
    pub fn of(nr: u32, compat: bool) -> (Self, u32) {
        if compat {
            (Self::I386, nr)
        } else if nr & X32_BIT != 0 {
            (Self::X32, nr & !X32_BIT)
        } else {
            (Self::X86_64, nr)
        }
    }
}
