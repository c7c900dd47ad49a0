// SPDX-License-Identifier: GPL-2.0

//! The slab caches that all buffers come from.

use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use kernel::bindings::{self, kmem_cache};
use kernel::prelude::*;

use crate::engine::{Buffer, RegionKind};
use crate::sys::c;
use crate::sys::report::text::Text;

const SIZES: [usize; 7] = [1024, 2048, 4096, 8192, 16384, 32768, 65536];

/// The caches for metadata and for data, by size. Each is made when it is first needed, and kept
/// until unload, since idle tasks hold on to buffers.
static CACHES: [[AtomicPtr<kmem_cache>; 2]; SIZES.len()] =
    [const { [const { AtomicPtr::new(ptr::null_mut()) }; 2] }; SIZES.len()];

/// The place of a cache, and the word for its kind.
fn place(kind: RegionKind, size: usize) -> Option<(&'static AtomicPtr<kmem_cache>, &'static str)> {
    let [metadata, data] = CACHES.get(SIZES.iter().position(|&it| it == size)?)?;
    Some(match kind {
        RegionKind::Metadata => (metadata, "meta"),
        RegionKind::Data => (data, "data"),
    })
}

/// The cache for such buffers, if it has been made. Its objects are aligned to a cache line.
pub(super) fn find(buffer: Buffer) -> Option<NonNull<kmem_cache>> {
    let (place, _) = place(buffer.kind, buffer.size)?;
    NonNull::new(place.load(Ordering::Acquire))
}

/// Makes buffers of this kind and size available. May sleep, and is not for two tasks at once.
pub(crate) fn create(kind: RegionKind, size: usize) -> Result {
    let (place, kind) = place(kind, size).ok_or(EINVAL)?;
    if place.load(Ordering::Acquire).is_null() {
        let mut name = Text::new([0; 48]);
        name.set(format_args!("firstfetch_{kind}_{size}\0"));
        // SAFETY: The name has room for its NUL, and is copied. The cache is destroyed before the
        // module goes.
        let cache = unsafe { c::ff_slab_create(name.as_bytes().as_ptr().cast(), size as u32) };
        let cache = NonNull::new(cache).ok_or(ENOMEM)?;
        place.store(cache.as_ptr(), Ordering::Release);
    }
    Ok(())
}

/// # Safety
///
/// Every buffer has been freed, and no more will be asked for.
pub(crate) unsafe fn destroy_all() {
    for place in CACHES.iter().flatten() {
        // SAFETY: The cache is empty and unused, or null, which is allowed.
        unsafe { bindings::kmem_cache_destroy(place.swap(ptr::null_mut(), Ordering::Relaxed)) };
    }
}
