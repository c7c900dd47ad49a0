// SPDX-License-Identifier: GPL-2.0

//! Holds a session to both promises, with a plain map of bytes as the model.
//!
//! Protection: what is delivered is the first value. Transparency: a read falls short only with
//! one of the excuses that docs/guarantee.md allows.

pub mod caller;
pub mod memory;
pub mod script;
pub mod trial;
pub mod user;

use std::collections::BTreeMap;
use std::ops::Range;

use firstfetch_engine::*;

use caller::{Caller, Got, Read, Route, Shape};
use script::{Attempt, Script, Step, SPACE};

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
}

/// What is known of the operation.
#[derive(Default)]
struct Operation {
    known: BTreeMap<usize, Known>,
    /// The session has been told that it has begun.
    begun: bool,
    has_digests: bool,
    refused: bool,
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
    let mut caller = Caller::new(script.rules, script.buffer_size, SPACE + 2 * PAGE_SIZE);
    caller.user.racing = script.racing;
    caller.books().failures = script.failures;
    caller.books().least_need = script.least_need;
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

    fn begin(&mut self) {
        if !std::mem::replace(&mut self.operation.begun, true) {
            self.caller.session.begin();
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
        self.caller.stream = None;
        self.operation = Operation::default();
    }

    fn reserve(&mut self) {
        self.begin();
        self.caller.books().atomic = false;
        let Caller { session, user, .. } = &mut self.caller;
        let (was_well, ready) = (session.is_well(), session.reserve(user));
        if let Some(why) = self.refusal() {
            assert!(!was_well && self.is_short_of_memory(why));
            self.operation.refused = true;
        }
        assert_eq!(ready, !self.operation.refused);
        assert_eq!(ready, self.caller.session.is_well());
    }

    fn output(&mut self, span: Range<usize>) {
        self.begin();
        self.caller.output(span.start, span.len());
        assert!(self.caller.user.events.is_empty() && self.caller.user.reads.is_empty());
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
        self.begin();
        let held = self.caller.summary();
        assert!(held.is_sound());
        if !self.operation.has_gaps {
            assert_eq!(held.lengths().sum::<usize>(), self.operation.known.len());
        }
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
        self.held() + self.script.buffer_size.max(PAGE_SIZE) > budget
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
        self.caller.books().atomic = attempt.atomic;
        let asked = self.caller.books().asked.len();
        let Some((route, got)) = attempt
            .routes()
            .find_map(|route| Some((route, self.offer(route, read)?)))
        else {
            return;
        };
        self.tally.routes.push(route);
        self.next_addr = (read.addr + got.outcome.len) % SPACE;
        assert!(read.intent != Intent::Tracer || self.caller.books().asked.len() == asked);

        self.take_note_of_the_surroundings();
        self.check_status(read, &got);
        match route {
            Route::Repeat => self.check_repeat(read, &got),
            _ => self.check_events(read, &got),
        }
        self.check_bytes(read, &got);
    }

    fn offer(&mut self, route: Route, read: Read) -> Option<Got> {
        if !matches!(route, Route::BeginWith | Route::BeginStream) {
            self.begin();
        } else if self.operation.begun {
            return None;
        }
        let got = self.caller.read(route, read);
        self.operation.begun |= got.is_some();
        got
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
        assert!(len <= got.wanted && (read.addr..end).all(is_at_hand));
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
            return;
        }
        match status {
            Status::Done => assert_eq!(len, got.wanted),
            Status::Found => assert!(read.until() != Until::End),
            Status::Fault => {
                let page = end / PAGE_SIZE * PAGE_SIZE;
                let unverifiable = self.is_digested(end)
                    && (page..page + PAGE_SIZE).any(|addr| !user.is_readable(addr));
                let starved =
                    self.is_short_of_memory(Refusal::NoMemory) && self.caller.books().atomic;
                assert!(
                    len < got.wanted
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
        assert_eq!(self.operation.known.range(span.clone()).count(), read.len);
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
                (Change::ReadBack, Change::Changed) => assert!(operation.may_blur_outputs),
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
        let stable = bulk && matches!(read.shape, Shape::Stable(_));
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
