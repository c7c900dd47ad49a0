// SPDX-License-Identifier: GPL-2.0

//! The two ABIs that an arm64 kernel serves. The `firstfetch` command compiles this file too.

use super::syscall_tables::tables;

/// A way of numbering system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abi {
    Aarch64,
    Arm,
}

impl Abi {
    pub(crate) const ALL: [Self; 2] = [Self::Aarch64, Self::Arm];
    /// The one that is meant where none is named.
    pub(crate) const NATIVE: Self = Self::Aarch64;

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64",
            Self::Arm => "arm",
        }
    }

    /// What else people call it.
    pub(crate) fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::Aarch64 => &["arm64"],
            Self::Arm => &["aarch32", "arm32", "armhf", "armv7l"],
        }
    }

    /// The ABI of the call that the kernel dispatches for `nr`, and its number there.
    #[inline]
    pub(crate) fn of(nr: u32, compat: bool) -> (Self, u32) {
        (if compat { Self::Arm } else { Self::Aarch64 }, nr)
    }

    pub(crate) fn table(self) -> &'static [(usize, &'static str)] {
        let [aarch64, arm] = tables();
        match self {
            Self::Aarch64 => aarch64,
            Self::Arm => arm,
        }
    }
}
