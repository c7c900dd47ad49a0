// SPDX-License-Identifier: GPL-2.0

//! System calls by name and number, in the three ABIs of x86-64.

use std::fmt;

use anyhow::{bail, ensure, Context, Result};
use serde::{Serialize, Serializer};

/// The module knows calls by numbers below this.
const LIMIT: usize = 1024;

/// The calls that x32 has under numbers of its own, from `X32_BASE` on.
#[rustfmt::skip]
const X32_OWN: [&str; 36] = [
    "rt_sigaction", "rt_sigreturn", "ioctl", "readv", "writev", "recvfrom", "sendmsg", "recvmsg",
    "execve", "ptrace", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo", "sigaltstack",
    "timer_create", "mq_notify", "kexec_load", "waitid", "set_robust_list", "get_robust_list",
    "vmsplice", "move_pages", "preadv", "pwritev", "rt_tgsigqueueinfo", "recvmmsg", "sendmmsg",
    "process_vm_readv", "process_vm_writev", "setsockopt", "getsockopt", "io_setup", "io_submit",
    "execveat", "preadv2", "pwritev2",
];
const X32_BASE: usize = 512;

/// The calls of x86-64 that x32 lacks.
#[rustfmt::skip]
const X32_MISSING: [&str; 11] = [
    "uselib", "_sysctl", "create_module", "get_kernel_syms", "query_module", "nfsservctl",
    "set_thread_area", "get_thread_area", "epoll_ctl_old", "epoll_wait_old", "vserver",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Abi {
    X86_64,
    I386,
    X32,
}

impl Abi {
    const ALL: [Self; 3] = [Self::X86_64, Self::I386, Self::X32];

    fn parse(text: &str) -> Result<Self> {
        match text {
            "x86_64" | "x86-64" | "amd64" => Ok(Self::X86_64),
            "i386" | "i686" | "ia32" | "x86" => Ok(Self::I386),
            "x32" => Ok(Self::X32),
            _ => bail!("unknown ABI {text:?}: use x86_64, i386, x32 or all"),
        }
    }

    /// What precedes a name or number. The native ABI is implied.
    fn prefix(self) -> &'static str {
        match self {
            Self::X86_64 => "",
            Self::I386 => "i386:",
            Self::X32 => "x32:",
        }
    }

    fn name_of(self, number: usize) -> Option<&'static str> {
        match self {
            Self::X86_64 => Some(syscalls::x86_64::Sysno::new(number)?.name()),
            Self::I386 => Some(
                syscalls::x86::Sysno::new(number)?
                    .name()
                    .trim_start_matches("r#"),
            ),
            Self::X32 => match number.checked_sub(X32_BASE) {
                Some(index) => X32_OWN.get(index).copied(),
                None => Self::X86_64
                    .name_of(number)
                    .filter(|name| !X32_OWN.contains(name) && !X32_MISSING.contains(name)),
            },
        }
    }

    fn find(self, name: &str) -> Option<Syscall> {
        let number = (0..LIMIT).find(|&number| self.name_of(number) == Some(name))?;
        Some(Syscall { abi: self, number })
    }
}

/// One system call of one ABI. It displays by name where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Syscall {
    abi: Abi,
    number: usize,
}

impl Syscall {
    /// Parses `[ABI:]NAME` or `[ABI:]NUMBER`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase();
        let (abi, call) = match text.split_once(':') {
            Some((abi, call)) => (Abi::parse(abi)?, call),
            None => (Abi::X86_64, text.as_str()),
        };
        if let Some(number) = crate::value::number(call) {
            let number = usize::try_from(number)?;
            ensure!(number < LIMIT, "system call numbers are below {LIMIT}");
            return Ok(Self { abi, number });
        }
        let name = bare_name(call);
        abi.find(name).with_context(|| {
            match Abi::ALL.into_iter().find_map(|other| other.find(name)) {
                Some(other) => format!("{text:?} is not in this ABI: did you mean {other}?"),
                None => format!("unknown system call {text:?}: check the name or use its number"),
            }
        })
    }

    /// Like [`Self::parse`], but `all:NAME` stands for that call in every ABI that has it.
    pub fn expand(text: &str) -> Result<Vec<Self>> {
        let lower = text.to_ascii_lowercase();
        let Some(name) = lower.strip_prefix("all:") else {
            return Ok(vec![Self::parse(text)?]);
        };
        let calls = Abi::ALL.map(|abi| abi.find(bare_name(name)));
        let calls: Vec<_> = calls.into_iter().flatten().collect();
        ensure!(!calls.is_empty(), "no ABI has a system call named {name:?}");
        Ok(calls)
    }

    /// The form that `exempt_syscalls` takes.
    pub fn numeric(self) -> String {
        format!("{}{}", self.abi.prefix(), self.number)
    }
}

/// Drops what headers and man pages put around a name.
fn bare_name(name: &str) -> &str {
    let name = name.trim_end_matches("(2)").trim_end_matches("()");
    name.trim_start_matches("__nr_").trim_start_matches("sys_")
}

impl fmt::Display for Syscall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.abi.name_of(self.number) {
            Some(name) => write!(f, "{}{name}", self.abi.prefix()),
            None => f.write_str(&self.numeric()),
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
        let calls = Syscall::expand(text).unwrap();
        calls.into_iter().map(Syscall::numeric).collect()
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
        for abi in Abi::ALL {
            for number in 0..LIMIT {
                let call = Syscall { abi, number };
                assert_eq!(Syscall::parse(&call.to_string()).unwrap(), call);
            }
        }
    }

    #[test]
    fn mistakes() {
        for text in ["", "1024", "-1", "arm:1", "x32:", "all:1", "wrte"] {
            assert!(Syscall::expand(text).is_err(), "{text}");
        }
        let error = Syscall::parse("socketcall").unwrap_err();
        assert!(error.to_string().contains("i386:socketcall"));
    }
}
