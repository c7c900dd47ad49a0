// SPDX-License-Identifier: GPL-2.0

//! What can be written to a knob, and how it reads back.
//!
//! This file uses nothing of the kernel's, so that it is tested and fuzzed on the host.

use core::fmt::{self, Display, Formatter};

/// A knob that is one of a few words.
pub(crate) trait Choice: Copy + PartialEq + 'static {
    const WORDS: &'static [(&'static str, Self)];

    fn parse(text: &[u8]) -> Option<Self> {
        let found = Self::WORDS
            .iter()
            .find(|(word, _)| trim(text).eq_ignore_ascii_case(word.as_bytes()));
        found.map(|&(_, choice)| choice)
    }
}

impl Choice for bool {
    const WORDS: &'static [(&'static str, Self)] = &[("off", false), ("on", true)];
}

/// Shows every word of a choice, with this one in brackets.
pub(crate) struct Chosen<T>(pub(crate) T);

impl<T: Choice> Display for Chosen<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for &(word, choice) in T::WORDS {
            if choice == self.0 {
                write!(f, "{separator}[{word}]")?;
            } else {
                write!(f, "{separator}{word}")?;
            }
            separator = " ";
        }
        Ok(())
    }
}

fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// The entries of a list, which commas or white space separate.
fn entries(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| matches!(byte, b',' | b' ' | b'\t'..=b'\r'))
        .filter(|entry| !entry.is_empty())
}

/// The two parts of `text`, if it has exactly one `separator`.
fn halves(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let mut parts = text.split(|&byte| byte == separator);
    let pair = (parts.next()?, parts.next()?);
    parts.next().is_none().then_some(pair)
}

/// A decimal number.
pub(crate) fn number(text: &[u8]) -> Option<usize> {
    let digits = Some(trim(text)).filter(|digits| !digits.is_empty())?;
    digits.iter().try_fold(0usize, |sum, &digit| {
        let digit = digit.checked_sub(b'0').filter(|&digit| digit < 10)?;
        sum.checked_mul(10)?.checked_add(digit.into())
    })
}

/// `0` or `1`.
pub(crate) fn flag(text: &[u8]) -> Option<bool> {
    number(text)
        .filter(|&value| value <= 1)
        .map(|value| value == 1)
}

/// A number of bytes: `65536`, `64K` or `64KiB`.
pub(crate) fn size(text: &[u8]) -> Option<usize> {
    let (digits, unit) = match trim(text) {
        [digits @ .., unit, b'i' | b'I', b'b' | b'B'] | [digits @ .., unit]
            if !unit.is_ascii_digit() =>
        {
            (digits, unit)
        }
        digits => return number(digits),
    };
    let unit = match unit.to_ascii_uppercase() {
        b'K' => 1 << 10,
        b'M' => 1 << 20,
        b'G' => 1 << 30,
        _ => return None,
    };
    number(digits)?.checked_mul(unit)
}

/// A way of numbering system calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abi {
    X86_64,
    I386,
    X32,
}

impl Choice for Abi {
    const WORDS: &'static [(&'static str, Self)] = &[
        ("x86_64", Self::X86_64),
        ("i386", Self::I386),
        ("x32", Self::X32),
    ];
}

/// A system call, numbered across all ABIs.
///
/// # Invariants
///
/// The number is below [`Syscall::COUNT`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Syscall(usize);

impl Syscall {
    const PER_ABI: usize = 1024;
    pub(crate) const COUNT: usize = Abi::WORDS.len() * Self::PER_ABI;

    pub(crate) fn new(abi: Abi, nr: u32) -> Option<Self> {
        let nr = Some(nr as usize).filter(|&nr| nr < Self::PER_ABI)?;
        Some(Self(
            (abi as usize).wrapping_mul(Self::PER_ABI).wrapping_add(nr),
        ))
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    pub(crate) fn index(self) -> usize {
        self.0
    }

    /// Its word in a [`SyscallSet`], and its bit there.
    pub(crate) fn position(self) -> (usize, u64) {
        (self.0 / 64, 1u64.wrapping_shl(self.0 as u32))
    }

    /// `ABI:N`, or `N` for x86-64.
    fn parse(text: &[u8]) -> Option<Self> {
        let (abi, nr) = match halves(text, b':') {
            Some((abi, nr)) => (Abi::parse(abi)?, nr),
            None => (Abi::X86_64, text),
        };
        Self::new(abi, number(nr)?.try_into().ok()?)
    }
}

impl Display for Syscall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let abi = Abi::WORDS
            .get(self.0 / Self::PER_ABI)
            .map_or("", |&(word, _)| word);
        write!(f, "{abi}:{}", self.0 % Self::PER_ABI)
    }
}

/// A set of system calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SyscallSet(pub(crate) [u64; Self::WORDS]);

impl SyscallSet {
    pub(crate) const WORDS: usize = Syscall::COUNT / 64;
    pub(crate) const EMPTY: Self = Self([0; Self::WORDS]);

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut set = Self::EMPTY;
        for entry in entries(text) {
            let (word, bit) = Syscall::parse(entry)?.position();
            *set.0.get_mut(word)? |= bit;
        }
        Some(set)
    }

    fn contains(&self, syscall: Syscall) -> bool {
        let (word, bit) = syscall.position();
        self.0.get(word).is_some_and(|word| word & bit != 0)
    }
}

impl Display for SyscallSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for syscall in Syscall::all().filter(|&syscall| self.contains(syscall)) {
            if syscall.0 < Syscall::PER_ABI {
                write!(f, "{separator}{}", syscall.0)?;
            } else {
                write!(f, "{separator}{syscall}")?;
            }
            separator = ",";
        }
        Ok(())
    }
}

/// A list of pairs of function names, each `FIRST/SECOND`.
#[derive(Clone, Copy)]
pub(crate) struct NamePairs<'a>(pub(crate) &'a [u8]);

impl NamePairs<'_> {
    pub(crate) fn is_valid(self) -> bool {
        let is_name = |name: &[u8]| {
            !name.is_empty()
                && name
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'))
        };
        entries(self.0).all(|entry| {
            halves(entry, b'/').is_some_and(|(first, second)| is_name(first) && is_name(second))
        })
    }

    pub(crate) fn contains(self, first: &[u8], second: &[u8]) -> bool {
        entries(self.0).any(|entry| halves(entry, b'/') == Some((first, second)))
    }
}

impl Display for NamePairs<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for entry in entries(self.0) {
            write!(
                f,
                "{separator}{}",
                core::str::from_utf8(entry).unwrap_or_default()
            )?;
            separator = ",";
        }
        Ok(())
    }
}
