// SPDX-License-Identifier: GPL-2.0

//! The flags of clone, clone3 and unshare.

use std::fmt;

/// libc's flags are `int`s, and `CLONE_IO` is negative.
const fn bits(flags: libc::c_int) -> u64 {
    flags as u32 as u64
}

// Only clone3 has room for these.
const CLEAR_SIGHAND: u64 = 1 << 32;
const INTO_CGROUP: u64 = 1 << 33;

/// What fork, posix_spawn and pthread_create use.
const ORDINARY: u64 = CLEAR_SIGHAND
    | bits(
        libc::CLONE_VM
            | libc::CLONE_FS
            | libc::CLONE_FILES
            | libc::CLONE_SIGHAND
            | libc::CLONE_PIDFD
            | libc::CLONE_VFORK
            | libc::CLONE_THREAD
            | libc::CLONE_SYSVSEM
            | libc::CLONE_SETTLS
            | libc::CLONE_PARENT_SETTID
            | libc::CLONE_CHILD_CLEARTID
            | libc::CLONE_DETACHED
            | libc::CLONE_CHILD_SETTID,
    );

const NAMES: &[(&str, u64)] = &[
    ("CLONE_NEWCGROUP", bits(libc::CLONE_NEWCGROUP)),
    ("CLONE_NEWIPC", bits(libc::CLONE_NEWIPC)),
    ("CLONE_NEWNET", bits(libc::CLONE_NEWNET)),
    ("CLONE_NEWNS", bits(libc::CLONE_NEWNS)),
    ("CLONE_NEWPID", bits(libc::CLONE_NEWPID)),
    ("CLONE_NEWTIME", bits(libc::CLONE_NEWTIME)),
    ("CLONE_NEWUSER", bits(libc::CLONE_NEWUSER)),
    ("CLONE_NEWUTS", bits(libc::CLONE_NEWUTS)),
    ("CLONE_INTO_CGROUP", INTO_CGROUP),
    ("CLONE_IO", bits(libc::CLONE_IO)),
    ("CLONE_PARENT", bits(libc::CLONE_PARENT)),
    ("CLONE_PTRACE", bits(libc::CLONE_PTRACE)),
    ("CLONE_UNTRACED", bits(libc::CLONE_UNTRACED)),
];

/// One flag that needs a rule.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CloneFlag(u64);

impl CloneFlag {
    /// Takes a name in either case, with or without `CLONE_`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let upper = text.to_ascii_uppercase();
        let full = format!("CLONE_{}", upper.strip_prefix("CLONE_").unwrap_or(&upper));
        let found = NAMES.iter().find(|(name, _)| *name == full);
        found.map(|&(_, bit)| Self(bit)).ok_or_else(|| {
            let names: Vec<_> = NAMES.iter().map(|&(name, _)| name).collect();
            let names = names.join(" ");
            format!("{text:?} is not one of the flags that need a rule: {names}")
        })
    }

    pub fn bit(&self) -> u64 {
        self.0
    }

    /// Those of `flags` that need a rule, unknown ones included.
    pub fn split(flags: u64) -> impl Iterator<Item = Self> {
        (0..u64::BITS)
            .map(|shift| Self(1 << shift))
            .filter(move |flag| flags & !ORDINARY & flag.0 != 0)
    }
}

impl fmt::Display for CloneFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.iter().find(|&&(_, bit)| bit == self.0) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{:#x}", self.0),
        }
    }
}
