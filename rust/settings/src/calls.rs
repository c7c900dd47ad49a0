// SPDX-License-Identifier: GPL-2.0

//! Lists of system calls, by name or number.

use core::fmt::{self, Display, Formatter};

use super::error::{Expected, Invalid};
use super::syscalls::{Abi, Names, Syscall};
use super::words;

/// A set of system calls. It displays by number, in order: `1,i386:4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyscallSet(
    /// Bit `index % 64` of word `index / 64` is the call with that [`Syscall::index`].
    pub [u64; Syscall::COUNT / 64],
);

impl SyscallSet {
    pub const EMPTY: Self = Self([0; Syscall::COUNT / 64]);

    /// Each item is `[ABI:]NAME` or `[ABI:]NUMBER`, or `all:NAME` for every ABI that has the name.
    pub fn parse<'a>(text: &'a str, names: &Names) -> Result<Self, Invalid<'a>> {
        let mut set = Self::EMPTY;
        for item in words::items(words::bare_list(text)) {
            let name = words::without_prefix(item, "all:");
            if name.len() == item.len() {
                set.insert(parse(item, names)?);
                continue;
            }
            find(name, names)
                .next()
                .ok_or(unknown(item, Expected::Syscall))?;
            find(name, names).for_each(|(call, _)| set.insert(call));
        }
        Ok(set)
    }

    pub fn iter(&self) -> impl Iterator<Item = Syscall> + '_ {
        Syscall::all().filter(|&call| {
            let word = self.0.get(call.index() / 64);
            word.is_some_and(|word| word & bit(call) != 0)
        })
    }

    fn insert(&mut self, call: Syscall) {
        if let Some(word) = self.0.get_mut(call.index() / 64) {
            *word |= bit(call);
        }
    }
}

impl Display for SyscallSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, call) in self.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            if call.abi() == Abi::NATIVE {
                write!(f, "{}", call.nr())?;
            } else {
                write!(f, "{call}")?;
            }
        }
        Ok(())
    }
}

fn bit(call: Syscall) -> u64 {
    1u64.wrapping_shl(call.index() as u32)
}

/// One call: `[ABI:]NAME` or `[ABI:]NUMBER`.
pub fn parse<'a>(item: &'a str, names: &Names) -> Result<Syscall, Invalid<'a>> {
    let (abi, call) = match words::split_before(item, |c| c == ':') {
        (call, "") => (Abi::NATIVE, call),
        (abi, call) => (parse_abi(abi)?, words::without_prefix(call, ":")),
    };
    let found = match words::number(call) {
        Some(nr) => usize::try_from(nr)
            .ok()
            .and_then(|nr| Syscall::new(abi, nr)),
        None => names.find(abi, bare_name(call)).map(|(call, _)| call),
    };
    found.ok_or_else(|| {
        let elsewhere = find(call, names).next();
        let elsewhere = elsewhere.map(|(call, name)| Expected::OtherAbi(call.abi(), name));
        unknown(item, elsewhere.unwrap_or(Expected::Syscall))
    })
}

fn parse_abi(text: &str) -> Result<Abi, Invalid<'_>> {
    let is_it =
        |abi: &Abi| abi.name().eq_ignore_ascii_case(text) || words::is_among(text, abi.aliases());
    Abi::ALL.into_iter().find(is_it).ok_or(Invalid {
        item: Some(("unknown ABI", text)),
        expected: Expected::Abi,
    })
}

/// The calls of that name, in all ABIs.
fn find<'a>(name: &'a str, names: &'a Names) -> impl Iterator<Item = (Syscall, &'static str)> + 'a {
    Abi::ALL
        .iter()
        .filter_map(move |&abi| names.find(abi, bare_name(name)))
}

/// Drops what headers and man pages put around a name.
fn bare_name(text: &str) -> &str {
    let name = match words::split_before(text, |c| c == '(') {
        (name, "(2)" | "()") => name,
        _ => text,
    };
    words::without_prefix(words::without_prefix(name, "__NR_"), "SYS_")
}

fn unknown(item: &str, expected: Expected) -> Invalid<'_> {
    Invalid {
        item: Some(("unknown system call", item)),
        expected,
    }
}
