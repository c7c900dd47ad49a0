// SPDX-License-Identifier: GPL-2.0

//! Holding bytes as one digest for each page, once copies would cost too much.
//!
//! A digest covers whichever bytes of its page were fetched and are in no range. To fetch any of
//! them again, all are read into private memory and digested anew. If that matches, they are the
//! first value, and are delivered from there.

mod coverage;
mod frames;
mod key;

use core::cell::Cell;
use core::mem::size_of;
use core::ops::Range;

use super::addr::{UserAddr, PAGE_SIZE};
use super::bounds;
use super::cursor::{Cursor, Message, Reader, Step, Stop};
use super::fetch::Until;
use super::host::{Change, Event, Host, Memory, Origin, Purpose, Refusal};
use super::index::{Index, Node, NodeRef};
use super::scratch::Scratch;
use super::store::{Store, Use};

use coverage::{Coverage, Offsets};
use frames::{Frame, Frames};
use key::Digest;
pub use key::Key;

/// Pages are looked up for every fetch, so their list becomes a tree early.
const TREE_THRESHOLD: usize = 8;

/// What is held of the page at its node's start.
pub(super) struct Page {
    digest: Cell<Digest>,
    coverage: Cell<Coverage>,
    origin: Origin,
    /// Payload only if all that is covered is.
    purpose: Cell<Purpose>,
    /// It has failed to match once. Further tries would be further guesses at the key.
    spoiled: Cell<bool>,
    /// The operation has written over a byte that is covered.
    written: Cell<bool>,
}

impl Page {
    fn new(reader: Reader) -> Self {
        Self {
            digest: Cell::default(),
            coverage: Cell::new(Coverage::EMPTY),
            origin: reader.origin,
            purpose: Cell::new(reader.purpose),
            spoiled: Cell::new(false),
            written: Cell::new(false),
        }
    }

    fn reader(&self) -> Reader {
        Reader {
            origin: self.origin,
            purpose: self.purpose.get(),
            message: Message::EVERY,
        }
    }

    /// What the fetch at `cursor` may conclude from the digest having failed to match.
    ///
    /// The byte that differs may be one that this fetch does not want, which a copy would not have
    /// looked at. It may then be the operation's own output, unless the session `hears_writes`.
    fn explain_mismatch(&self, cursor: &Cursor<'_, impl Host>, hears_writes: bool) -> Change {
        let (coverage, wanted) = (
            self.coverage.get(),
            offsets(cursor.addr, cursor.dest.room()),
        );
        let is_wanted = |run: Range<usize>| wanted.start <= run.start && run.end <= wanted.end;
        if self.written.get() {
            Change::ReadBack
        } else if hears_writes
            || cursor.until == Until::End && coverage.runs(0..PAGE_SIZE, true).all(is_wanted)
        {
            Change::Changed
        } else {
            Change::InPage
        }
    }
}

/// What the digests know of some bytes.
#[derive(Clone, Copy)]
pub(super) enum Standing {
    /// Their page has no digest.
    Untouched,
    /// Their page has a digest, which does not cover them.
    NearDigested,
    /// They are covered by the digest of this page.
    Digested(NodeRef<Page>),
}

/// The digests of one operation.
pub(super) struct Digests {
    pages: Option<Index<Page>>,
    frames: Frames,
    key: &'static Key,
}

/// The offsets of the `len` bytes at `addr`, as far as they lie in its page.
fn offsets(addr: UserAddr, len: usize) -> Range<usize> {
    addr.offset()..addr.offset().saturating_add(len).min(PAGE_SIZE)
}

impl Digests {
    pub(super) fn new(key: &'static Key) -> Self {
        Self {
            pages: None,
            frames: Frames::default(),
            key,
        }
    }

    #[inline]
    pub(super) fn in_use(&self) -> bool {
        self.pages.is_some()
    }

    /// The standing of the byte at `addr`, and how many of the `len` bytes from there share it.
    #[inline]
    pub(super) fn look_up(&mut self, addr: UserAddr, len: usize) -> (Standing, usize) {
        match &mut self.pages {
            Some(pages) => Self::search(pages, addr, len),
            None => (Standing::Untouched, len),
        }
    }

    #[inline(never)]
    fn search(pages: &mut Index<Page>, addr: UserAddr, len: usize) -> (Standing, usize) {
        let page = pages.seek(addr);
        if !pages.is_entry(page) || page.start != addr.page() {
            return (
                Standing::Untouched,
                len.min(addr.distance_to(page.next().start)),
            );
        }
        let (covered, end) = page.value.coverage.get().run(offsets(addr, len));
        let standing = match covered {
            true => Standing::Digested(page),
            false => Standing::NearDigested,
        };
        (standing, end.wrapping_sub(addr.offset()))
    }

    /// Finds or makes the node for the page that `cursor` is in.
    fn page_at(
        &mut self,
        store: &mut Store<impl Memory>,
        cursor: &mut Cursor<'_, impl Host>,
    ) -> Result<NodeRef<Page>, Refusal> {
        let (start, reader) = (cursor.addr.page(), cursor.reader);
        let pages = match &mut self.pages {
            Some(pages) => pages,
            None => {
                store.provide::<[Node<Page>; 2]>(Use::Record)?;
                let sentinels = [store.make_room(Use::Record)?, store.make_room(Use::Record)?];
                let pages = Index::new(sentinels, |_| Page::new(reader), TREE_THRESHOLD);
                self.pages.insert(pages)
            }
        };
        let before = pages.seek(start);
        if pages.is_entry(before) && before.start == start {
            return Ok(before);
        }
        let room = store.make_room(Use::Record)?;
        cursor.host.notify(Event::Digest);
        Ok(pages.insert(before, room, start, Page::new(reader)))
    }

    /// Serves and digests some or all of the next `len` bytes, which nothing covers yet.
    #[inline(never)]
    pub(super) fn add(
        &mut self,
        store: &mut Store<impl Memory>,
        cursor: &mut Cursor<'_, impl Host>,
        len: usize,
    ) -> Step {
        let node = self.page_at(store, cursor)?;
        let (page, wanted) = (&node.value, offsets(cursor.addr, cursor.read_ahead(len)));
        Scratch::with(|scratch| {
            let mut frame = self.frames.get(store, node.start, Use::Comfort).ok();
            let ready = cursor.stage(match &mut frame {
                // SAFETY: A cursor writes nothing there but bytes that it has read.
                Some(frame) => unsafe { frame.room(wanted) },
                None => scratch.room(wanted.len()),
            });
            let read = offsets(cursor.addr, ready.bytes.len());
            if !read.is_empty() {
                let mut coverage = page.coverage.get();
                coverage.add(store, read.clone())?;
                page.coverage.set(coverage);
                let digest = self.key.digest(read.start, ready.bytes);
                page.digest.set(page.digest.get().plus(digest));
                if cursor.reader.purpose != Purpose::Payload {
                    page.purpose.set(Purpose::Argument);
                }
            }
            let step = cursor.deliver(ready);
            if let Some(frame) = frame {
                frame.known.add(read);
            }
            step
        })
    }

    /// Serves some or all of the next `len` bytes, which the digest of `node` covers.
    #[inline(never)]
    pub(super) fn verify<M: Memory>(
        &mut self,
        store: &mut Store<M>,
        cursor: &mut Cursor<'_, impl Host>,
        (node, len): (NodeRef<Page>, usize),
        hears_writes: bool,
    ) -> Step {
        let (first, wanted) = (node.value.reader(), offsets(cursor.addr, len));
        let frame = self.frames.get(store, node.start, Use::Record);
        let restored = frame.map_err(Stop::from).and_then(|frame| {
            if !frame.known.run(wanted.clone()).0 {
                restore(self.key, cursor, &node, frame)?;
            }
            Ok(frame)
        });
        let stop = match restored {
            Ok(frame) => {
                let len = frame.known.run(wanted.clone()).1.wrapping_sub(wanted.start);
                let known =
                    bounds::within::<M>(PAGE_SIZE, wanted.start, len).ok_or(Refusal::Lost)?;
                return cursor.replay(first, frame.bytes(known), |_| node.value.written.get());
            }
            Err(stop) => stop,
        };
        let change = match stop == Refusal::Changed.into() {
            true => node.value.explain_mismatch(cursor, hears_writes),
            false => Change::Unknown,
        };
        if !cursor.enforce {
            if let Stop::Refused(why) = stop {
                cursor.spare(why);
            }
            return cursor.read_afresh(first, len, change);
        }
        if change.differs() {
            cursor.report(first, (cursor.addr, len), change, false);
        }
        Err(stop)
    }

    /// Marks the pages in which the operation has written over covered bytes.
    pub(super) fn note_output(&mut self, mut span: Range<UserAddr>) {
        while span.start < span.end {
            let (standing, len) = self.look_up(span.start, span.start.distance_to(span.end));
            if let Standing::Digested(page) = standing {
                page.value.written.set(true);
            }
            span.start = span.start.plus(len);
        }
    }

    /// Whether any byte of `span` is covered.
    pub(super) fn cover_any(&mut self, mut span: Range<UserAddr>) -> bool {
        while span.start < span.end {
            match self.look_up(span.start, span.start.distance_to(span.end)) {
                (Standing::Digested(_), _) => return true,
                (_, len) => span.start = span.start.plus(len),
            }
        }
        false
    }

    /// Sees to it that a page can be verified without more memory.
    pub(super) fn provide_frame(&mut self, store: &mut Store<impl Memory>) -> Result<(), Refusal> {
        if self.in_use() && self.frames.is_empty() {
            self.frames.get(store, UserAddr::MAX, Use::Record)?;
        }
        Ok(())
    }

    /// Forgets everything, and gives back the frames.
    ///
    /// # Safety
    ///
    /// `store` is the one that every other method was given.
    pub(super) unsafe fn release(&mut self, store: &mut Store<impl Memory>, secret: bool) {
        self.pages = None;
        // SAFETY: The frames came from this store.
        unsafe { self.frames.release(store, secret) };
    }

    /// For each page, how many bytes its digest covers.
    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.pages.iter().flat_map(Index::iter).map(|page| {
            let coverage = page.value.coverage.get();
            (coverage.runs(0..PAGE_SIZE, true)).fold(0, |sum, run| run.len().wrapping_add(sum))
        })
    }

    pub(super) fn bytes_used(&self) -> usize {
        (self.pages.iter().flat_map(Index::iter))
            .map(|page| page.value.coverage.get().bytes_used())
            .map(|bitmap| bitmap.saturating_add(size_of::<Node<Page>>()))
            .fold(self.frames.bytes_used(), usize::saturating_add)
    }

    #[cfg(not(MODULE))]
    pub(super) fn is_sound(&self) -> bool {
        self.pages.iter().all(Index::is_sound)
    }
}

/// Gives `frame` the first value of all that the digest of `node` covers, by reading what it lacks.
fn restore(
    key: &Key,
    cursor: &mut Cursor<'_, impl Host>,
    node: &Node<Page>,
    frame: &mut Frame,
) -> Step {
    let (page, coverage) = (&node.value, node.value.coverage.get());
    if page.spoiled.get() {
        return Err(Refusal::Changed.into());
    }
    let mut digest = Digest::default();
    for covered in coverage.runs(0..PAGE_SIZE, true) {
        let mut at = covered.start;
        while at < covered.end {
            let (known, end) = frame.known.run(at..covered.end);
            let room = frame.bytes(at..end);
            let wanted = room.len();
            if !known && cursor.host.read(node.start.plus(at), room.into()) < wanted {
                return Err(Stop::Fault);
            }
            at = end;
        }
        digest = digest.plus(key.digest(covered.start, frame.bytes(covered)));
    }
    let matches = digest.matches(page.digest.get());
    if !matches && cursor.enforce {
        page.spoiled.set(true);
        return Err(Refusal::Changed.into());
    }
    // A session that only detects reports a change once, and compares with this from now on.
    page.digest.set(digest);
    for covered in coverage.runs(0..PAGE_SIZE, true) {
        frame.known.add(covered);
    }
    match matches {
        true => Ok(()),
        false => Err(Refusal::Changed.into()),
    }
}
