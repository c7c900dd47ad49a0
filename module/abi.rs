// SPDX-License-Identifier: GPL-2.0

//! The types of `<linux/firstfetch_hooks.h>`. `glue/task.c` checks the layout.

use core::ffi::{c_int, c_void};

use crate::engine::UserAddr;
use crate::scope::Ticket;

/// `struct firstfetch_task`. A hook has it to itself, but for the gate, which
/// it never touches.
#[repr(C)]
pub(crate) struct Task {
    pub(crate) ticket: Ticket,
    _gate: u32,
    pub(crate) payload: Payload,
    /// The innermost `Context`, or null.
    pub(crate) cache: *mut c_void,
    pub(crate) nr: c_int,
    pub(crate) stream: Stream,
}

/// `struct firstfetch_stream`: payload that the kernel copies without a hook.
#[repr(C)]
pub(crate) struct Stream {
    pub(crate) next: UserAddr,
    pub(crate) end: UserAddr,
}

/// What the call site has declared about the copy in progress.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Payload(u64);

impl Payload {
    const STABLE: u64 = 1 << 63;

    pub(crate) fn is_declared(self) -> bool {
        self.0 != 0
    }

    pub(crate) fn size(self) -> u64 {
        self.0 & !Self::STABLE
    }

    /// Whether the destination can be pinned. A page that is mapped just for
    /// the copy cannot be replayed from at the same address.
    pub(crate) fn is_stable(self) -> bool {
        self.0 & Self::STABLE != 0 && cfg!(not(CONFIG_DEBUG_KMAP_LOCAL_FORCE_MAP))
    }
}

/// The `flags` of a read.
pub(crate) mod flags {
    pub(crate) const STRING: u32 = 0x1;
    pub(crate) const ZEROES: u32 = 0x2;
    pub(crate) const TRACER: u32 = 0x4;
    pub(crate) const SUPERVISOR: u32 = 0x8;
}

/// `enum firstfetch_event`.
pub(crate) mod event {
    pub(crate) const RESERVE: u32 = 0;
    pub(crate) const UNSTAGE: u32 = 1;
    pub(crate) const END: u32 = 2;
    pub(crate) const EXIT: u32 = 3;
    pub(crate) const PREPARE: u32 = 4;
}

/// `enum firstfetch_status`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub(crate) enum ReadStatus {
    Done,
    Found,
    Fault,
    Refused,
    Bypass,
    Stream,
}

/// `struct firstfetch_result` as the kernel sees it, and `struct ff_result`.
///
/// Here and in [`Word`] the second member fills its register, of which the kernel
/// reads the low half. With padding, the compiler would not make tail calls.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ReadResult {
    pub(crate) len: usize,
    pub(crate) status: ReadStatus,
}

impl From<ReadStatus> for ReadResult {
    fn from(status: ReadStatus) -> Self {
        Self { len: 0, status }
    }
}

/// `struct firstfetch_word`.
#[repr(C)]
pub(crate) struct Word {
    pub(crate) value: u64,
    pub(crate) error: i64,
}
