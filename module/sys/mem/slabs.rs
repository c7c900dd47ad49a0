// SPDX-License-Identifier: GPL-2.0

//! The slab caches that all buffers come from.

use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use kernel::bindings::kmem_cache;
use kernel::c_str;
use kernel::prelude::*;

use crate::engine::{Buffer, RegionKind};
use crate::sys::c;

/// The two caches for one size. They are made when that size is first needed, and kept until
/// unload, since idle tasks hold on to buffers.
struct Slabs {
    size: usize,
    metadata: Slab,
    data: Slab,
}

struct Slab {
    name: &'static CStr,
    cache: AtomicPtr<kmem_cache>,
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

    fn of(kind: RegionKind, size: usize) -> Option<&'static Self> {
        let slabs = SLABS.iter().find(|slabs| slabs.size == size)?;
        Some(match kind {
            RegionKind::Metadata => &slabs.metadata,
            RegionKind::Data => &slabs.data,
        })
    }
}

/// The cache for such buffers, if it has been made. Its objects are aligned to a cache line.
pub(super) fn find(buffer: Buffer) -> Option<NonNull<kmem_cache>> {
    NonNull::new(
        Slab::of(buffer.kind, buffer.size)?
            .cache
            .load(Ordering::Acquire),
    )
}

/// Makes buffers of this kind and size available. May sleep, and is not for two tasks at once.
pub(crate) fn create(kind: RegionKind, size: usize) -> Result {
    let slab = Slab::of(kind, size).ok_or(EINVAL)?;
    if slab.cache.load(Ordering::Acquire).is_null() {
        // SAFETY: The name is static, and the cache is destroyed before the module goes.
        let cache = unsafe { c::ff_slab_create(slab.name.as_char_ptr(), size as u32) };
        let cache = NonNull::new(cache).ok_or(ENOMEM)?;
        slab.cache.store(cache.as_ptr(), Ordering::Release);
    }
    Ok(())
}

/// # Safety
///
/// Every buffer has been freed, and no more will be asked for.
pub(crate) unsafe fn destroy_all() {
    for slab in SLABS
        .iter()
        .flat_map(|slabs| [&slabs.metadata, &slabs.data])
    {
        // SAFETY: The cache is empty and unused, or null, which is allowed.
        unsafe { c::ff_slab_destroy(slab.cache.swap(ptr::null_mut(), Ordering::Relaxed)) };
    }
}
