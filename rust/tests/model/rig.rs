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
    /// How the last payload claim was held.
    pub staged_as: Option<Staged>,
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
            staged_as: None,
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
        let cache = &mut self.cache;
        // SAFETY: The caller says when an operation may begin this way. Each slot is
        // filled or retracted, and the destination has room.
        let read = unsafe {
            match fetch.staging {
                Staging::Private if first => {
                    let slot = Some(cache.first_slot()).filter(|slot| len <= slot.len())?;
                    let read = self.host.read(slot.as_ptr().cast(), addr, len);
                    dst.copy_from(slot.as_ptr().cast(), read);
                    cache.begin_with(addr, read, purpose);
                    read
                }
                Staging::Private => {
                    let slot = cache.claim(addr, len, purpose)?;
                    let read = self.host.read(slot, addr, len);
                    dst.copy_from(slot, read);
                    cache.retract(len - read);
                    read
                }
                staging => {
                    if first {
                        cache.rewind();
                    }
                    let stable = (staging == Staging::Stable).then_some(dst.cast_const());
                    self.stream(fetch, stable)?
                }
            }
        };
        let status = if read == len {
            Status::Done
        } else {
            Status::Fault
        };
        Some(Outcome { len: read, status })
    }

    /// Claims payload. An extent is cut to half, and stretched again as by a stream.
    fn stream(&mut self, fetch: Fetch, stable: Option<*const u8>) -> Option<usize> {
        let Fetch { addr, len, .. } = fetch;
        // SAFETY: The destination has room. The claim is cut or stretched to what was read.
        unsafe {
            let staged = self
                .cache
                .claim_payload(&mut self.host, addr, len, stable)?;
            self.staged_as = Some(staged);
            assert!(self.cache.gap_end().0 >= addr.0 + len);
            let read = self.host.read(fetch.dst?.as_ptr(), addr, len);
            if staged == Staged::Pinned {
                self.cache.retract(len - read);
            } else {
                self.cache.retract(len - read / 2);
                self.cache.stretch(UserAddr(addr.0 + read));
            }
            Some(read)
        }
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
