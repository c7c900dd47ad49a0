// SPDX-License-Identifier: GPL-2.0

//! Holds a session to both promises, with a plain map of bytes as the model.
//!
//! Protection: what is delivered is the first value. Transparency: a read falls short only with
//! one of the excuses that docs/guarantee.md allows.

pub mod caller;
mod checks;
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
use script::{Attempt, Move, Script, Step, Transfer, SPACE};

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
            Step::Search(addr) => self.search(addr),
            Step::MakeRoom(want) => {
                self.begin(true);
                self.caller.make_room(want);
            }
            Step::CloseLog => {
                self.begin(true);
                self.caller.session.close_log();
            }
            Step::Unstage => self.unstage(),
            Step::Audit => self.audit(),
            Step::End { told } => self.end(told || self.script.secret),
        }
        self.tally.events.append(&mut self.caller.user.events);
    }

    /// Only the quick step needs to be told of an operation that follows an `end`.
    fn begin(&mut self, quick: bool) {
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
            self.caller.begin();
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
        self.begin(false);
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

    fn search(&mut self, addr: usize) {
        self.begin(true);
        let known = &self.operation.known;
        match self.caller.session.search(UserAddr(addr)) {
            Searched::Free(len) => assert!(len != 0 && known.range(addr..addr + len).count() == 0),
            Searched::Held => assert!(known.contains_key(&addr)),
            Searched::Declined => {}
        }
    }

    fn output(&mut self, span: Range<usize>) {
        self.begin(false);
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
        self.begin(false);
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
        self.begin(attempt.quick);
        self.caller.books().atomic = attempt.atomic;
        self.caller.user.patience = attempt.patience;
        match attempt.quick {
            true => self.serve(read, &attempt.moves),
            false => self.fetch(read),
        };
    }

    /// As [`Caller::serve`], with a check after each piece.
    fn serve(&mut self, mut read: Read, moves: &[Move]) -> Status {
        while let Some(mut got) = self.piece(read, moves) {
            let (Outcome { len, status, .. }, goes_on) = (got.outcome, got.goes_on(read));
            if status != Status::Fault && !goes_on {
                self.check(read, &got);
                return status;
            }
            got.outcome.status = Status::Done;
            self.check(Read { len, ..read }, &got);
            read = read.after(len);
            if !goes_on {
                break;
            }
        }
        self.fetch(read)
    }

    /// The quick step allocates only in making room.
    fn piece(&mut self, read: Read, moves: &[Move]) -> Option<Got> {
        let others = |caller: &Caller| caller.books().asked.len() - caller.asked_for_room;
        let asked = others(&self.caller);
        let got = self.caller.piece(read, moves);
        assert_eq!(others(&self.caller), asked);
        got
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
        self.begin(true);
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
                    (len, self.serve(piece(addr, len, shape), &[]))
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
}
