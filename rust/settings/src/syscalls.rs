// SPDX-License-Identifier: GPL-2.0

//! The system calls of all the ABIs that the kernel serves.

use core::ffi::c_int;
use core::fmt::{self, Display, Formatter};

pub use super::abi::Abi;

/// The number and name of each call of one ABI.
pub type Table = &'static [(usize, &'static str)];

/// The names of the calls, in a table for each of [`Abi::ALL`].
///
/// The module takes them from its kernel's build, and the command brings its own.
pub struct Names(pub [Table; Abi::ALL.len()]);

impl Names {
    fn table(&self, abi: Abi) -> Table {
        self.0.get(abi as usize).copied().unwrap_or_default()
    }

    /// The call that has this name in `abi`, in any letter case, and the table's spelling of it.
    pub(super) fn find(&self, abi: Abi, name: &str) -> Option<(Syscall, &'static str)> {
        let mut table = self.table(abi).iter();
        let &(nr, name) = table.find(|(_, known)| known.eq_ignore_ascii_case(name))?;
        Some((Syscall::new(abi, nr)?, name))
    }

    /// The name of `call`, if it has one.
    pub fn of(&self, call: Syscall) -> Option<&'static str> {
        let mut table = self.table(call.abi()).iter();
        table.find(|&&(nr, _)| nr == call.nr()).map(|row| row.1)
    }
}

/// One system call of one ABI. It displays as `ABI:N`.
///
/// # Invariants
///
/// The index is below [`Syscall::COUNT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Syscall(u16);

impl Syscall {
    /// Every ABI's numbers are below this.
    pub const PER_ABI: usize = 1024;
    pub const COUNT: usize = Abi::ALL.len() * Self::PER_ABI;

    #[inline]
    pub fn new(abi: Abi, nr: usize) -> Option<Self> {
        let index = (abi as usize).wrapping_mul(Self::PER_ABI).wrapping_add(nr);
        // INVARIANT: Each ABI has `PER_ABI` indices of its own.
        (nr < Self::PER_ABI).then_some(Self(index as u16))
    }

    /// The call that the kernel dispatches for `nr`. `compat` says that it came in through a
    /// 32-bit entry point.
    #[inline]
    pub fn of(nr: c_int, compat: bool) -> Option<Self> {
        let (abi, nr) = Abi::of(u32::try_from(nr).ok()?, compat);
        Self::new(abi, nr as usize)
    }

    /// In the order of their indices.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    /// Its place among the calls of all ABIs.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn abi(self) -> Abi {
        *Abi::ALL
            .get(self.index() / Self::PER_ABI)
            .unwrap_or(&Abi::NATIVE)
    }

    /// Its number within its ABI.
    pub fn nr(self) -> usize {
        self.index() % Self::PER_ABI
    }
}

impl Display for Syscall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.abi().name(), self.nr())
    }
}

/// What a scope belongs to: a system call, or else an io_uring or AIO request.
///
/// It displays as `x86_64:1` or `request`.
#[derive(Clone, Copy)]
pub struct Caller(pub Option<Syscall>);

impl Caller {
    /// Displays a call that has a name as `write (x86_64:1)`.
    pub fn named(self, names: &Names) -> impl Display {
        Named(self.0.and_then(|call| names.of(call)), self)
    }
}

impl Display for Caller {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(syscall) => syscall.fmt(f),
            None => f.write_str("request"),
        }
    }
}

struct Named(Option<&'static str>, Caller);

impl Display for Named {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self(Some(name), caller) => write!(f, "{name} ({caller})"),
            Self(None, caller) => caller.fmt(f),
        }
    }
}
