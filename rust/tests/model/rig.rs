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
    /// The operation has only made notes so far.
    pub noting: bool,
    heads: [NonNull<[u64]>; 2],
}

impl Rig {
    pub fn new(limits: Limits, data_head: usize) -> Self {
        Self::with_heads(limits, BUFFER_SIZE, data_head)
    }

    pub fn with_heads(limits: Limits, metadata_head: usize, data_head: usize) -> Self {
        let heads = [metadata_head, data_head]
            .map(|size| NonNull::from(Box::leak(vec![0u64; size / 8].into_boxed_slice())));
        let [metadata, data] =
            heads.map(|head| NonNull::slice_from_raw_parts(head.cast(), head.len() * 8));
        Self {
            // SAFETY: The heads are aligned, large enough, and freed after the cache's last use.
            cache: unsafe { Cache::new(metadata, data, BUFFER_SIZE, limits) },
            host: TestHost::default(),
            staged: Vec::new(),
            staged_as: None,
            noting: false,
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

    /// Turns any notes into ranges, as must be done before the cache is used otherwise.
    pub fn settle(&mut self) {
        if std::mem::take(&mut self.noting) {
            // SAFETY: There have only been notes, and their slots were filled.
            unsafe { self.cache.index_notes() };
            assert!(self.cache.has_reserve());
        }
    }

    pub fn fetch(&mut self, fetch: Fetch) -> Outcome {
        self.settle();
        // SAFETY: A destination comes from `destination`, and the tests keep to its size.
        unsafe { self.cache.fetch(&mut self.host, fetch) }
    }

    /// Serves `fetch` as the module's fast paths do, if the cache lets it.
    pub fn claim(&mut self, fetch: Fetch, first: bool) -> Option<Outcome> {
        self.noting &= !first;
        let len = match fetch.staging {
            Staging::Private => self.note(fetch, first).or_else(|| {
                self.settle();
                (!first).then(|| self.claim_copy(fetch))?
            })?,
            Staging::Direct if first => self.stream_first(fetch)?,
            staging => {
                self.settle();
                if first {
                    // SAFETY: The caller says when an operation may begin this way.
                    unsafe { self.cache.rewind() };
                }
                let dst = fetch.dst?.as_ptr().cast_const();
                self.stream(fetch, (staging == Staging::Stable).then_some(dst))?
            }
        };
        let status = if len == fetch.len {
            Status::Done
        } else {
            Status::Fault
        };
        Some(Outcome { len, status })
    }

    /// Reads `fetch` into `slot`, and delivers it from there.
    unsafe fn fill(&mut self, slot: *mut u8, fetch: Fetch) -> usize {
        // SAFETY: The slot and the destination have room.
        unsafe {
            let read = self.host.read(slot, fetch.addr, fetch.len);
            fetch.dst.unwrap().as_ptr().copy_from(slot, read);
            read
        }
    }

    fn note(&mut self, fetch: Fetch, first: bool) -> Option<usize> {
        // SAFETY: `noting` says that there are only notes. The note is cut to what was read.
        unsafe {
            let slot = match (first, self.noting) {
                (true, _) => self.cache.note_first(fetch.addr, fetch.len, fetch.purpose),
                (false, true) => self.cache.note(fetch.addr, fetch.len, fetch.purpose),
                (false, false) => None,
            }?;
            self.noting = true;
            let read = self.fill(slot, fetch);
            *self.cache.noted_end() = UserAddr(fetch.addr.0 + read);
            Some(read)
        }
    }

    fn claim_copy(&mut self, fetch: Fetch) -> Option<usize> {
        // SAFETY: The slot is filled or retracted.
        unsafe {
            let slot = self.cache.claim(fetch.addr, fetch.len, fetch.purpose)?;
            let read = self.fill(slot, fetch);
            self.cache.retract(fetch.len - read);
            Some(read)
        }
    }

    fn stream_first(&mut self, fetch: Fetch) -> Option<usize> {
        self.cache.note_extent(fetch.addr);
        // SAFETY: The destination has room, and there is a note.
        let read = unsafe {
            let read = self.host.read(fetch.dst?.as_ptr(), fetch.addr, fetch.len);
            *self.cache.noted_end() = UserAddr(fetch.addr.0 + read);
            read
        };
        self.noting = true;
        self.settle();
        Some(read)
    }

    /// Claims payload. An extent is stretched to what was read, as by a stream.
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
