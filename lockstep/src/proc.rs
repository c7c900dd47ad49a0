// SPDX-License-Identifier: GPL-2.0

//! What `/proc` knows of a variant.

use std::ops::Range;
use std::path::PathBuf;
use std::{fs, io};

use nix::unistd::Pid;

/// Task names and paths need not be UTF-8.
fn read(pid: Pid, file: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}"))?).into_owned())
}

fn malformed(file: &str) -> io::Error {
    io::Error::other(format!("cannot make sense of /proc/PID/{file}"))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits.trim(), 16).ok()
}

pub fn program(pid: Pid) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// The value that a variable had when the program started.
pub fn variable(pid: Pid, name: &str) -> io::Result<Option<Vec<u8>>> {
    let environment = fs::read(format!("/proc/{pid}/environ"))?;
    let mut entries = environment.rsplit(|&byte| byte == 0);
    let value = entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    Ok(value.map(<[u8]>::to_vec))
}

pub struct Mapping {
    pub range: Range<u64>,
    pub is_shared: bool,
    /// A path, a name such as `[stack]`, or nothing.
    pub name: String,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        Some(Self {
            range: hex(start)?..hex(end)?,
            is_shared: fields.next()?.ends_with('s'),
            name: fields.nth(3).unwrap_or("").trim_start().to_owned(),
        })
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }
}

pub fn mappings(pid: Pid) -> io::Result<Vec<Mapping>> {
    let parsed: Option<_> = read(pid, "maps")?.lines().map(Mapping::parse).collect();
    parsed.ok_or_else(|| malformed("maps"))
}

/// Sets of signals, with signal 1 in bit 0.
pub struct SignalState {
    pending: u64,
    blocked: u64,
    caught: u64,
}

impl SignalState {
    pub fn of(pid: Pid) -> io::Result<Self> {
        let status = read(pid, "status")?;
        let set = |key| {
            let digits = status.lines().find_map(|line| line.strip_prefix(key));
            digits.and_then(hex).ok_or_else(|| malformed("status"))
        };
        Ok(Self {
            pending: set("SigPnd:")? | set("ShdPnd:")?,
            blocked: set("SigBlk:")?,
            caught: set("SigCgt:")?,
        })
    }

    pub fn catches(&self, signal: i32) -> bool {
        self.caught >> (signal - 1) & 1 != 0
    }

    pub fn is_pending(&self, signal: i32) -> bool {
        self.pending >> (signal - 1) & 1 != 0
    }

    /// Whether a handler will run before any more of the program does.
    pub fn has_handler_due(&self) -> bool {
        self.pending & !self.blocked & self.caught != 0
    }
}
