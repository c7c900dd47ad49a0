// SPDX-License-Identifier: GPL-2.0

//! The engine's memory: slab caches, charged to the task, and page references.

use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use kernel::c_str;
use kernel::prelude::*;

use crate::engine::{Memory, RegionKind, PAGE_SIZE};
use crate::glue;
use crate::stats::Counter;

/// The two slab caches for one `buffer_size`. They are made when that size is
/// first chosen, and kept until unload, since idle tasks hold on to buffers.
struct Slabs {
    size: usize,
    metadata: Slab,
    data: Slab,
}

struct Slab {
    name: &'static CStr,
    cache: AtomicPtr<c_void>,
}

macro_rules! slabs {
    ($($size:literal),*) => {
        [$(Slabs {
            size: $size,
            metadata: Slab::new(c_str!(concat!("firstfetch_meta_", $size))),
            data: Slab::new(c_str!(concat!("firstfetch_data_", $size))),
        }),*]
    };
}

static SLABS: [Slabs; 7] = slabs![1024, 2048, 4096, 8192, 16384, 32768, 65536];

impl Slab {
    const fn new(name: &'static CStr) -> Self {
        let cache = AtomicPtr::new(ptr::null_mut());
        Self { name, cache }
    }

    fn get(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.cache.load(Ordering::Acquire))
    }
}

fn slabs_of(size: usize) -> Option<&'static Slabs> {
    SLABS.iter().find(|slabs| slabs.size == size)
}

fn slab_for(region: RegionKind, size: usize) -> Option<NonNull<c_void>> {
    match region {
        RegionKind::Metadata => slabs_of(size)?.metadata.get(),
        RegionKind::Data => slabs_of(size)?.data.get(),
    }
}

/// Makes buffers of `size` available. The caller holds the settings lock.
pub(crate) fn create_slabs(size: usize) -> Result {
    let slabs = slabs_of(size).ok_or(EINVAL)?;
    for slab in [&slabs.metadata, &slabs.data] {
        if slab.get().is_none() {
            // SAFETY: The name is static, and the cache is destroyed before unload.
            let cache = unsafe { glue::ff_slab_create(slab.name.as_char_ptr(), size as _) };
            slab.cache.store(cache, Ordering::Release);
            slab.get().ok_or(ENOMEM)?;
        }
    }
    Ok(())
}

/// # Safety
///
/// Every buffer has been freed, and no more will be asked for.
pub(crate) unsafe fn destroy_slabs() {
    for slab in SLABS
        .iter()
        .flat_map(|slabs| [&slabs.metadata, &slabs.data])
    {
        // SAFETY: The cache is unused, or null, which is allowed.
        unsafe { glue::ff_slab_destroy(slab.cache.swap(ptr::null_mut(), Ordering::Relaxed)) };
    }
}

/// Whether an allocation can wait for memory to be reclaimed.
pub(crate) fn may_sleep() -> bool {
    // SAFETY: No precondition.
    unsafe { glue::ff_may_sleep() }
}

/// The kernel's memory, as far as the current context can have it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KernelMemory {
    /// Allocates, and sleeps for it if the fetch could.
    Available,
    /// Neither allocates nor frees: a tracer may have interrupted the allocator.
    OffLimits,
}

// SAFETY: Slab objects have the size asked for and are aligned to a cache line.
// A page with a reference is not freed.
unsafe impl Memory for KernelMemory {
    fn alloc(&mut self, region: RegionKind, size: usize) -> Option<NonNull<u8>> {
        if *self == Self::OffLimits {
            return None;
        }
        // SAFETY: A slab cache lives until unload.
        let buffer =
            NonNull::new(unsafe { glue::ff_slab_alloc(slab_for(region, size)?.as_ptr()) })?;
        Counter::BytesHeld.add(size);
        Some(buffer)
    }

    unsafe fn free(&mut self, region: RegionKind, buffer: NonNull<u8>, size: usize) {
        if let Some(slab) = slab_for(region, size) {
            // SAFETY: The buffer came from this cache, and is no longer used.
            unsafe { glue::ff_slab_free(slab.as_ptr(), buffer.as_ptr()) };
            Counter::BytesHeld.subtract(size);
        }
    }

    unsafe fn pin(&mut self, byte: *const u8) {
        // SAFETY: A stable destination is in a refcounted page that its site holds.
        unsafe { glue::ff_get_page(byte) };
        Counter::Pins.add(1);
        Counter::BytesHeld.add(PAGE_SIZE);
    }

    unsafe fn unpin(&mut self, byte: *const u8) {
        // SAFETY: `pin` took this reference.
        unsafe { glue::ff_put_page(byte) };
        Counter::BytesHeld.subtract(PAGE_SIZE);
    }
}
