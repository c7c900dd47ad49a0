// SPDX-License-Identifier: GPL-2.0

//! The two ABIs that an arm64 kernel serves.

/// A way of numbering system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Aarch64,
    Arm,
}

impl Abi {
    pub const ALL: [Self; 2] = [Self::Aarch64, Self::Arm];
    /// The one that is meant where none is named.
    pub const NATIVE: Self = Self::Aarch64;

    pub fn name(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64",
            Self::Arm => "arm",
        }
    }

    /// What else people call it.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::Aarch64 => &["arm64"],
            Self::Arm => &["aarch32", "arm32", "armhf", "armv7l"],
        }
    }

    /// The ABI of the call that the kernel dispatches for `nr`, and its number there.
    #[inline]
    pub fn of(nr: u32, compat: bool) -> (Self, u32) {
        (if compat { Self::Arm } else { Self::Aarch64 }, nr)
    }
}
