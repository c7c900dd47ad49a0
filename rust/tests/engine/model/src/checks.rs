// SPDX-License-Identifier: GPL-2.0

//! Judges one read by what is known of its operation.

use std::ops::Range;

use firstfetch_engine::*;

use super::caller::{Got, Read, Route, Shape};
use super::script::SPACE;
use super::{Checker, Known};

impl Checker<'_> {
    pub(super) fn check(&mut self, read: Read, got: &Got) {
        self.tally.routes.push(got.route);
        self.next_addr = (read.addr + got.outcome.len) % SPACE;
        self.take_note_of_the_surroundings();
        self.check_status(read, got);
        match got.route {
            Route::Repeat => self.check_repeat(read, got),
            _ => self.check_events(read, got),
        }
        self.check_bytes(read, got);
        self.caller.user.reads.clear();
        self.tally.events.append(&mut self.caller.user.events);
    }

    fn take_note_of_the_surroundings(&mut self) {
        let short =
            self.caller.books().denied.is_some() || self.is_near(self.script.rules.max_bytes / 4);
        let (operation, user) = (&mut self.operation, &self.caller.user);
        operation.has_gaps |= short && !self.script.rules.enforce;
        operation.has_digests |= user
            .events
            .iter()
            .any(|event| matches!(event, Event::Digest));
        for (start, bytes) in &user.reads {
            for (&addr, known) in operation.known.range(*start..start + bytes.len()) {
                if known.value != bytes[addr - start]
                    && !operation.changed_pages.contains(&(addr / PAGE_SIZE))
                {
                    operation.changed_pages.push(addr / PAGE_SIZE);
                }
            }
        }
    }

    /// The earlier fetches in `span`, but for payload that `read` only sends again.
    fn doubled(&self, read: Read, span: Range<usize>) -> impl Iterator<Item = &Known> {
        let earlier = self.operation.known.range(span).map(|(_, known)| known);
        earlier.filter(move |known| {
            known.purpose != Purpose::Payload || read.purpose() != Purpose::Payload
        })
    }

    fn is_digested(&self, addr: usize) -> bool {
        self.operation
            .known
            .get(&addr)
            .is_some_and(|known| known.may_be_digested)
    }

    /// Whether `read` could not go past `end` for this reason.
    fn excuses(&self, why: Refusal, read: Read, end: usize) -> bool {
        match why {
            Refusal::Lost if read.until() == Until::End => {
                end == read.addr
                    && self
                        .doubled(read, end..end + read.len)
                        .any(|known| known.may_be_lost)
            }
            Refusal::Lost => self
                .doubled(read, end..end + 1)
                .any(|known| known.may_be_lost),
            Refusal::Changed => {
                self.is_digested(end) && self.operation.changed_pages.contains(&(end / PAGE_SIZE))
            }
            _ => self.is_short_of_memory(why),
        }
    }

    /// The second promise.
    fn check_status(&mut self, read: Read, got: &Got) {
        let (user, Outcome { len, status, .. }) = (&self.caller.user, got.outcome);
        let (end, enforce) = (read.addr + len, self.script.rules.enforce);
        let shows_held = enforce && read.purpose() == Purpose::Monitor;
        let is_at_hand =
            |addr| user.is_readable(addr) || shows_held && self.operation.known.contains_key(&addr);
        assert!(len <= read.len && (read.addr..end).all(is_at_hand));
        if self.operation.refused {
            return assert_eq!((len, status, self.refusal()), (0, Status::Refused, None));
        }
        if let Some(why) = self.refusal() {
            assert!(enforce && read.purpose() != Purpose::Monitor);
            assert!(self.excuses(why, read, end), "refused for {why:?}");
            assert!(why != Refusal::NoMemory || !self.caller.books().atomic);
            assert_eq!(
                status,
                if len == 0 {
                    Status::Refused
                } else {
                    Status::Fault
                }
            );
            self.operation.refused = true;
            self.operation.ran_out = matches!(why, Refusal::OverBudget | Refusal::NoMemory);
            return;
        }
        match status {
            Status::Done => assert_eq!(len, read.len),
            Status::Found => assert!(read.until() != Until::End),
            Status::Fault => {
                let page = end / PAGE_SIZE * PAGE_SIZE;
                let unverifiable = self.is_digested(end)
                    && (page..page + PAGE_SIZE).any(|addr| !user.is_readable(addr));
                let starved =
                    self.is_short_of_memory(Refusal::NoMemory) && self.caller.books().atomic;
                // Even an empty fetch sorts the log, and so can want memory.
                assert!(
                    (len < read.len || starved && read.len == 0)
                        && (!user.is_readable(end) || enforce && (unverifiable || starved))
                );
            }
            Status::Refused => {
                assert!(enforce && read.purpose() == Purpose::Monitor);
                let reasons = [Refusal::Lost, Refusal::Changed, Refusal::NoMemory];
                assert!(
                    read.intent == Intent::Tracer
                        || self.is_near(self.script.rules.max_bytes / 4)
                        || reasons.into_iter().any(|why| self.excuses(why, read, end))
                );
            }
        }
    }

    /// A repeat raises no event, so its caller must be told whether it is a double fetch.
    fn check_repeat(&self, read: Read, got: &Got) {
        let span = read.addr..read.addr + read.len;
        let mut doubled = self.doubled(read, span);
        let doubled = doubled.any(|known| known.purpose != Purpose::Monitor);
        assert!(got.outcome.doubled == doubled || self.operation.has_gaps);
    }

    fn check_events(&mut self, read: Read, got: &Got) {
        let (user, operation) = (&self.caller.user, &self.operation);
        let overlaps: Vec<_> = (user.events.iter())
            .filter_map(|event| match event {
                Event::DoubleFetch(overlap) => Some(overlap),
                _ => None,
            })
            .collect();
        assert_eq!(got.outcome.doubled, !overlaps.is_empty());
        assert!(!self.script.rules.enforce || user.rereads.is_empty());
        assert_eq!(read.intent.is_monitor(), read.purpose() == Purpose::Monitor);
        for event in &user.events {
            if let Event::Spared(_) = event {
                assert!(!self.script.rules.enforce && read.purpose() != Purpose::Monitor);
            }
        }
        assert!(read.purpose() != Purpose::Monitor || !got.outcome.doubled);
        let Outcome {
            changed, read_back, ..
        } = got.outcome;
        assert!(!(changed || read_back) || !operation.changed_pages.is_empty());
        assert!(!read_back || operation.known.values().any(|known| known.written));
        for overlap in &overlaps {
            assert!(changed || overlap.change != Change::Changed);
            assert!(read_back || overlap.change != Change::ReadBack);
        }
        if !self.script.rules.enforce && read.intent == Intent::Tracer {
            self.operation.has_gaps = true;
            return;
        }
        for overlap in overlaps.iter().filter(|_| !operation.has_gaps) {
            let span = overlap.addr.0..overlap.addr.0 + overlap.len;
            let earlier: Vec<_> = operation.known.range(span.clone()).collect();
            assert!(
                overlap.len != 0 && earlier.len() == overlap.len,
                "a report of a first fetch"
            );
            if earlier.iter().any(|(_, known)| known.may_be_digested) {
                continue;
            }
            for (_, known) in &earlier {
                assert_eq!(
                    (known.origin, known.purpose),
                    (overlap.first, overlap.first_purpose)
                );
                assert!(overlap.kept || known.may_be_lost);
            }
            let changes = earlier.iter().map(|(&addr, known)| match known.written {
                _ if !overlap.kept => Change::Unknown,
                _ if user.seen(addr).next() == Some(known.value) => Change::Unchanged,
                true => Change::ReadBack,
                false => Change::Changed,
            });
            match (overlap.change, changes.max().unwrap()) {
                (Change::ReadBack, Change::Changed) | (Change::Changed, Change::ReadBack) => {
                    assert!(operation.may_blur_outputs)
                }
                (reported, right) => assert_eq!(reported, right),
            }
        }
        if !operation.has_gaps && read.purpose() != Purpose::Monitor {
            let span = read.addr..read.addr + got.outcome.len;
            let doubled = self
                .doubled(read, span)
                .filter(|known| known.purpose != Purpose::Monitor)
                .count();
            let reported: usize = overlaps.iter().map(|overlap| overlap.len).sum();
            let is_trial_of_payload = !self.script.rules.enforce
                && read.purpose() == Purpose::Payload
                && (changed || read_back);
            assert!(
                reported == doubled
                    || reported > doubled
                        && (operation.refused || operation.has_digests || is_trial_of_payload)
            );
        }
    }

    /// The first promise.
    fn check_bytes(&mut self, read: Read, got: &Got) {
        let bulk =
            matches!(read.intent, Intent::Payload(size) if size >= self.script.rules.bulk_size);
        let stable = bulk && matches!(read.shape, Shape::Stable(_) | Shape::StableAfter);
        let staged_in = self.caller.stagings().checked_sub(1).filter(|_| stable);
        let may_be_digested = self.operation.has_digests && read.purpose() != Purpose::Monitor;
        for at in 0..got.outcome.len {
            let addr = read.addr + at;
            let seen = || self.caller.user.seen(addr);
            let known = self.operation.known.entry(addr).or_insert_with(|| Known {
                value: seen().next().unwrap(),
                purpose: read.purpose(),
                origin: Origin(read.origin),
                may_be_lost: bulk,
                may_be_digested,
                staged_in,
                written: false,
            });
            let enforce = self.script.rules.enforce;
            let Some(byte) = got
                .bytes
                .as_ref()
                .map(|bytes| bytes[at])
                .or(enforce.then_some(known.value))
            else {
                continue;
            };
            let may_be_fresh = !enforce || known.may_be_lost && read.purpose() == Purpose::Payload;
            assert!(
                enforce && byte == known.value || may_be_fresh && seen().any(|fresh| fresh == byte),
                "wrong byte at {addr}"
            );
            let stops = match read.until() {
                Until::End => false,
                Until::Zero => byte == 0,
                Until::NonZero => byte != 0,
            };
            assert_eq!(
                stops,
                got.outcome.status == Status::Found && at + 1 == got.outcome.len
            );
        }
    }
}
