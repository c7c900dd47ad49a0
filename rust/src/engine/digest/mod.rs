// SPDX-License-Identifier: GPL-2.0

//! Holding bytes as one digest for each page, once copies would cost too much.
//!
//! A digest covers whichever bytes of its page were fetched and are in no range. To fetch any of
//! them again, all are read into private memory and hashed again. If that matches, they are the
//! first value, and are delivered from there.

#![forbid(unsafe_code)]

mod coverage;
mod frames;
mod key;

use core::mem::size_of;
use core::ops::Range;

use super::addr::{UserAddr, PAGE_SIZE};
use super::batch::Message;
use super::bounds;
use super::buffer::ReadBuffer;
use super::cursor::{Cursor, Reader, Step, Stop};
use super::fetch::Until;
use super::host::{Change, Event, Host, Memory, Origin, Purpose, Refusal};
use super::index::{Index, Node};
use super::scratch::Scratch;
use super::store::{Store, Use};

use coverage::Coverage;
use frames::{Frame, Frames};
use key::Digest;
pub use key::Key;

/// What is held of the page at its node's start.
struct Page {
    digest: Digest,
    coverage: Coverage,
    origin: Origin,
    /// This is `Payload` only if every covered byte was read as payload.
    purpose: Purpose,
    /// The digest has failed to match. It is not tried again, since each try is a guess at the key.
    has_failed: bool,
    /// The operation has written over a byte that is covered.
    is_written: bool,
}

/// The index of pages. Its sentinels have no value.
type Pages = Index<Option<Page>>;

impl Page {
    fn reader(&self) -> Reader {
        Reader {
            origin: self.origin,
            purpose: self.purpose,
            message: Message::EVERY,
        }
    }

    /// What the fetch at `cursor` may conclude from the digest having failed to match.
    ///
    /// The byte that differs may be one that this fetch does not want, which a copy would not have
    /// looked at. It may then be the operation's own output, unless the session `hears_writes`.
    fn explain_mismatch(&self, cursor: &Cursor<'_, impl Host>, hears_writes: bool) -> Change {
        let (coverage, wanted) = (&self.coverage, offsets(cursor.addr, cursor.dest.room()));
        let is_wanted = |run: Range<usize>| wanted.start <= run.start && run.end <= wanted.end;
        if self.is_written {
            Change::ReadBack
        } else if hears_writes || cursor.until == Until::End && coverage.runs().all(is_wanted) {
            Change::Changed
        } else {
            Change::InPage
        }
    }
}

/// What the digests know of some bytes.
#[derive(Clone, Copy)]
pub(super) enum Lookup {
    /// Their page has no digest.
    NoDigest,
    /// Their page has a digest, which does not cover them.
    Uncovered,
    /// The digest of their page covers them.
    Covered,
}

/// The digests of one operation.
pub(super) struct Digests {
    pages: Option<Pages>,
    frames: Frames,
    key: &'static Key,
}

/// The offsets of the `len` bytes at `addr`, as far as they lie in its page.
fn offsets(addr: UserAddr, len: usize) -> Range<usize> {
    addr.offset()..addr.offset().saturating_add(len).min(PAGE_SIZE)
}

/// The page around `addr`, which a look-up has shown to have a digest.
fn page_at(pages: &mut Option<Pages>, addr: UserAddr) -> Result<&mut Page, Refusal> {
    let page = pages.as_mut().and_then(|it| it.seek_mut(addr).1.as_mut());
    page.ok_or(Refusal::Lost)
}

impl Digests {
    pub(super) fn new(key: &'static Key) -> Self {
        Self {
            pages: None,
            frames: Frames::default(),
            key,
        }
    }

    pub(super) fn key(&self) -> &'static Key {
        self.key
    }

    pub(super) fn in_use(&self) -> bool {
        self.pages.is_some()
    }

    /// What is known of the byte at `addr`, and of how many of the `len` bytes from there.
    #[inline]
    pub(super) fn look_up(&self, addr: UserAddr, len: usize) -> (Lookup, usize) {
        (self.pages.as_ref()).map_or((Lookup::NoDigest, len), |it| Self::search(it, addr, len))
    }

    #[inline(never)]
    fn search(pages: &Pages, addr: UserAddr, len: usize) -> (Lookup, usize) {
        let node = pages.seek(addr);
        let Some(page) = node.value.as_ref().filter(|_| node.start == addr.page()) else {
            let gap = addr.distance_to(node.next().start);
            return (Lookup::NoDigest, len.min(gap));
        };
        match page.coverage.run(offsets(addr, len)) {
            (true, end) => (Lookup::Covered, end.wrapping_sub(addr.offset())),
            (false, end) => (Lookup::Uncovered, end.wrapping_sub(addr.offset())),
        }
    }

    /// As [`add`](Self::add), for bytes whose page has no digest yet.
    #[inline(never)]
    pub(super) fn add_page(
        &mut self,
        store: &mut Store<impl Memory>,
        cursor: &mut Cursor<'_, impl Host>,
        len: usize,
    ) -> Step {
        let pages = match &mut self.pages {
            Some(pages) => pages,
            None => self.pages.insert(Index::new_in(store, Use::Required)?),
        };
        let (start, room) = (cursor.addr.page(), store.make_room(Use::Required)?);
        let page = Page {
            digest: Digest::default(),
            coverage: Coverage::EMPTY,
            origin: cursor.reader.origin,
            purpose: cursor.reader.purpose,
            has_failed: false,
            is_written: false,
        };
        pages.insert(pages.seek(start), room, start, Some(page));
        cursor.host.notify(Event::Digest);
        self.add(store, cursor, len)
    }

    /// Serves and digests some or all of the next `len` bytes, which their page's digest lacks.
    #[inline(never)]
    pub(super) fn add(
        &mut self,
        store: &mut Store<impl Memory>,
        cursor: &mut Cursor<'_, impl Host>,
        len: usize,
    ) -> Step {
        let page = page_at(&mut self.pages, cursor.addr)?;
        let wanted = offsets(cursor.addr, cursor.read_ahead(len));
        Scratch::with(|scratch| {
            let mut frame = self
                .frames
                .get(store, cursor.addr.page(), Use::Optional)
                .ok();
            let ready = cursor.stage(match &mut frame {
                Some(frame) => ReadBuffer::new(frame.bytes(wanted)),
                None => ReadBuffer::uninit(scratch.room(wanted.len())),
            });
            let read = offsets(cursor.addr, ready.bytes.len());
            if !read.is_empty() {
                page.coverage.add(store, read.clone())?;
                page.digest = page.digest.plus(self.key.digest(read.start, ready.bytes));
                if cursor.reader.purpose != Purpose::Payload {
                    page.purpose = Purpose::Argument;
                }
            }
            let step = cursor.deliver(ready);
            if let Some(frame) = frame {
                frame.known.add(read);
            }
            step
        })
    }

    /// Serves some or all of the next `len` bytes, which their page's digest covers.
    #[inline(never)]
    pub(super) fn verify<M: Memory>(
        &mut self,
        store: &mut Store<M>,
        cursor: &mut Cursor<'_, impl Host>,
        len: usize,
        hears_writes: bool,
    ) -> Step {
        let page = page_at(&mut self.pages, cursor.addr)?;
        let (first, wanted) = (page.reader(), offsets(cursor.addr, len));
        let frame = self.frames.get(store, cursor.addr.page(), Use::Required);
        let restored = frame.map_err(Stop::from).and_then(|frame| {
            if !frame.known.run(wanted.clone()).0 {
                restore(self.key, cursor, page, frame)?;
            }
            Ok(frame)
        });
        let stop = match restored {
            Ok(frame) => {
                let len = frame.known.run(wanted.clone()).1.wrapping_sub(wanted.start);
                let known =
                    bounds::within::<M>(PAGE_SIZE, wanted.start, len).ok_or(Refusal::Lost)?;
                return cursor.replay(first, frame.bytes(known), |_| page.is_written);
            }
            Err(stop) => stop,
        };
        let change = match stop == Refusal::Changed.into() {
            true => page.explain_mismatch(cursor, hears_writes),
            false => Change::Unknown,
        };
        if !cursor.enforce {
            if let Stop::Refused(why) = stop {
                cursor.waive(why);
            }
            return cursor.read_current(first, len, change);
        }
        if change.differs() {
            cursor.report(first, (cursor.addr, len), change, false);
        }
        Err(stop)
    }

    /// Marks the pages in which the operation has written over covered bytes.
    pub(super) fn mark_written(&mut self, mut span: Range<UserAddr>) {
        while span.start < span.end {
            let (found, len) = self.look_up(span.start, span.start.distance_to(span.end));
            if let (Lookup::Covered, Ok(page)) = (found, page_at(&mut self.pages, span.start)) {
                page.is_written = true;
            }
            span.start = span.start.plus(len);
        }
    }

    /// Whether any byte of `span` is covered.
    pub(super) fn cover_any(&self, mut span: Range<UserAddr>) -> bool {
        while span.start < span.end {
            match self.look_up(span.start, span.start.distance_to(span.end)) {
                (Lookup::Covered, _) => return true,
                (_, len) => span.start = span.start.plus(len),
            }
        }
        false
    }

    /// Ensures that a page can be verified without more memory.
    pub(super) fn reserve_frame(&mut self, store: &mut Store<impl Memory>) -> Result<(), Refusal> {
        if self.in_use() && self.frames.is_empty() {
            self.frames.get(store, UserAddr::MAX, Use::Required)?;
        }
        Ok(())
    }

    fn coverages(&self) -> impl Iterator<Item = &Coverage> + Clone {
        let nodes = self.pages.iter().flat_map(Index::iter);
        nodes.filter_map(|node| Some(&node.value.as_ref()?.coverage))
    }

    /// For each page, how many bytes its digest covers.
    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.coverages().map(|coverage| {
            coverage
                .runs()
                .fold(0, |sum, run| run.len().wrapping_add(sum))
        })
    }

    pub(super) fn bytes_used(&self) -> usize {
        self.coverages()
            .map(|it| {
                it.bytes_used()
                    .saturating_add(size_of::<Node<Option<Page>>>())
            })
            .fold(self.frames.bytes_used(), usize::saturating_add)
    }

    #[cfg(not(MODULE))]
    pub(super) fn is_sound(&self) -> bool {
        self.pages.iter().all(Index::is_sound)
    }
}

/// Gives `frame` the first value of all that the digest of `page` covers, by reading what it lacks.
fn restore(
    key: &Key,
    cursor: &mut Cursor<'_, impl Host>,
    page: &mut Page,
    frame: &mut Frame,
) -> Step {
    let (start, coverage) = (cursor.addr.page(), &page.coverage);
    if page.has_failed {
        return Err(Refusal::Changed.into());
    }
    let mut digest = Digest::default();
    for covered in coverage.runs() {
        let mut at = covered.start;
        while at < covered.end {
            let (known, end) = frame.known.run(at..covered.end);
            let room = frame.bytes(at..end);
            let wanted = room.len();
            if !known && cursor.host.read(start.plus(at), room.into()) < wanted {
                return Err(Stop::Fault);
            }
            at = end;
        }
        digest = digest.plus(key.digest(covered.start, frame.bytes(covered)));
    }
    let matches = digest.matches(page.digest);
    if !matches && cursor.enforce {
        page.has_failed = true;
        return Err(Refusal::Changed.into());
    }
    // A session that only detects reports a change once, and compares with this from now on.
    page.digest = digest;
    for covered in coverage.runs() {
        frame.known.add(covered);
    }
    match matches {
        true => Ok(()),
        false => Err(Refusal::Changed.into()),
    }
}
