// SPDX-License-Identifier: GPL-2.0

//! System calls as the command shows them: by name.

use std::fmt;

use anyhow::Result;
use firstfetch_settings::calls::{self, SyscallSet};
use firstfetch_settings::syscalls::{self, Abi};
use serde::{Serialize, Serializer};

use crate::arch::SYSCALL_NAMES;
use crate::value;

/// One system call of one ABI. It displays by name where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Syscall(syscalls::Syscall);

impl Syscall {
    /// Parses `[ABI:]NAME` or `[ABI:]NUMBER`.
    pub fn parse(text: &str) -> Result<Self> {
        calls::parse(text, &SYSCALL_NAMES)
            .map(Self)
            .map_err(value::explain)
    }

    /// Parses a list, in which `all:NAME` stands for that call in every ABI that has it.
    pub fn expand(text: &str) -> Result<Vec<Self>> {
        let calls = SyscallSet::parse(text, &SYSCALL_NAMES).map_err(value::explain)?;
        Ok(calls.iter().map(Self).collect())
    }
}

impl fmt::Display for Syscall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.abi() != Abi::NATIVE {
            write!(f, "{}:", self.0.abi().name())?;
        }
        match SYSCALL_NAMES.of(self.0) {
            Some(name) => f.write_str(name),
            None => self.0.nr().fmt(f),
        }
    }
}

/// What the kernel was doing when it fetched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Syscall(Syscall),
    /// An io_uring or AIO request, or a number outside every table, in the module's own words.
    Other(String),
}

impl Operation {
    /// Parses the `ABI:N` or `request` of the module's tables and events.
    pub fn parse(text: &str) -> Self {
        Syscall::parse(text).map_or_else(|_| Self::Other(text.into()), Self::Syscall)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syscall(syscall) => syscall.fmt(f),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Serialize for Operation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Vec<String> {
        let calls = SyscallSet::parse(text, &SYSCALL_NAMES).unwrap().to_string();
        calls.split(',').map(Into::into).collect()
    }

    #[test]
    fn each_abi_has_its_own_numbers() {
        assert_eq!(numbers("all:write"), ["1", "i386:4", "x32:1"]);
        assert_eq!(numbers("all:ioctl"), ["16", "i386:54", "x32:514"]);
        assert_eq!(numbers("all:pwritev2"), ["328", "i386:379", "x32:547"]);
        assert_eq!(numbers("all:uselib"), ["134", "i386:86"]);
        assert_eq!(numbers("all:break"), ["i386:17"]);
    }

    #[test]
    fn spellings() {
        for text in ["WRITE", "SYS_write", "__NR_write", "write(2)", "amd64:1"] {
            assert_eq!(numbers(text), ["1"], "{text}");
        }
    }

    #[test]
    fn every_call_parses_back_from_its_name() {
        for call in syscalls::Syscall::all().map(Syscall) {
            assert_eq!(Syscall::parse(&call.to_string()).unwrap(), call);
        }
    }

    #[test]
    fn mistakes() {
        assert!(Syscall::parse("").is_err());
        for text in ["1024", "-1", "arm:1", "x32:", "all:1", "wrte"] {
            assert!(Syscall::expand(text).is_err(), "{text}");
        }
        let error = Syscall::parse("socketcall").unwrap_err();
        assert!(error.to_string().contains("i386:socketcall"));
    }
}
