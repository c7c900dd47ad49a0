// SPDX-License-Identifier: GPL-2.0

//! A task's caches: one for its system calls, and one for each request nested in them.

use core::mem::size_of;
use core::ptr::{self, NonNull};

use crate::abi::Task;
use crate::engine::{Cache, Memory, RegionKind};
use crate::memory::KernelMemory;
use crate::scope::Ticket;
use crate::settings::{Sizes, MIN_BUFFER_SIZE};
use crate::sync::{Lock, Locked};

/// A cache and what the hooks keep with it, at the start of its own metadata head.
///
/// The context at depth 0 stays with its task. Deeper ones last for one scope.
///
/// # Invariants
///
/// `task.cache` is null or the innermost of a task's contexts, and `outer` leads
/// to the others. Only that task's hooks use them, but for `links`.
#[repr(C)]
pub(crate) struct Context {
    /// A scope with this ticket can begin by a shortcut.
    pub(crate) first_ticket: Ticket,
    /// A scope with this ticket has begun, and can go on with claims.
    pub(crate) next_ticket: Ticket,
    /// Payload of this size or more is not copied.
    pub(crate) bulk_size: u64,
    pub(crate) cache: Cache,
    /// In the current scope, if it is being profiled.
    pub(crate) double_fetches: u64,
    depth: u32,
    buffer_size: usize,
    data: Option<NonNull<u8>>,
    outer: *mut Context,
}

/// A context, in the list of all of them: an unload has to free those of tasks
/// that never make another call.
#[repr(C)]
struct Listed {
    context: Context,
    links: Links,
}

struct Links {
    previous: *mut Listed,
    next: *mut Listed,
}

struct List {
    first: *mut Listed,
}

// SAFETY: The links belong to whoever has the list.
unsafe impl Send for List {}

static ALL: Locked<List> = Locked::new(
    Lock::Contexts,
    List {
        first: ptr::null_mut(),
    },
);

const _: () = assert!(size_of::<Listed>() + Cache::MIN_BUFFER <= MIN_BUFFER_SIZE);

impl List {
    /// # Safety
    ///
    /// `item` is valid until it is removed, and is not in the list.
    unsafe fn push(&mut self, item: *mut Listed) {
        // SAFETY: The links of `item` and of every member are ours.
        unsafe {
            (*item).links = Links {
                previous: ptr::null_mut(),
                next: self.first,
            };
            if !self.first.is_null() {
                (*self.first).links.previous = item;
            }
        }
        self.first = item;
    }

    /// # Safety
    ///
    /// `item` is in the list.
    unsafe fn remove(&mut self, item: *mut Listed) {
        // SAFETY: The links of every member are ours.
        unsafe {
            let Links { previous, next } = (*item).links;
            if previous.is_null() {
                self.first = next;
            } else {
                (*previous).links.next = next;
            }
            if !next.is_null() {
                (*next).links.previous = previous;
            }
        }
    }
}

impl Context {
    /// Without a data head it can still record extents.
    fn create(memory: &mut KernelMemory, depth: u32, sizes: &Sizes) -> Option<*mut Self> {
        let size = sizes.buffer_size;
        let head = memory.alloc(RegionKind::Metadata, size)?;
        let data = memory.alloc(RegionKind::Data, size);
        let data_head = match data {
            Some(data) => NonNull::slice_from_raw_parts(data, size),
            None => NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
        };
        let this = head.as_ptr().cast::<Self>();
        // SAFETY: Both buffers are ours. The first is aligned, and by the
        // assertion above has room for a `Listed` and then for the cache's needs.
        unsafe {
            let rest = size.wrapping_sub(size_of::<Listed>());
            let start = NonNull::new_unchecked(head.as_ptr().add(size_of::<Listed>()));
            let metadata = NonNull::slice_from_raw_parts(start, rest);
            this.write(Self {
                first_ticket: Ticket::NEVER,
                next_ticket: Ticket::NEVER,
                bulk_size: sizes.bulk_size,
                cache: Cache::new(metadata, data_head, size, sizes.limits),
                double_fetches: 0,
                depth,
                buffer_size: size,
                data,
                outer: ptr::null_mut(),
            });
            ALL.with(|all| all.push(this.cast()));
        }
        Some(this)
    }

    /// # Safety
    ///
    /// `this` came from `create`, and nothing will use it again.
    unsafe fn destroy(this: *mut Self) {
        let memory = &mut KernelMemory::Available;
        // SAFETY: By the caller's promise. The buffers are those that `create` got.
        unsafe {
            ALL.with(|all| all.remove(this.cast()));
            (*this).cache.clear(memory);
            let size = (*this).buffer_size;
            if let Some(data) = (*this).data {
                memory.free(RegionKind::Data, data, size);
            }
            memory.free(
                RegionKind::Metadata,
                NonNull::new_unchecked(this.cast()),
                size,
            );
        }
    }

    /// Whether it has both head buffers, in the size now wanted.
    pub(crate) fn is_complete(&self, sizes: &Sizes) -> bool {
        self.data.is_some() && self.buffer_size == sizes.buffer_size
    }
}

impl Task {
    /// The innermost context, which may be that of an enclosing scope.
    #[inline(always)]
    pub(crate) fn innermost(&mut self) -> Option<&mut Context> {
        // SAFETY: By the invariant of `Context`.
        unsafe { self.cache.cast::<Context>().as_mut() }
    }

    /// The context at the current scope's depth.
    pub(crate) fn context(&mut self) -> Option<&mut Context> {
        let depth = self.ticket.depth();
        self.innermost().filter(|context| context.depth == depth)
    }

    /// Gives a scope that has not started a complete context, or leaves it with
    /// what it has if memory is short.
    pub(crate) fn provide_context(&mut self, memory: &mut KernelMemory, sizes: &Sizes) {
        if self
            .context()
            .is_some_and(|context| context.is_complete(sizes))
        {
            return;
        }
        let depth = self.ticket.depth();
        let Some(new) = Context::create(memory, depth, sizes) else {
            return;
        };
        if self.context().is_some() {
            self.pop_context();
        }
        // SAFETY: It is new, so nothing else refers to it.
        unsafe { (*new).outer = self.cache.cast() };
        self.cache = new.cast();
        if depth != 0 {
            self.ticket |= Ticket::CLEANUP;
        }
    }

    /// Frees the innermost context, and returns whether there was one.
    pub(crate) fn pop_context(&mut self) -> bool {
        let Some(outer) = self.innermost().map(|context| context.outer) else {
            return false;
        };
        let context = core::mem::replace(&mut self.cache, outer.cast());
        // SAFETY: The task no longer refers to it.
        unsafe { Context::destroy(context.cast()) };
        true
    }
}

/// # Safety
///
/// No task refers to a context, and no hook runs.
pub(crate) unsafe fn free_all() {
    while let Some(first) = NonNull::new(ALL.with(|all| all.first)) {
        // SAFETY: By the caller's promise.
        unsafe { Context::destroy(first.as_ptr().cast()) };
    }
}
