// SPDX-License-Identifier: GPL-2.0

//! Holds a session to both promises, with a plain map of bytes as the model.
//!
//! Protection: what is delivered is the first value. Transparency: a read falls short only with
//! one of the excuses that docs/guarantee.md allows.

pub mod caller;
pub mod memory;
pub mod quick;
pub mod script;
mod source;
pub mod trial;
pub mod user;

use std::collections::BTreeMap;
use std::ops::Range;

use firstfetch_engine::*;

use caller::{Caller, Got, Read, Route, Shape};
use quick::parts_after;
use script::{Attempt, Script, Step, Transfer, SPACE};

/// What is known of a byte that has been fetched.
struct Known {
    value: u8,
    purpose: Purpose,
    origin: Origin,
    /// It is bulk payload, of which only the extent may have been kept.
    may_be_lost: bool,
    /// It may be under a digest.
    may_be_digested: bool,
    /// The stable destination that it may be pinned in.
    staged_in: Option<usize>,
    /// The operation has written over it since.
    written: bool,
    /// A search has served it for another purpose, so the log may have it under both.
    has_two_purposes: bool,
}

/// What is known of the operation.
#[derive(Default)]
struct Operation {
    known: BTreeMap<usize, Known>,
    /// It has used the session.
    begun: bool,
    /// The session was told that the one before it had ended.
    follows_an_end: bool,
    has_digests: bool,
    refused: bool,
    /// The refusal was for want of memory, which may have left some of the log unsorted.
    ran_out: bool,
    /// Some read has seen a fetched byte of these pages with another value.
    changed_pages: Vec<usize>,
    /// The session only detects, and has let bytes pass unrecorded.
    has_gaps: bool,
    /// There may have been no memory to remember just where one of its writes went.
    may_blur_outputs: bool,
}

/// What a run has reached.
#[derive(Default)]
pub struct Tally {
    pub allocations: usize,
    pub routes: Vec<Route>,
    pub events: Vec<Event>,
}

struct Checker<'a> {
    script: &'a Script,
    caller: Caller,
    operation: Operation,
    next_addr: usize,
    tally: Tally,
}

/// Panics where the engine breaks a rule.
pub fn run(script: &Script) -> Tally {
    let mut caller = Caller::new(script.rules, script.head_size, SPACE + 2 * PAGE_SIZE);
    caller.user.racing = script.racing;
    caller.books().failures = script.failures;
    caller.books().least_need = script.least_need;
    caller.books().refuses_pins = script.refuses_pins;
    caller.books().secret = script.secret;
    let mut checker = Checker {
        script,
        caller,
        operation: Operation::default(),
        next_addr: 0,
        tally: Tally::default(),
    };
    for step in script
        .steps
        .iter()
        .chain([&Step::Audit, &Step::End { told: false }])
    {
        checker.step(step);
        checker.check_memory();
    }
    let books = checker.caller.into_books();
    let books = books.borrow();
    assert!(books.buffers.is_empty() && books.pins.is_empty());
    Tally {
        allocations: books.asked.len(),
        ..checker.tally
    }
}

impl Checker<'_> {
    fn step(&mut self, step: &Step) {
        self.caller.user.reads.clear();
        self.caller.books().denied = None;
        match *step {
            Step::Read(ref attempt) => self.read(attempt),
            Step::Gather(ref transfer) => self.gather(transfer),
            Step::Write(start, len) => self.caller.user.change(start..start + len),
            Step::Output(start, len) => self.output(start..start + len),
            Step::Unmap(start, len) => self.caller.user.hole = start..start + len,
            Step::Reserve => self.reserve(),
            Step::Unstage => self.unstage(),
            Step::Audit => self.audit(),
            Step::End { told } => self.end(told || self.script.secret),
        }
        self.tally.events.append(&mut self.caller.user.events);
    }

    /// Only the quick step needs to be told of an operation that follows an `end`.
    fn begin(&mut self, addr: usize, quick: bool) {
        if std::mem::replace(&mut self.operation.begun, true) {
            return;
        }
        if let Some([enforce, quick, monitored]) = self.script.stale {
            self.caller.leave_rules(Rules {
                enforce,
                quick,
                monitored,
                ..self.script.rules
            });
        }
        if quick || !self.operation.follows_an_end {
            self.caller.begin_at(addr);
        }
    }

    fn end(&mut self, told: bool) {
        let borrowing = |caller: &Caller| {
            let books = caller.books();
            books.bytes(|buffer| buffer.borrowed) != 0 || !books.pins.is_empty()
        };
        assert_eq!(self.caller.session.is_borrowing(), borrowing(&self.caller));
        if told {
            self.caller.session.end(self.script.secret);
            assert!(!borrowing(&self.caller));
            assert!(!self.script.secret || self.caller.books().is_wiped());
        }
        self.operation = Operation {
            follows_an_end: told,
            ..Operation::default()
        };
    }

    fn reserve(&mut self) {
        self.begin(0, false);
        self.caller.books().atomic = false;
        let Caller { session, user, .. } = &mut self.caller;
        let (was_well, ready) = (session.is_well(), session.reserve(user));
        if let Some(why) = self.refusal() {
            assert!(!was_well && self.is_short_of_memory(why));
            (self.operation.refused, self.operation.ran_out) = (true, true);
        }
        assert_eq!(ready, !self.operation.refused);
        assert_eq!(ready, self.caller.session.is_well());
    }

    fn output(&mut self, span: Range<usize>) {
        self.begin(span.start, false);
        self.caller.output(span.start, span.len());
        let mut events = self.caller.user.events.iter();
        assert!(events.all(|event| matches!(event, Event::TreeConversion)));
        assert!(self.caller.user.reads.is_empty());
        let scarce = self.caller.books().denied.is_some() || self.caller.books().atomic;
        self.operation.may_blur_outputs |=
            scarce || self.operation.has_digests || self.is_near(self.script.rules.max_bytes / 4);
        for (_, known) in self.operation.known.range_mut(span) {
            known.written = true;
        }
    }

    fn unstage(&mut self) {
        let Some(newest) = self.caller.stagings().checked_sub(1) else {
            return;
        };
        self.caller.unstage(newest);
        for known in self.operation.known.values_mut() {
            known.may_be_lost |= known.staged_in == Some(newest);
        }
    }

    fn audit(&mut self) {
        self.begin(0, false);
        let mut is_sorted = true;
        if self.bytes_held() < self.operation.known.len() {
            // A summary borrows nothing to sort the log, but even an empty fetch does.
            self.caller.books().atomic = false;
            self.fetch(Read::copy(0, 0));
            is_sorted = !self.operation.ran_out;
        }
        let (held, known) = (self.bytes_held(), self.operation.known.len());
        assert!(self.operation.has_gaps || held == known || held < known && !is_sorted);
    }

    fn bytes_held(&mut self) -> usize {
        let held = self.caller.summary();
        assert!(held.is_sound());
        held.lengths().sum()
    }

    fn held(&self) -> usize {
        self.caller.books().bytes(|_| true)
    }

    fn check_memory(&self) {
        let rules = self.script.rules;
        assert!(self.held() <= rules.max_bytes);
        let books = self.caller.books();
        assert!(books.pins.len() * PAGE_SIZE <= rules.pin_limit);
        assert!(rules.enforce || !books.asked.contains(&Need::Essential));
    }

    fn is_near(&self, budget: usize) -> bool {
        self.held() + self.script.rules.buffer_size.max(PAGE_SIZE) > budget
    }

    fn is_short_of_memory(&self, why: Refusal) -> bool {
        match why {
            Refusal::OverBudget => self.is_near(self.script.rules.max_bytes),
            Refusal::NoMemory => self.caller.books().denied == Some(Need::Essential),
            Refusal::Lost | Refusal::Changed => false,
        }
    }

    fn refusal(&self) -> Option<Refusal> {
        self.caller
            .user
            .events
            .iter()
            .find_map(|event| match event {
                Event::Refused(why) => Some(*why),
                _ => None,
            })
    }

    fn read(&mut self, attempt: &Attempt) {
        let read = attempt.read(self.next_addr);
        let is_readable = |at| self.caller.user.is_readable(read.addr + at);
        if matches!(read.shape, Shape::Word(_)) && !(0..read.len).all(is_readable) {
            return;
        }
        self.begin(read.addr, attempt.quick);
        self.caller.books().atomic = attempt.atomic;
        self.caller.user.patience = attempt.patience;
        match attempt.quick {
            true => self.serve(read),
            false => self.fetch(read),
        };
    }

    /// As [`Caller::serve`], with a check after each part.
    fn serve(&mut self, read: Read) -> Status {
        let asked = self.caller.books().asked.len();
        let got = self.caller.quick(read);
        assert_eq!(self.caller.books().asked.len(), asked);
        let Some(mut got) = got else {
            return self.fetch(read);
        };
        let Outcome { len, status, .. } = got.outcome;
        if status != Status::Fault {
            self.check(read, &got);
            return status;
        }
        got.outcome.status = Status::Done;
        self.check(Read { len, ..read }, &got);
        self.fetch(read.after(len))
    }

    fn fetch(&mut self, read: Read) -> Status {
        let asked = self.caller.books().asked.len();
        let got = self.caller.fetch(read);
        assert!(read.intent != Intent::Tracer || self.caller.books().asked.len() == asked);
        self.check(read, &got);
        got.outcome.status
    }

    /// Sends all the parts. One that the quick step will not gather is served by itself.
    fn gather(&mut self, transfer: &Transfer) {
        self.begin(transfer.parts.first().map_or(0, |part| part.0), true);
        self.caller.books().atomic = false;
        self.caller.user.patience = transfer.patience;
        let (mut parts, mut shape) = (transfer.parts.clone(), transfer.shape);
        let piece = |addr, len, shape| Read {
            intent: Intent::Payload(u64::MAX),
            ..Read::payload(addr, len, shape)
        };
        while let Some(&(addr, first)) = parts.first() {
            let left: usize = parts.iter().map(|part| part.1).sum();
            let got = self.caller.gather(&parts, left.min(transfer.chunk), shape);
            let (len, status) = match got {
                Some(got) => {
                    self.check_parts(&got, |addr, len| piece(addr, len, shape));
                    (got.outcome.len, got.outcome.status)
                }
                None => {
                    let len = first.min(transfer.chunk);
                    (len, self.serve(piece(addr, len, shape)))
                }
            };
            if status != Status::Done {
                return;
            }
            parts = parts_after(&parts, len);
            shape = piece(0, 0, shape).after(0).shape;
        }
    }

    /// Checks each part of a gathered copy as a read of its own.
    fn check_parts(&mut self, whole: &Got, piece: impl Fn(usize, usize) -> Read) {
        let mut delivered = whole.bytes.iter().flatten().copied();
        for (addr, seen) in std::mem::take(&mut self.caller.user.reads) {
            let len = seen.len();
            self.caller.user.reads.push((addr, seen));
            let got = Got {
                route: whole.route,
                outcome: caller::reached(len, len),
                bytes: Some(delivered.by_ref().take(len).collect()),
            };
            self.check(piece(addr, len), &got);
        }
    }

    fn check(&mut self, read: Read, got: &Got) {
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
        let mut earlier = self.operation.known.range(span.clone());
        if earlier.any(|(_, known)| known.has_two_purposes) && read.purpose() == Purpose::Payload {
            return;
        }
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
                has_two_purposes: false,
            });
            known.has_two_purposes |= got.route == Route::Repeat && known.purpose != read.purpose();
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
