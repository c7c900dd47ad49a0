// SPDX-License-Identifier: GPL-2.0

//! When the quick step is taken. The model would be content if it always declined.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Route, Shape};
use firstfetch_model::script::RULES;

const SIZE: usize = 8 * PAGE_SIZE;
/// How many records the log has.
pub const RECORDS: usize = 32;
/// How many of them a fetch is compared with.
pub const SHORT: usize = 8;

pub fn begun() -> Caller {
    let mut caller = Caller::new(RULES, MIN_HEAD_SIZE, SIZE);
    caller.begin();
    caller
}

pub fn word(addr: usize, len: usize) -> Read {
    let shape = Shape::Word(len);
    Read {
        shape,
        ..Read::copy(addr, len)
    }
}

/// Puts a string at `addr` that has `len` bytes with its zero, and returns a read of it.
fn string(caller: &mut Caller, addr: usize, len: usize) -> Read {
    caller.user.bytes[addr..addr + len].fill(b'x');
    caller.user.bytes[addr + len - 1] = 0;
    let shape = Shape::String;
    Read {
        shape,
        ..Read::copy(addr, PAGE_SIZE)
    }
}

/// Serves a read of memory that has not changed.
pub fn route(caller: &mut Caller, read: Read) -> Route {
    let got = caller.serve(read);
    assert!(matches!(got.outcome.status, Status::Done | Status::Found));
    let now = &caller.user.bytes[read.addr..][..got.outcome.len];
    assert!(got.bytes.is_none_or(|bytes| bytes == now));
    got.route
}

/// Changes these spans, and checks that they keep their first values.
pub fn are_replayed(caller: &mut Caller, spans: impl IntoIterator<Item = (usize, usize)>) {
    let first = caller.user.bytes.clone();
    for (addr, len) in spans {
        caller.user.change(addr..addr + len);
        let got = caller.serve(Read::copy(addr, len));
        assert_eq!(got.bytes.unwrap(), first[addr..addr + len]);
    }
}

#[test]
fn a_word_and_the_structure_around_it_need_no_fetch() {
    for offset in [0, 12, 44] {
        let (word, structure) = (word(1000 + offset, 4), Read::copy(1000, 48));
        for [first, second] in [[word, structure], [structure, word]] {
            let mut caller = begun();
            assert_eq!(route(&mut caller, first), Route::Append);
            let got = caller.serve(second);
            assert_eq!((got.route, got.outcome.doubled), (Route::Repeat, true));
            are_replayed(&mut caller, [(1000, 48)]);
        }
    }
}

#[test]
fn a_repeat_notices_a_change_in_any_byte_of_an_overlap() {
    for len in (1..50).step_by(if cfg!(miri) { 12 } else { 1 }) {
        let mut caller = begun();
        route(&mut caller, Read::copy(1000, len));
        for at in 1000..1000 + len {
            caller.user.bytes[at] ^= 1;
            assert!(caller.quick(Read::copy(1000, len + 1)).is_none());
            caller.user.bytes[at] ^= 1;
        }
        assert_eq!(route(&mut caller, Read::copy(999, len + 2)), Route::Repeat);
    }
}

#[test]
fn an_array_of_words_never_fills_the_log() {
    let mut caller = begun();
    for addr in (0..MIN_HEAD_SIZE).step_by(8) {
        route(&mut caller, word(addr, 8));
    }
    assert_eq!((caller.searches, caller.books().asked.len()), (1, 0));
    assert_eq!(route(&mut caller, word(MIN_HEAD_SIZE, 8)), Route::Gap);
    assert_eq!((caller.fetches, caller.books().asked.len()), (0, 1));
    are_replayed(&mut caller, [(0, MIN_HEAD_SIZE + 8)]);
}

#[test]
fn two_arrays_that_are_read_in_step_need_no_fetch() {
    const COUNT: usize = if cfg!(miri) { 40 } else { 600 };
    let addrs = || (0..COUNT).map(|at| at % 2 * 4 * PAGE_SIZE + at / 2 * 8);
    let mut caller = begun();
    for addr in addrs() {
        route(&mut caller, Read::copy(addr, 8));
    }
    assert_eq!(caller.fetches, 0);
    assert!(
        caller.searches <= COUNT / RECORDS + 6,
        "{}",
        caller.searches
    );
    are_replayed(&mut caller, addrs().map(|addr| (addr, 8)));
}

/// As `execve` reads its arguments: it counts the pointers, and then, from the last, takes each
/// pointer again, measures its string and copies that.
#[test]
fn descending_strings_need_no_fetch() {
    const COUNT: usize = if cfg!(miri) { 20 } else { 300 };
    let (pointer, text) = (|at| word(at * 8, 8), |at| 2 * PAGE_SIZE + at * 11);
    let mut caller = begun();
    for at in 0..COUNT {
        route(&mut caller, pointer(at));
    }
    for at in (0..COUNT).rev() {
        let read = string(&mut caller, text(at), 11);
        let shape = Shape::Length;
        route(&mut caller, pointer(at));
        route(&mut caller, Read { shape, ..read });
        route(&mut caller, Read::copy(text(at), 11));
    }
    assert_eq!(caller.fetches, 0);
    are_replayed(&mut caller, [(0, COUNT * 8), (text(0), COUNT * 11)]);
}

#[test]
fn a_string_is_held_only_up_to_its_zero() {
    let mut caller = begun();
    let read = string(&mut caller, 1000, 9);
    assert_eq!(route(&mut caller, read), Route::Append);
    caller.user.change(1009..1016);
    assert_eq!(route(&mut caller, Read::copy(1009, 7)), Route::Append);
    are_replayed(&mut caller, [(1000, 16)]);
}

#[test]
fn a_string_is_appended_only_if_it_fits_its_gap_and_its_destination() {
    for (len, room, expected) in [
        (20, 20, Route::Append),
        (21, 21, Route::Fetch),
        (20, 19, Route::Fetch),
    ] {
        let mut caller = begun();
        let read = string(&mut caller, 1000, len);
        route(&mut caller, Read::copy(100, 1));
        route(&mut caller, Read::copy(1020, 1));
        assert_eq!(route(&mut caller, Read { len: room, ..read }), expected);
    }
}

#[test]
fn a_full_log_takes_one_search_and_no_fetch() {
    let mut caller = begun();
    for at in 0..3 * RECORDS {
        let is_searched = route(&mut caller, Read::copy(at * 2, 1)) == Route::Gap;
        assert_eq!(is_searched, at == SHORT || at != 0 && at % RECORDS == 0);
    }
    assert_eq!(caller.fetches, 0);
    are_replayed(&mut caller, (0..3 * RECORDS).map(|at| (at * 2, 1)));
}

#[test]
fn a_copy_is_appended_only_if_the_buffer_has_room() {
    for (len, is_taken) in [(MIN_HEAD_SIZE, true), (MIN_HEAD_SIZE + 1, false)] {
        assert_eq!(begun().append(Read::copy(0, len)).is_some(), is_taken);
    }
}

#[test]
fn any_word_needs_room_for_eight_bytes() {
    for left in [7, 8] {
        let mut caller = begun();
        route(&mut caller, Read::copy(100, MIN_HEAD_SIZE - left));
        assert_eq!(caller.append(word(0, 1)).is_some(), left == 8);
    }
}

#[test]
fn a_copy_that_ends_short_holds_only_what_arrived() {
    for read in [
        Read::copy(1000, 500),
        Read::payload(1000, 500, Shape::Stable(0)),
    ] {
        let mut caller = begun();
        caller.user.patience = 10;
        assert_eq!(caller.quick(read).unwrap().outcome.len, 10);
        caller.user.change(1010..1500);
        assert_eq!(route(&mut caller, Read::copy(1010, 10)), Route::Append);
        are_replayed(&mut caller, [(1000, 20)]);
    }
}

#[test]
fn payload_that_follows_on_is_one_extent() {
    let mut caller = begun();
    for addr in (0..SIZE).step_by(PAGE_SIZE / 8) {
        let read = Read::payload(addr, PAGE_SIZE / 8, Shape::Copy);
        assert_eq!(route(&mut caller, read), Route::Append);
    }
    assert_eq!(caller.new_extents, 1);
    assert_eq!(caller.serve(word(100, 8)).outcome.status, Status::Refused);
}

#[test]
fn a_whole_pipe_is_pinned_without_a_fetch() {
    let pin_limit = 16 * PAGE_SIZE;
    let mut caller = Caller::new(Rules { pin_limit, ..RULES }, MIN_HEAD_SIZE, pin_limit + 16);
    caller.begin();
    route(&mut caller, Read::copy(pin_limit, 16));
    for addr in (0..pin_limit).step_by(PAGE_SIZE) {
        route(
            &mut caller,
            Read::payload(addr, PAGE_SIZE, Shape::Stable(0)),
        );
    }
    assert_eq!((caller.fetches, caller.new_extents), (0, 0));
    assert_eq!(caller.books().pins.len(), 16);
    assert!(!caller.session.begin());
    are_replayed(&mut caller, [(PAGE_SIZE - 8, 16)]);
    caller.session.end(false);
    assert!(caller.books().pins.is_empty());
}

#[test]
fn only_a_write_over_a_record_ends_the_log() {
    let mut caller = begun();
    route(&mut caller, Read::copy(100, 10));
    caller.output(110, 10);
    caller.output(105, 0);
    // A record is repeated at once, but a range takes a search.
    assert_eq!(route(&mut caller, Read::copy(100, 10)), Route::Repeat);
    assert_eq!(caller.searches, 0);
    caller.output(105, 1);
    let outcome = caller.serve(Read::copy(100, 10)).outcome;
    assert!(outcome.read_back && !outcome.changed);
}

#[test]
fn a_write_over_a_whole_record_needs_no_memory_and_excuses_no_neighbour() {
    let mut caller = begun();
    for addr in [100, 110, 120] {
        route(&mut caller, Read::copy(addr, 10));
    }
    caller.output(110, 10);
    assert!(caller.session.log_write(UserAddr(112), 4));
    assert!(caller.books().asked.is_empty());
    caller.user.change(100..110);
    caller.user.change(120..130);
    for (addr, is_output) in [(100, false), (110, true), (120, false)] {
        let outcome = caller.serve(Read::copy(addr, 10)).outcome;
        assert_eq!(
            (outcome.read_back, outcome.changed),
            (is_output, !is_output)
        );
    }
}

#[test]
fn rules_that_close_the_log_keep_what_it_has() {
    for (quick, monitored) in [(false, false), (true, true)] {
        let mut caller = begun();
        route(&mut caller, Read::copy(100, 10));
        caller.session.set_rules(Rules {
            quick,
            monitored,
            ..RULES
        });
        for addr in [0, 100, 200] {
            assert!(caller.quick(Read::copy(addr, 10)).is_none());
        }
        are_replayed(&mut caller, [(100, 10)]);

        caller.session.end(false);
        assert!(caller.quick(Read::copy(100, 10)).is_none());
        caller.begin();
        assert_eq!(route(&mut caller, Read::copy(100, 10)), Route::Append);
    }
}

#[test]
fn nothing_is_appended_past_the_last_address() {
    for shape in [Shape::Copy, Shape::Stable(0)] {
        for (addr, len) in [(usize::MAX - 3, 3), (usize::MAX - 3, 4), (usize::MAX, 1)] {
            let mut caller = begun();
            for read in [Read::payload(addr, len, shape), Read::copy(addr, len)] {
                let outcome = caller.serve(read).outcome;
                assert_eq!((outcome.len, outcome.status), (0, Status::Fault));
            }
            assert_eq!(caller.summary().lengths().count(), 0);
            caller.session.end(false);
            assert!(caller.books().pins.is_empty());
        }
    }
    let session = &mut begun().session;
    assert_eq!(
        session.word(UserAddr(usize::MAX - 7), 0, 8),
        Err(Missed::Declined)
    );
    assert_eq!(session.search(UserAddr::MAX), Searched::Declined);
}

/// Its end would wrap round to address zero, and a fetch from there would seem to follow on.
#[test]
fn a_word_at_the_last_address_swallows_no_later_fetch() {
    let mut caller = begun();
    let _ = caller.session.word(UserAddr(usize::MAX - 7), 0, 8);
    caller.session.search(UserAddr(0));
    route(&mut caller, Read::copy(0, 8));
    are_replayed(&mut caller, [(0, 8)]);
}

#[test]
fn what_a_declined_step_has_read_is_wiped_with_a_secret() {
    const LEN: usize = 1500;
    for (shape, len, hole) in [
        // A copy that finds a change, and one that faults.
        (Shape::Copy, LEN, 0..0),
        (Shape::Copy, LEN, LEN - 9..LEN),
        // A string that is crowded, one that is too long, and one that faults.
        (Shape::String, LEN, 0..0),
        (Shape::String, LEN - 1, 0..0),
        (Shape::Length, LEN - 100, 0..0),
        (Shape::String, LEN, LEN - 9..LEN),
    ] {
        let mut caller = begun();
        route(&mut caller, Read::copy(5, 1));
        let read = string(&mut caller, 0, LEN);
        caller.user.bytes[LEN..LEN + 8].fill(b'y');
        caller.user.hole = hole;
        let got = caller.quick(Read { shape, len, ..read });
        assert!(got.is_none_or(|got| got.outcome.status == Status::Fault));
        assert!(!caller.books().is_wiped());
        caller.session.end(true);
        assert!(caller.books().is_wiped(), "{shape:?}");
    }
}

#[test]
fn empty_payload_at_the_last_address_holds_nothing() {
    let mut caller = begun();
    let intent = Intent::Payload(1);
    let got = caller.serve(Read {
        intent,
        ..Read::payload(usize::MAX, 0, Shape::Stable(0))
    });
    assert_eq!(got.outcome.status, Status::Done);
    assert!(caller.summary().is_sound());
}
