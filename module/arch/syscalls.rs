// SPDX-License-Identifier: GPL-2.0

//! The system calls of all the ABIs that the kernel serves.
//!
//! The `firstfetch` command compiles this file too, with tables of its own, so it uses nothing
//! but `core` and `abi`.

use core::ffi::c_int;
use core::fmt::{self, Display, Formatter};

pub(crate) use super::abi::Abi;

impl Abi {
    /// The call that has this name here, in any letter case.
    pub(crate) fn find(self, name: &str) -> Option<Syscall> {
        let mut table = self.table().iter();
        let &(nr, _) = table.find(|(_, known)| known.eq_ignore_ascii_case(name))?;
        Syscall::new(self, nr)
    }
}

/// One system call of one ABI. It displays as `ABI:N`.
///
/// # Invariants
///
/// The index is below [`Syscall::COUNT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Syscall(u16);

impl Syscall {
    /// Every ABI's numbers are below this.
    pub(crate) const PER_ABI: usize = 1024;
    pub(crate) const COUNT: usize = Abi::ALL.len() * Self::PER_ABI;

    #[inline]
    pub(crate) fn new(abi: Abi, nr: usize) -> Option<Self> {
        let index = (abi as usize).wrapping_mul(Self::PER_ABI).wrapping_add(nr);
        // INVARIANT: Each ABI has `PER_ABI` indices of its own.
        (nr < Self::PER_ABI).then_some(Self(index as u16))
    }

    /// The call that the kernel dispatches for `nr`. `compat` says that it came in through a
    /// 32-bit entry point.
    #[inline]
    pub(crate) fn of(nr: c_int, compat: bool) -> Option<Self> {
        let (abi, nr) = Abi::of(u32::try_from(nr).ok()?, compat);
        Self::new(abi, nr as usize)
    }

    /// In the order of their indices.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    /// Its place among the calls of all ABIs.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn abi(self) -> Abi {
        *Abi::ALL
            .get(self.index() / Self::PER_ABI)
            .unwrap_or(&Abi::NATIVE)
    }

    /// Its number within its ABI.
    pub(crate) fn nr(self) -> usize {
        self.index() % Self::PER_ABI
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        let mut table = self.abi().table().iter();
        table.find(|&&(nr, _)| nr == self.nr()).map(|call| call.1)
    }
}

impl Display for Syscall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.abi().name(), self.nr())
    }
}

/// What a scope belongs to: a system call, or else an io_uring or AIO request.
///
/// It displays as `x86_64:1` or `request`, and with `{:#}` as `write (x86_64:1)`.
#[derive(Clone, Copy)]
pub(crate) struct Caller(pub(crate) Option<Syscall>);

impl Display for Caller {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(syscall) = self.0 else {
            return f.write_str("request");
        };
        match f.alternate().then(|| syscall.name()).flatten() {
            Some(name) => write!(f, "{name} ({syscall})"),
            None => syscall.fmt(f),
        }
    }
}
