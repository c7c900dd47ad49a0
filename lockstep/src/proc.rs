// SPDX-License-Identifier: GPL-2.0

//! What `/proc` knows of a variant.

use std::ops::Range;
use std::os::fd::RawFd;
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
    is_shared: bool,
    /// Where it starts in its file.
    pub offset: u64,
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
            offset: hex(fields.next()?)?,
            name: fields.nth(2).unwrap_or("").trim_start().to_owned(),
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

/// Whether a shared mapping lies in `range`.
pub fn is_shared(pid: Pid, range: &Range<u64>) -> io::Result<bool> {
    let all = mappings(pid)?;
    Ok(all.iter().any(|it| it.is_shared && it.overlaps(range)))
}

/// A program that finds itself in this file does so in the leader only. Those that look, such as
/// grep for the end of its stack, manage without.
pub fn is_own_maps(path: &[u8], pid: Pid) -> bool {
    let process = path
        .strip_prefix(b"/proc/")
        .and_then(|it| it.strip_suffix(b"/maps"));
    process.is_some_and(|it| {
        matches!(it, b"self" | b"thread-self") || it == pid.to_string().as_bytes()
    })
}

pub fn is_signalfd(pid: Pid, fd: RawFd) -> bool {
    let target = fs::read_link(format!("/proc/{pid}/fd/{fd}"));
    target.is_ok_and(|it| it.as_os_str() == "anon_inode:[signalfd]")
}

fn field<'a>(status: &'a str, key: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(key))
}

/// How many descriptors the process's table has room for.
pub fn table_size(pid: Pid) -> io::Result<usize> {
    let size = field(&read(pid, "status")?, "FDSize:").and_then(|it| it.trim().parse().ok());
    size.ok_or_else(|| malformed("status"))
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
            field(&status, key)
                .and_then(hex)
                .ok_or_else(|| malformed("status"))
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
