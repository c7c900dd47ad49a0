// SPDX-License-Identifier: GPL-2.0

//! The log's modes, gaps and hits, and the memory that the quick step is given.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Route, Shape};
use firstfetch_model::script::{Move, RULES};

use super::quick::{are_replayed, begun, route, word, RECORDS, SHORT};

/// How many references on pages a session has room for without allocating.
const BATCH: usize = 16;

/// A caller whose log has ten bytes at each thousand, from 1000 to 8000.
fn with_a_full_short_log() -> Caller {
    let mut caller = begun();
    for at in [4, 8, 1, 6, 2, 7, 3, 5] {
        assert_eq!(route(&mut caller, Read::copy(at * 1000, 10)), Route::Append);
    }
    caller
}

fn take_routes(caller: &mut Caller, fetches: &[(usize, Route)]) {
    for &(addr, expected) in fetches {
        assert_eq!(route(caller, Read::copy(addr, 10)), expected, "{addr}");
    }
    are_replayed(caller, fetches.iter().map(|&(addr, _)| (addr, 10)));
}

fn repeats(caller: &mut Caller, addr: usize) -> bool {
    caller.piece(Read::copy(addr, 1), &[Move::Repeat]).is_some()
}

fn data_buffers(caller: &Caller) -> Vec<usize> {
    let books = caller.books();
    let buffers = books.buffers.iter().map(|(_, buffer)| buffer);
    let data = buffers.filter(|buffer| buffer.borrowed && buffer.kind == RegionKind::Data);
    data.map(|buffer| buffer.size).collect()
}

#[test]
fn a_short_log_repeats_any_record_without_a_search() {
    for count in 1..SHORT {
        let mut caller = begun();
        for expected in [Route::Append, Route::Repeat] {
            for at in 0..count {
                assert_eq!(route(&mut caller, Read::copy(at * 10, 10)), expected);
            }
        }
        assert_eq!(caller.searches, 0);
    }
}

#[test]
fn a_long_log_keeps_the_larger_side_of_a_gap() {
    use Route::*;
    let fetches = [
        (1100, Gap),
        (1110, Append),
        (1990, Append),
        (1800, Append),
        (1790, Append),
        (1810, Gap),
        (1090, Gap),
        (4000, Repeat),
    ];
    take_routes(&mut with_a_full_short_log(), &fetches);
}

#[test]
fn a_long_log_keeps_its_three_newest_gaps() {
    use Route::*;
    let three = [(1010, Gap), (2010, Gap), (3010, Gap)];
    let again = [(1020, Append), (2020, Append), (3020, Append)];
    let fourth = [(4010, Gap), (2030, Append), (3030, Append), (1030, Gap)];
    let fetches = [&three[..], &again, &fourth].concat();
    take_routes(&mut with_a_full_short_log(), &fetches);
}

#[test]
fn a_gap_that_is_found_twice_is_taken_once() {
    let mut caller = with_a_full_short_log();
    for _ in 0..2 {
        assert_eq!(caller.session.search(UserAddr(1500)), Searched::Free(500));
    }
    take_routes(&mut caller, &[(1500, Route::Append), (1500, Route::Repeat)]);
}

#[test]
fn a_fetch_takes_away_only_the_gap_that_it_lies_in() {
    let mut caller = with_a_full_short_log();
    for addr in [1500, 2500] {
        caller.session.search(UserAddr(addr));
    }
    caller.fetch(Read::copy(1500, 10));
    take_routes(&mut caller, &[(2500, Route::Append), (1500, Route::Repeat)]);
}

#[test]
fn the_gaps_of_one_operation_are_not_those_of_the_next() {
    let mut caller = begun();
    caller.session.search(UserAddr(0));
    caller.begin();
    route(&mut caller, Read::copy(100, 10));
    caller.summary();
    assert_eq!(route(&mut caller, Read::copy(100, 10)), Route::Repeat);
}

#[test]
fn a_repeat_finds_only_the_hit_and_the_last_record() {
    let mut caller = with_a_full_short_log();
    assert_eq!(caller.session.search(UserAddr(2009)), Searched::Held);
    for (addr, is_found) in [(1999, false), (2000, true), (2009, true), (2010, false)] {
        assert_eq!(repeats(&mut caller, addr), is_found, "{addr}");
    }
    assert!(repeats(&mut caller, 5000) && !repeats(&mut caller, 3000));
}

#[test]
fn a_record_of_an_earlier_operation_is_no_hit() {
    let mut caller = begun();
    route(&mut caller, Read::copy(100, 10));
    assert!(repeats(&mut caller, 100));
    caller.begin();
    assert!(!repeats(&mut caller, 100));
}

#[test]
fn a_range_that_is_searched_for_becomes_the_hit_and_is_held_once() {
    let mut caller = begun();
    caller.fetch(Read::copy(1000, 100));
    for addr in (1000..1080).step_by(8) {
        assert_eq!(route(&mut caller, word(addr, 8)), Route::Repeat);
        route(&mut caller, word(addr + 2000, 4));
    }
    assert_eq!(caller.searches, 2);
    // A summary borrows nothing to sort the log, but even an empty fetch does.
    caller.fetch(Read::copy(0, 0));
    assert_eq!(caller.summary().lengths().sum::<usize>(), 100 + 10 * 4);
    are_replayed(&mut caller, [(1000, 100)]);
}

#[test]
fn a_copy_can_follow_on_from_a_range_that_is_the_hit() {
    let mut caller = begun();
    caller.fetch(Read::copy(1000, 100));
    assert_eq!(route(&mut caller, Read::copy(1050, 100)), Route::Repeat);
    assert!(caller.summary().lengths().eq([150]));
    are_replayed(&mut caller, [(1000, 150)]);
}

#[test]
fn a_full_log_has_no_room_for_a_range_to_become_the_hit() {
    let mut caller = begun();
    caller.fetch(Read::copy(1000, 100));
    for _ in 0..RECORDS {
        assert_eq!(caller.session.search(UserAddr(1000)), Searched::Held);
    }
    assert_eq!(caller.session.search(UserAddr(1000)), Searched::Declined);
    assert!(caller.append(Read::copy(0, 1)).is_none());
    are_replayed(&mut caller, [(1000, 100)]);
    assert!(caller.summary().lengths().eq([100]));
}

#[test]
fn only_a_copy_is_repeated() {
    for shape in [Shape::Copy, Shape::Stable(0)] {
        for is_sorted in [false, true] {
            let mut caller = begun();
            route(&mut caller, Read::payload(1000, 100, shape));
            if is_sorted {
                caller.summary();
            }
            assert_eq!(caller.session.search(UserAddr(1000)), Searched::Declined);
            assert!(!repeats(&mut caller, 1000));
        }
    }
}

#[test]
fn a_closed_log_takes_nothing_and_keeps_what_it_has() {
    let mut caller = begun();
    route(&mut caller, Read::copy(100, 10));
    caller.session.search(UserAddr(1000));
    caller.session.close_log();
    // Neither making room nor a fetch opens it again.
    for _ in 0..2 {
        assert!(caller.make_room(Want::Bytes(usize::MAX)) && caller.make_room(Want::Parts));
        assert!(caller
            .gather(&[(1000, 1), (1010, 1)], 2, Shape::Copy)
            .is_none());
        for read in [
            Read::copy(100, 10),
            word(1000, 8),
            Read::payload(1000, 10, Shape::Copy),
        ] {
            assert!(caller.quick(read).is_none());
        }
        caller.fetch(Read::copy(0, 1));
    }
    assert!(caller.books().asked.is_empty());
    are_replayed(&mut caller, [(100, 10)]);
}

/// Protection is then the caller's loss, but nothing else is. Miri is the judge of that.
#[test]
fn any_record_can_be_shortened_by_any_amount() {
    for left in [0, 1, 15, usize::MAX] {
        let mut caller = begun();
        caller.session.shorten(left);
        for addr in [100, 100, 200] {
            caller.serve(Read::copy(addr, 10));
            caller.session.shorten(left);
            caller.summary();
        }
        caller.gather(&[(1000, 10), (1020, 10)], 20, Shape::Copy);
        caller.session.shorten(left);
        caller.session.shorten(left);
        assert_eq!(caller.serve(Read::copy(0, 300)).outcome.len, 300);
        assert!(caller.summary().is_sound());
    }
}

#[test]
fn pins_go_in_batches_and_each_is_dropped_once() {
    const PAGES: usize = 2 * BATCH + 1;
    let pin_limit = PAGES * PAGE_SIZE;
    for way in [Caller::fetch, Caller::serve] {
        let mut caller = Caller::new(Rules { pin_limit, ..RULES }, MIN_HEAD_SIZE, PAGE_SIZE);
        for _ in 0..if cfg!(miri) { 1 } else { 2 } {
            for page in 0..PAGES {
                let got = way(&mut caller, Read::payload(page * 10, 10, Shape::Stable(0)));
                assert_eq!((got.outcome.len, caller.books().pins.len()), (10, page + 1));
            }
            are_replayed(&mut caller, [(0, PAGES * 10)]);
            caller.session.end(false);
            assert!(caller.books().pins.is_empty());
        }
    }
}

#[test]
fn only_the_first_pin_of_a_later_batch_takes_a_fetch() {
    let pin_limit = usize::MAX;
    let mut caller = Caller::new(Rules { pin_limit, ..RULES }, MIN_HEAD_SIZE, PAGE_SIZE);
    for page in 0..2 * BATCH + 2 {
        let route = route(&mut caller, Read::payload(page * 10, 10, Shape::Stable(0)));
        assert_eq!(route == Route::Fetch, page != 0 && page % BATCH == 0);
    }
}

#[test]
fn a_page_that_cannot_be_pinned_leaves_an_extent_and_other_pins() {
    let pin_limit = usize::MAX;
    let mut caller = Caller::new(Rules { pin_limit, ..RULES }, MIN_HEAD_SIZE, PAGE_SIZE);
    for addr in [0, 10] {
        let read = Read::payload(addr, 10, Shape::Stable(0));
        assert_eq!(route(&mut caller, read), Route::Append);
        caller.books().refuses_pins = true;
    }
    are_replayed(&mut caller, [(0, 10)]);
    assert_eq!(caller.serve(word(10, 8)).outcome.status, Status::Refused);
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn data_buffers_double_while_memory_is_plentiful() {
    const SIZE: usize = 24 * PAGE_SIZE;
    for way in [Caller::fetch, Caller::serve] {
        let mut caller = Caller::new(RULES, MIN_HEAD_SIZE, SIZE);
        for addr in (0..SIZE).step_by(128) {
            assert_eq!(way(&mut caller, Read::copy(addr, 128)).outcome.len, 128);
        }
        assert_eq!(
            data_buffers(&caller),
            [4, 4, 8, 16, 32, 32].map(|it| it << 10)
        );
        are_replayed(&mut caller, [(0, SIZE)]);
    }
}

#[test]
fn a_long_copy_gets_one_buffer_or_else_small_ones() {
    const LEN: usize = 2 * PAGE_SIZE;
    for (least_need, sizes) in [
        (Need::Casual, &[4 * PAGE_SIZE][..]),
        (Need::Modest, &[PAGE_SIZE; 3]),
    ] {
        let mut caller = begun();
        caller.books().least_need = least_need;
        route(&mut caller, Read::copy(LEN, MIN_HEAD_SIZE));
        assert_eq!(route(&mut caller, Read::copy(0, LEN)), Route::Gap);
        assert_eq!(data_buffers(&caller), sizes);
        are_replayed(&mut caller, [(0, LEN)]);
        caller.books().secret = true;
        caller.session.end(true);
        assert!(caller.books().is_wiped());
    }
}

#[test]
fn a_copy_is_split_only_for_a_piece_that_is_worth_it() {
    for (has_borrowed, left, reads) in [(false, 64, 1), (true, 63, 1), (true, 64, 2)] {
        let mut caller = begun();
        if has_borrowed {
            route(&mut caller, Read::copy(4 * PAGE_SIZE, MIN_HEAD_SIZE + 1));
        }
        let room = caller.session.room();
        route(&mut caller, Read::copy(1000, room - left));
        assert_eq!(caller.session.room(), left);
        assert!(!caller.session.lacks_room(Want::Bytes(left)));
        caller.user.reads.clear();
        assert_eq!(route(&mut caller, Read::copy(0, 100)), Route::Gap);
        assert_eq!(caller.user.reads.len(), reads);
        are_replayed(&mut caller, [(0, 100)]);
    }
}
