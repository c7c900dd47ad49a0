// SPDX-License-Identifier: GPL-2.0

//! A variant's memory, as it is now. A read here is no fetch, and fixes nothing.

use std::io::IoSlice;

use nix::errno::Errno;
use nix::sys::uio::{process_vm_writev, RemoteIoVec};
use nix::unistd::Pid;

use crate::halt::Result;
use crate::sys;

pub const PAGE: usize = 4096;

pub fn span(address: u64, len: usize) -> RemoteIoVec {
    RemoteIoVec {
        base: address as usize,
        len,
    }
}

#[derive(Clone, Copy)]
pub struct Memory(pub Pid);

impl Memory {
    /// Appends the bytes of `spans`, and says whether all of them are readable.
    pub fn read_onto(self, spans: &[RemoteIoVec], bytes: &mut Vec<u8>) -> Result<bool> {
        let wanted = spans.iter().map(|span| span.len).sum();
        Ok(wanted == 0 || is_whole(sys::read_onto(self.0, spans, wanted, bytes), wanted)?)
    }

    pub fn read(self, spans: &[RemoteIoVec]) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        Ok(self.read_onto(spans, &mut bytes)?.then_some(bytes))
    }

    /// Whether all of `bytes` could be written.
    pub fn write(self, spans: &[RemoteIoVec], bytes: &[u8]) -> Result<bool> {
        let moved = process_vm_writev(self.0, &[IoSlice::new(bytes)], spans);
        is_whole(moved, bytes.len())
    }
}

fn is_whole(moved: nix::Result<usize>, wanted: usize) -> Result<bool> {
    match moved {
        Err(Errno::EFAULT) => Ok(false),
        moved => Ok(moved? == wanted),
    }
}
