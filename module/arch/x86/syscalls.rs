// SPDX-License-Identifier: GPL-2.0

//! The system calls of the three ABIs that an x86-64 kernel serves.
//!
//! The `firstfetch` command compiles this file too, with tables of its own, so it uses nothing
//! but `core` and `syscall_tables`.

use core::ffi::c_int;
use core::fmt::{self, Display, Formatter};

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

    /// The call that has this name here, in any letter case.
    pub(crate) fn find(self, name: &str) -> Option<Syscall> {
        let mut table = self.table().iter();
        let &(nr, _) = table.find(|(_, known)| known.eq_ignore_ascii_case(name))?;
        Syscall::new(self, nr)
    }

    fn table(self) -> &'static [(usize, &'static str)] {
        let [x86_64, i386, x32] = tables();
        match self {
            Self::X86_64 => x86_64,
            Self::I386 => i386,
            Self::X32 => x32,
        }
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
    /// 32-bit entry point, as `in_ia32_syscall()` does.
    #[inline]
    pub(crate) fn of(nr: c_int, compat: bool) -> Option<Self> {
        let nr = u32::try_from(nr).ok()?;
        if compat {
            Self::new(Abi::I386, nr as usize)
        } else if nr & X32_BIT != 0 {
            Self::new(Abi::X32, (nr & !X32_BIT) as usize)
        } else {
            Self::new(Abi::X86_64, nr as usize)
        }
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
