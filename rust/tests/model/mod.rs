// SPDX-License-Identifier: GPL-2.0

//! Holds the engine to the promise, with a plain map of bytes as the model.
//!
//! The property tests and the fuzzer both make a [`Script`] and [`run`] it.

pub mod host;
pub mod rig;

use std::collections::HashMap;
use std::ptr::NonNull;

use firstfetch_engine::*;

use host::POISON;
use rig::{Rig, BUFFER_SIZE};

pub const MAX_LEN: usize = 2 * PAGE_SIZE;

#[derive(Clone, Debug)]
pub struct Script {
    pub limits: Limits,
    pub data_head: bool,
    pub enforce: bool,
    pub racing: bool,
    pub failures: u64,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Read(Read),
    /// User memory changes.
    Write,
    /// This part of user memory, and no other, becomes unreadable.
    Unmap(usize, usize),
    Reserve,
    /// The newest destination is given up, and overwritten.
    Unstage,
    /// The operation ends, and the next begins.
    End,
}

#[derive(Clone, Debug)]
pub struct Read {
    /// Or else it starts where the last one ended.
    pub addr: Option<usize>,
    pub len: usize,
    pub until: Until,
    pub purpose: Purpose,
    pub staging: Staging,
    pub origin: u32,
    /// Where in a page it is delivered, if anywhere.
    pub offset: Option<usize>,
    pub try_claim: bool,
}

/// What is known of a byte that has been fetched.
struct Known {
    value: u8,
    purpose: Purpose,
    origin: Origin,
    /// The cache has had a reason to keep only its extent.
    may_be_lost: bool,
    /// The destination that it may be pinned in.
    staged_in: Option<usize>,
}

struct Checker<'a> {
    script: &'a Script,
    rig: Rig,
    known: HashMap<usize, Known>,
    next_addr: usize,
    /// The cache still has the last operation's ranges, as between system calls.
    stale: bool,
}

/// Panics where the engine breaks a rule. Returns how many allocations it asked for.
pub fn run(script: &Script) -> u32 {
    let mut rig = Rig::new(
        script.limits,
        if script.data_head { BUFFER_SIZE } else { 0 },
    );
    rig.host.racing = script.racing;
    rig.host.failures = script.failures;
    let mut checker = Checker {
        script,
        rig,
        known: HashMap::new(),
        next_addr: 0,
        stale: false,
    };
    for step in script.steps.iter().chain([&Step::End]) {
        checker.step(step);
        checker.check_memory();
    }
    checker.rig.host.allocations
}

impl Checker<'_> {
    fn step(&mut self, step: &Step) {
        match *step {
            Step::Read(ref read) => self.read(read),
            Step::Write => self.rig.host.epoch = self.rig.host.epoch.wrapping_add(1),
            Step::Unmap(start, len) => self.rig.host.hole = start..start + len,
            Step::Reserve => {
                self.begin();
                self.rig.settle();
                self.rig.cache.reserve(&mut self.rig.host);
                assert!(self.rig.cache.has_reserve() || self.is_short_of_memory());
            }
            Step::Unstage => self.unstage(),
            Step::End => {
                let Rig { cache, host, .. } = &mut self.rig;
                assert_eq!(
                    cache.is_borrowing(),
                    !host.buffers.is_empty() || !host.pins.is_empty()
                );
                if cache.is_borrowing() {
                    cache.clear(host);
                }
                assert!(host.buffers.is_empty() && host.pins.is_empty());
                host.failed = false;
                self.rig.noting = false;
                self.rig.free_staged();
                self.known.clear();
                self.stale = true;
            }
        }
    }

    fn begin(&mut self) {
        if std::mem::take(&mut self.stale) {
            self.rig.cache.begin(&mut self.rig.host, self.script.limits);
        }
    }

    fn unstage(&mut self) {
        let Some(pages) = self.rig.staged.last().map(|pages| pages.as_ptr()) else {
            return;
        };
        self.rig.settle();
        for page in 0..3 {
            self.rig
                .cache
                .unstage(pages.cast::<u8>().wrapping_add(page * PAGE_SIZE + 7));
        }
        // SAFETY: The rig owns the pages.
        unsafe { (*pages).0.fill(POISON) };
        for known in self.known.values_mut() {
            known.may_be_lost |= known.staged_in == Some(pages as usize);
        }
    }

    fn data_bytes(&self) -> usize {
        BUFFER_SIZE + self.rig.host.bytes_in(RegionKind::Data)
    }

    fn all_bytes(&self) -> usize {
        self.data_bytes() + BUFFER_SIZE + self.rig.host.bytes_in(RegionKind::Metadata)
    }

    fn is_short_of_memory(&self) -> bool {
        self.rig.host.failed || self.all_bytes() + BUFFER_SIZE > self.script.limits.max_bytes
    }

    fn is_short_of_copies(&self) -> bool {
        self.is_short_of_memory()
            || self.data_bytes() + BUFFER_SIZE > self.script.limits.max_bytes / 4
    }

    fn check_memory(&self) {
        let limits = self.script.limits;
        assert!(self.rig.cache.is_sound());
        assert!(self.all_bytes() <= limits.max_bytes);
        assert!(self.data_bytes() <= limits.max_bytes / 4);
        assert!(self.rig.host.pins.len() * PAGE_SIZE <= limits.pin_limit);
        if !self.stale && !self.rig.noting && self.script.enforce {
            assert_eq!(self.rig.cache.ranges().sum::<usize>(), self.known.len());
        }
    }

    fn read(&mut self, read: &Read) {
        let plain_copy = read.until == Until::End && read.offset.is_some();
        let bulk = plain_copy && read.purpose == Purpose::Payload;
        let fetch = Fetch {
            addr: UserAddr(read.addr.unwrap_or(self.next_addr)),
            len: read.len,
            dst: read.offset.map(|offset| self.rig.destination(offset, true)),
            until: read.until,
            purpose: read.purpose,
            staging: if bulk { read.staging } else { Staging::Private },
            origin: Origin(read.origin),
            enforce: self.script.enforce,
        };
        self.rig.host.seen.clear();
        self.rig.host.events.clear();

        let may_claim = read.try_claim
            && plain_copy
            && read.origin == 0
            && read.purpose != Purpose::Monitor
            && (!self.stale || self.rig.cache.takes_notes());
        let claimed = may_claim
            .then(|| self.rig.claim(fetch, self.stale))
            .flatten();
        self.stale &= claimed.is_none();
        self.begin();
        let outcome = claimed.unwrap_or_else(|| self.rig.fetch(fetch));
        self.next_addr = fetch.addr.0 + outcome.len;

        let delivered = fetch
            .dst
            .map(|dst| Self::take_delivery(dst, fetch, outcome.len));
        self.check_status(fetch, outcome, delivered.as_deref());
        self.check_events(fetch, outcome);
        self.check_bytes(fetch, outcome.len, delivered.as_deref());
    }

    fn take_delivery(dst: NonNull<u8>, fetch: Fetch, len: usize) -> Vec<u8> {
        // SAFETY: The destination has this much room and more, all of it initialised.
        let bytes = unsafe { std::slice::from_raw_parts_mut(dst.as_ptr(), fetch.len + 1) };
        assert!(
            bytes[len..].iter().all(|&byte| byte == POISON),
            "delivered too much"
        );
        let delivered = bytes[..len].to_vec();
        if fetch.staging != Staging::Stable {
            bytes.fill(POISON);
        }
        delivered
    }

    /// The earlier fetch of `addr`, if `fetch` makes a double fetch of it.
    fn doubled(&self, fetch: Fetch, addr: usize) -> Option<&Known> {
        let both_payload =
            |known: &Known| known.purpose == Purpose::Payload && fetch.purpose == Purpose::Payload;
        self.known.get(&addr).filter(|known| !both_payload(known))
    }

    fn check_status(&self, fetch: Fetch, outcome: Outcome, delivered: Option<&[u8]>) {
        let (start, end) = (fetch.addr.0, fetch.addr.0 + outcome.len);
        assert!((start..end).all(|addr| !self.rig.host.hole.contains(&addr)));
        if let Some(bytes) = delivered {
            let stop = bytes.iter().position(|&byte| match fetch.until {
                Until::End => false,
                Until::Zero => byte == 0,
                Until::NonZero => byte != 0,
            });
            assert_eq!(
                stop.map(|at| at + 1),
                (outcome.status == Status::Found).then_some(bytes.len())
            );
        }
        let is_lost = |addr| {
            self.doubled(fetch, addr)
                .is_some_and(|known| known.may_be_lost)
        };
        match outcome.status {
            Status::Done => assert_eq!(outcome.len, fetch.len),
            Status::Found => assert!(fetch.until != Until::End && outcome.len <= fetch.len),
            Status::Fault => assert!(self.rig.host.hole.contains(&end) && outcome.len < fetch.len),
            Status::Lost if fetch.until == Until::End => {
                assert!(
                    fetch.enforce && outcome.len == 0 && (start..start + fetch.len).any(is_lost)
                );
            }
            Status::Lost => assert!(fetch.enforce && is_lost(end)),
            Status::NoMemory if fetch.purpose == Purpose::Monitor => {
                assert!(self.is_short_of_copies())
            }
            Status::NoMemory => assert!(fetch.enforce && self.is_short_of_memory()),
        }
    }

    fn check_events(&self, fetch: Fetch, outcome: Outcome) {
        let mut reported = 0;
        for event in &self.rig.host.events {
            let Event::DoubleFetch(overlap) = event else {
                assert!(!matches!(event, Event::Extent) || fetch.purpose != Purpose::Monitor);
                continue;
            };
            // Without enforcement, bytes may go unrecorded, and be recorded by a later fetch.
            if !fetch.enforce && self.is_short_of_memory() {
                return;
            }
            let mut changed = false;
            for addr in overlap.addr.0..overlap.addr.0 + overlap.len {
                let known = self
                    .doubled(fetch, addr)
                    .expect("a report of a first fetch");
                assert_eq!(
                    (known.origin, known.purpose),
                    (overlap.first, overlap.first_purpose)
                );
                assert!(overlap.change != Change::Unknown || known.may_be_lost);
                changed |= self.rig.host.seen.get(&addr) != Some(&known.value);
            }
            assert!(overlap.len != 0);
            assert!(
                overlap.change == Change::Unknown || changed == (overlap.change == Change::Changed)
            );
            reported += overlap.len;
        }
        let doubled = (0..outcome.len)
            .filter_map(|at| self.doubled(fetch, fetch.addr.0 + at))
            .count();
        if outcome.status == Status::Lost {
            assert!(reported > doubled);
        } else if fetch.enforce || !self.is_short_of_memory() {
            assert_eq!(reported, doubled);
        }
    }

    /// The promise itself.
    fn check_bytes(&mut self, fetch: Fetch, len: usize, delivered: Option<&[u8]>) {
        let stable = fetch.staging == Staging::Stable;
        let pins = &self.rig.host.pins;
        let dst = fetch.dst.map_or(0, |dst| dst.as_ptr() as usize);
        let pinned = stable
            && dst % PAGE_SIZE + len <= PAGE_SIZE
            && fetch.len == len
            && pins.contains(&(dst / PAGE_SIZE));
        let may_be_lost = self.is_short_of_memory()
            || match fetch.staging {
                Staging::Private => self.is_short_of_copies(),
                Staging::Direct | Staging::Stable => !pinned,
            };
        let staged_in = self
            .rig
            .staged
            .last()
            .filter(|_| stable)
            .map(|pages| pages.as_ptr() as usize);
        for at in 0..len {
            let addr = fetch.addr.0 + at;
            let fresh = self.rig.host.seen[&addr];
            let got = delivered.map(|bytes| bytes[at]);
            let known = self.known.entry(addr).or_insert(Known {
                value: fresh,
                purpose: fetch.purpose,
                origin: fetch.origin,
                may_be_lost: may_be_lost && fetch.purpose != Purpose::Monitor,
                staged_in,
            });
            let payload_again = known.may_be_lost
                && known.purpose == Purpose::Payload
                && fetch.purpose == Purpose::Payload;
            let expected = if fetch.enforce { known.value } else { fresh };
            assert!(
                got.is_none_or(|got| got == expected || payload_again && got == fresh),
                "wrong byte at {addr}"
            );
        }
    }
}
