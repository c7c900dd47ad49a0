// SPDX-License-Identifier: GPL-2.0

//! The slow path: any fetch, through the whole engine.

use core::ffi::c_int;
use core::ptr::{self, NonNull};

use kernel::bindings::EFAULT;
use kernel::pr_notice;

use crate::abi::{flags, ReadResult, ReadStatus, Task};
use crate::admit::Denied;
use crate::detector::{self, Incident};
use crate::engine::{
    Change, Event, Fetch, Host, Memory, Origin, Outcome, Purpose, RegionKind, Staging, Status,
    Until, UserAddr,
};
use crate::glue;
use crate::memory::{self, KernelMemory};
use crate::scope::{current_syscall, Ticket};
use crate::stats::{self, Counter};
use crate::text::{Caller, Limit};

/// To its caller, a refused fetch looks like a fault.
pub(crate) const REFUSAL: c_int = -(EFAULT as c_int);

/// Where the present value of the bytes comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    User,
    /// `get_user()` has read them already.
    Register([u8; 8]),
}

/// A read, as the kernel asked for it.
pub(crate) struct Request {
    pub(crate) dst: Option<NonNull<u8>>,
    pub(crate) src: UserAddr,
    pub(crate) len: usize,
    /// Any of [`flags`].
    pub(crate) how: u32,
    pub(crate) source: Source,
}

impl Request {
    fn is(&self, flags: u32) -> bool {
        self.how & flags != 0
    }

    fn is_monitor(&self) -> bool {
        self.is(flags::TRACER | flags::SUPERVISOR)
    }

    fn to_fetch(&self, task: &mut Task) -> Fetch {
        let (ticket, payload) = (task.ticket, task.payload);
        let bulk_size = task
            .innermost()
            .map_or(u64::MAX, |context| context.bulk_size);
        let plain_copy = self.how == 0 && matches!(self.source, Source::User);
        let (purpose, staging) = if self.is_monitor() {
            (Purpose::Monitor, Staging::Private)
        } else if !plain_copy || !payload.is_declared() {
            (Purpose::Argument, Staging::Private)
        } else if payload.size() < bulk_size {
            (Purpose::Payload, Staging::Private)
        } else if payload.is_stable() {
            (Purpose::Payload, Staging::Stable)
        } else {
            (Purpose::Payload, Staging::Direct)
        };
        let watched = ticket.has(Ticket::WATCH) && !self.is_monitor();
        Fetch {
            addr: self.src,
            len: self.len,
            dst: self.dst,
            until: match self.how & (flags::STRING | flags::ZEROES) {
                0 => Until::End,
                flags::STRING => Until::Zero,
                _ => Until::NonZero,
            },
            purpose,
            staging,
            origin: if watched {
                detector::origin()
            } else {
                Origin::default()
            },
            enforce: !ticket.has(Ticket::DETECT),
        }
    }
}

/// The engine's host for one fetch.
struct Kernel<'a> {
    memory: KernelMemory,
    source: Source,
    fetch: &'a Fetch,
    ticket: Ticket,
    nr: c_int,
    doubled: bool,
    changed: bool,
}

// SAFETY: Everything is left to `KernelMemory`.
unsafe impl Memory for Kernel<'_> {
    fn alloc(&mut self, region: RegionKind, size: usize) -> Option<NonNull<u8>> {
        self.memory.alloc(region, size)
    }

    unsafe fn free(&mut self, region: RegionKind, buffer: NonNull<u8>, size: usize) {
        // SAFETY: The same condition.
        unsafe { self.memory.free(region, buffer, size) }
    }

    unsafe fn pin(&mut self, byte: *const u8) {
        // SAFETY: The same condition.
        unsafe { self.memory.pin(byte) }
    }

    unsafe fn unpin(&mut self, byte: *const u8) {
        // SAFETY: The same condition.
        unsafe { self.memory.unpin(byte) }
    }
}

// SAFETY: Both sources return how many of the `len` bytes they have written.
unsafe impl Host for Kernel<'_> {
    #[inline(always)]
    unsafe fn read(&mut self, dst: *mut u8, src: UserAddr, len: usize) -> usize {
        let Source::Register(word) = &self.source else {
            // SAFETY: `dst` has room, and the engine reads only within the checked fetch.
            return unsafe { glue::ff_read(dst, src.0, len) };
        };
        let offset = src.0.wrapping_sub(self.fetch.addr.0);
        let bytes = word
            .get(offset..offset.saturating_add(len))
            .unwrap_or_default();
        // SAFETY: `dst` has room for `len` bytes, and these are no more.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), dst, bytes.len()) };
        bytes.len()
    }

    #[inline(always)]
    fn notify(&mut self, event: Event) {
        match event {
            Event::Extent => Counter::Extents.add(1),
            Event::TreeConversion => Counter::TreeConversions.add(1),
            Event::DoubleFetch(overlap) => {
                self.changed |= overlap.change == Change::Changed;
                // That the kernel reads what a monitor has read is no bug.
                if overlap.first_purpose == Purpose::Monitor
                    || self.fetch.purpose == Purpose::Monitor
                {
                    return;
                }
                self.doubled = true;
                if self.ticket.has(Ticket::WATCH) {
                    detector::observe(&Incident {
                        overlap,
                        second: self.fetch,
                        ticket: self.ticket,
                        caller: Caller(current_syscall(self.nr)),
                    });
                }
            }
        }
    }
}

/// # Safety
///
/// The request is one that the kernel made of a hook, with `task`.
#[inline(always)]
pub(crate) unsafe fn read(task: &mut Task, request: Request) -> ReadResult {
    let enforce = !task.ticket.has(Ticket::DETECT);
    if request.is(flags::SUPERVISOR) && !enforce {
        return ReadStatus::Bypass.into();
    }
    let mut memory = if request.is(flags::TRACER) {
        KernelMemory::OffLimits
    } else {
        KernelMemory::Available
    };
    let outcome = match task.admit(&mut memory, request.is_monitor()) {
        // SAFETY: By the caller's promise, and the scope has started.
        Ok(()) => unsafe { fetch(task, &request, memory) },
        Err(Denied::Exempt) => return ReadStatus::Bypass.into(),
        Err(Denied::Refused) if enforce => return ReadStatus::Refused.into(),
        Err(_) => None,
    };
    let Outcome { len, status } = outcome.unwrap_or(Outcome {
        len: 0,
        status: Status::NoMemory,
    });
    let status = match status {
        Status::Done => ReadStatus::Done,
        Status::Found => ReadStatus::Found,
        Status::Fault => ReadStatus::Fault,
        _ if !enforce => ReadStatus::Bypass,
        _ if request.is_monitor() => ReadStatus::Refused,
        _ => fall_short(task, status, len),
    };
    ReadResult { len, status }
}

/// # Safety
///
/// As for [`read`], and the scope has started.
#[inline(always)]
unsafe fn fetch(task: &mut Task, request: &Request, memory: KernelMemory) -> Option<Outcome> {
    let fetch = request.to_fetch(task);
    let mut host = Kernel {
        memory,
        source: request.source,
        fetch: &fetch,
        ticket: task.ticket,
        nr: task.nr,
        doubled: false,
        changed: false,
    };
    let context = task.innermost()?;
    // SAFETY: The destination is the kernel's, and stable only if its site says so.
    let outcome = unsafe { context.cache.fetch(&mut host, fetch) };
    stats::count_fetch();
    if host.doubled {
        Counter::DoubleFetches.add(1);
        context.double_fetches = context.double_fetches.wrapping_add(1);
    }
    if host.changed {
        Counter::Changed.add(1);
    }
    if context.cache.is_borrowing() && !host.ticket.has(Ticket::CLEANUP) {
        task.set_ticket(host.ticket | Ticket::CLEANUP);
    }
    Some(outcome)
}

/// Decides what becomes of a fetch that the engine gave up after `len` bytes.
#[cold]
fn fall_short(task: &mut Task, why: Status, len: usize) -> ReadStatus {
    // An atomic fetch cannot reclaim, so its failure is no verdict. It ends as if
    // a page were missing, and its caller's retry gets one chance to find memory.
    if why == Status::NoMemory && !task.ticket.has(Ticket::STARVED) && !memory::may_sleep() {
        task.ticket |= Ticket::STARVED;
        return ReadStatus::Fault;
    }
    refuse(task, why);
    // What was delivered is a short read. The refusal meets the next fetch.
    if len == 0 {
        ReadStatus::Refused
    } else {
        ReadStatus::Fault
    }
}

fn refuse(task: &mut Task, why: Status) {
    task.ticket |= Ticket::REFUSED;
    Counter::Refused.add(1);
    if Limit::Refusals.allows() {
        let why = match why {
            Status::Lost => "its first value was not kept",
            _ => "there is no memory to remember it",
        };
        // No task name: it could make this line look like a kernel report.
        let caller = Caller(current_syscall(task.nr));
        pr_notice!(
            "refused a fetch in {caller}, pid {}: {why}\n",
            kernel::current!().pid()
        );
    }
}

/// Gets ready for an atomic copy, or says that it would be refused.
pub(crate) fn reserve(task: &mut Task) -> c_int {
    let memory = &mut KernelMemory::Available;
    let enforce = !task.ticket.has(Ticket::DETECT);
    let ready = match task.admit(memory, false) {
        Err(Denied::Exempt) => return 0,
        Err(Denied::Refused) => return if enforce { REFUSAL } else { 0 },
        Err(Denied::NoMemory) => false,
        Ok(()) => task.innermost().is_some_and(|context| {
            context.cache.reserve(memory);
            context.cache.has_reserve()
        }),
    };
    if ready {
        let borrowing = task
            .innermost()
            .is_some_and(|context| context.cache.is_borrowing());
        let ticket = task.ticket.without(Ticket::STARVED);
        task.set_ticket(if borrowing {
            ticket | Ticket::CLEANUP
        } else {
            ticket
        });
    } else if task.ticket.has(Ticket::STARVED) {
        refuse(task, Status::NoMemory);
        return REFUSAL;
    }
    0
}
