// SPDX-License-Identifier: GPL-2.0

//! User addresses.

#![forbid(unsafe_code)]

/// The unit in which memory is digested. No machine has smaller pages, so none faults within one.
pub const PAGE_SIZE: usize = 4096;

/// An untagged user address. The engine never dereferences one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct UserAddr(pub usize);

impl UserAddr {
    /// The `len` bytes from here, as far as there are addresses.
    pub(super) fn span(self, len: usize) -> core::ops::Range<Self> {
        self..self.checked_plus(len).unwrap_or(Self::MAX)
    }

    pub(super) const MIN: Self = Self(0);
    /// No range includes this address, so that every range has an end.
    pub const MAX: Self = Self(usize::MAX);

    /// The address `len` bytes on. Callers know that there is one.
    pub(super) fn plus(self, len: usize) -> Self {
        Self(self.0.wrapping_add(len))
    }

    /// The address `len` bytes on, if there is one.
    pub(super) fn checked_plus(self, len: usize) -> Option<Self> {
        self.0.checked_add(len).map(Self)
    }

    /// The number of bytes from here to `end`, which is not lower.
    pub(super) fn distance_to(self, end: Self) -> usize {
        end.0.wrapping_sub(self.0)
    }

    /// Where this address's page starts.
    pub(super) fn page(self) -> Self {
        Self(self.0 & !(PAGE_SIZE - 1))
    }

    /// How far into its page this address lies.
    pub(super) fn offset(self) -> usize {
        self.0 % PAGE_SIZE
    }

    /// The number of bytes from here to the end of the page.
    pub(super) fn left_in_page(self) -> usize {
        PAGE_SIZE.wrapping_sub(self.offset())
    }
}
