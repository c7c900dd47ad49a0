// SPDX-License-Identifier: GPL-2.0

//! A cache with its head buffers and its host, behind a safe interface.

use std::ptr::NonNull;

use firstfetch_engine::*;

use super::host::{TestHost, POISON};

pub const BUFFER_SIZE: usize = 1024;

/// Room for the longest fetch of any test, at any offset into a page.
#[repr(C, align(4096))]
pub struct Pages(pub [u8; 3 * PAGE_SIZE]);

pub struct Rig {
    pub cache: Cache,
    pub host: TestHost,
    /// Destinations, which live as long as the operation in case they are pinned.
    pub staged: Vec<NonNull<Pages>>,
    heads: [NonNull<[u64]>; 2],
}

impl Rig {
    pub fn new(limits: Limits, data_head: usize) -> Self {
        let heads = [BUFFER_SIZE, data_head]
            .map(|size| NonNull::from(Box::leak(vec![0u64; size / 8].into_boxed_slice())));
        let [metadata, data] =
            heads.map(|head| NonNull::slice_from_raw_parts(head.cast(), head.len() * 8));
        Self {
            // SAFETY: The heads are aligned, large enough, and freed after the cache's last use.
            cache: unsafe { Cache::new(metadata, data, BUFFER_SIZE, limits) },
            host: TestHost::default(),
            staged: Vec::new(),
            heads,
        }
    }

    /// A poisoned destination, `offset` bytes into a new page or the last one.
    pub fn destination(&mut self, offset: usize, new_page: bool) -> NonNull<u8> {
        if new_page || self.staged.is_empty() {
            self.staged.push(NonNull::from(Box::leak(Box::new(Pages(
                [POISON; 3 * PAGE_SIZE],
            )))));
        }
        let pages = self.staged.last().unwrap().as_ptr().cast::<u8>();
        NonNull::new(pages.wrapping_add(offset)).unwrap()
    }

    pub fn fetch(&mut self, fetch: Fetch) -> Outcome {
        // SAFETY: A destination comes from `destination`, and the tests keep to its size.
        unsafe { self.cache.fetch(&mut self.host, fetch) }
    }

    /// Serves `fetch` as the module's fast paths do, if the cache lets it.
    pub fn claim(&mut self, fetch: Fetch, first: bool) -> Option<Outcome> {
        let Fetch {
            addr, len, purpose, ..
        } = fetch;
        let dst = fetch.dst?.as_ptr();
        // SAFETY: The caller says when a first claim is allowed. Each slot is filled
        // or retracted, and the destination has room.
        let read = unsafe {
            let slot = match fetch.staging {
                Staging::Private if first => self.cache.claim_first(addr, len, purpose)?,
                Staging::Private => self.cache.claim(addr, len, purpose)?,
                _ if first => return None,
                staging => {
                    let stable = (staging == Staging::Stable).then_some(dst.cast_const());
                    self.cache.claim_payload(addr, len, stable).then_some(dst)?
                }
            };
            let read = self.host.read(slot, addr, len);
            slot.copy_to(dst, read);
            self.cache.retract(len - read);
            read
        };
        let status = if read == len {
            Status::Done
        } else {
            Status::Fault
        };
        Some(Outcome { len: read, status })
    }

    pub fn free_staged(&mut self) {
        for pages in self.staged.drain(..) {
            // SAFETY: It came from a box.
            drop(unsafe { Box::from_raw(pages.as_ptr()) });
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.cache.clear(&mut self.host);
        self.free_staged();
        for head in self.heads {
            // SAFETY: It came from a box, and the cache is done with it.
            drop(unsafe { Box::from_raw(head.as_ptr()) });
        }
    }
}
