// SPDX-License-Identifier: GPL-2.0

//! What the model leaves open: when ranges join, when the tree comes, which route is taken.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Route, Shape};

const BUFFER_SIZE: usize = 2 * MIN_BUFFER_SIZE;
const RULES: Rules = Rules {
    enforce: true,
    tree_threshold: 8,
    max_bytes: 64 << 20,
    pin_limit: 2 * PAGE_SIZE,
    bulk_size: 1,
    monitored: false,
    hears_writes: true,
};
const RANGE: usize = 64;

fn caller_with(rules: Rules) -> Caller {
    Caller::new(
        rules,
        BUFFER_SIZE,
        if cfg!(miri) { 5 } else { 24 } * PAGE_SIZE,
    )
}

fn caller() -> Caller {
    caller_with(RULES)
}

fn fetch(caller: &mut Caller, read: Read) -> Outcome {
    caller.read(Route::Fetch, read).unwrap().outcome
}

fn status(caller: &mut Caller, addr: usize, len: usize) -> Status {
    fetch(caller, Read::copy(addr, len)).status
}

fn payload(addr: usize, len: usize, shape: Shape) -> Read {
    let intent = Intent::Payload(len as u64);
    Read {
        intent,
        shape,
        ..Read::copy(addr, len)
    }
}

fn ranges(caller: &mut Caller) -> Vec<usize> {
    caller.summary().lengths().collect()
}

fn count(caller: &Caller, wanted: fn(&Event) -> bool) -> usize {
    caller
        .user
        .events
        .iter()
        .filter(|event| wanted(event))
        .count()
}

fn takes(caller: &mut Caller, route: Route, addr: usize, len: usize) -> bool {
    caller.read(route, Read::copy(addr, len)).is_some()
}

/// Whether each of these copies, in a new operation, could be a mere note.
fn noted(caller: &mut Caller, fetches: &[(usize, usize)]) -> bool {
    caller.session.begin();
    fetches
        .iter()
        .all(|&(addr, len)| takes(caller, Route::Note, addr, len))
}

#[test]
fn adjacent_fetches_are_one_range() {
    for route in [Route::Fetch, Route::Slot] {
        let mut caller = caller();
        assert!((0..100).all(|at| takes(&mut caller, route, at * 8, 8)));
        assert_eq!(ranges(&mut caller), [800]);
        assert_eq!(caller.summary().bytes_used(), 800 + RANGE);
        assert!(caller.books().asked.is_empty());
    }
}

#[test]
fn the_list_becomes_a_tree_past_the_threshold() {
    for tree_threshold in (0..70).step_by(if cfg!(miri) { 23 } else { 1 }) {
        let mut caller = caller();
        caller.session.set_rules(Rules {
            tree_threshold,
            ..RULES
        });
        for held in 1..80 {
            let mut routes = [Route::Note, Route::Slot, Route::Fetch].into_iter();
            assert!(routes.any(|route| takes(&mut caller, route, held * 37 % 83 * 2, 1)));
            let conversions = count(&caller, |event| matches!(event, Event::TreeConversion));
            assert_eq!(conversions, usize::from(held > tree_threshold));
            assert!(held < 10 || caller.summary().is_sound());
        }
    }
}

#[test]
fn many_ranges_are_found_again_in_any_order() {
    const COUNT: usize = if cfg!(miri) { 101 } else { 10_007 };
    for stride in [1, COUNT - 1, 4099] {
        let mut caller = caller();
        let addrs = || (0..COUNT).map(|n| n * stride % COUNT * 8);
        addrs().for_each(|addr| assert_eq!(status(&mut caller, addr, 4), Status::Done));
        assert!(caller.summary().is_sound());
        addrs().for_each(|addr| assert_eq!(fetch(&mut caller, Read::copy(addr, 4)).len, 4));
        assert_eq!(ranges(&mut caller), [4; COUNT]);
        assert_eq!(
            count(&caller, |event| matches!(event, Event::DoubleFetch(_))),
            COUNT
        );
        assert_eq!(caller.summary().double_fetches(), COUNT as u64);
    }
}

#[test]
fn arrays_that_are_walked_in_step_are_found_again() {
    // Never exactly `tree_threshold` ranges, at which a slot is declined without a search.
    const TURNS: usize = if cfg!(miri) { 5 } else { 100 };
    for arrays in 1..if cfg!(miri) { 4 } else { 11 } {
        let mut caller = caller();
        // Every other array is walked downward.
        let place = |turn, array| [turn, TURNS - turn][array % 2] * 8 + array * 1024;
        let addrs = || (0..TURNS * arrays).map(|n| place(n / arrays, n % arrays));
        addrs().for_each(|addr| assert_eq!(status(&mut caller, addr, 4), Status::Done));
        for addr in addrs() {
            assert!(!takes(&mut caller, Route::Slot, addr + 1, 2));
            assert!(takes(&mut caller, Route::Repeat, addr + 1, 2));
        }
        assert!(caller.summary().is_sound());
        assert_eq!(ranges(&mut caller), vec![4; TURNS * arrays]);
    }
}

#[test]
fn only_unchanged_bytes_of_one_note_are_a_repeat() {
    let mut caller = caller();
    assert!(noted(&mut caller, &[(100, 10), (110, 10), (50, 10)]));
    let mut note = |addr| {
        let miss = Miss::copy(UserAddr(addr), 4, Purpose::Argument);
        caller.session.note(miss).err()
    };
    assert_eq!(note(100), Some(Unnoted::Seen));
    assert_eq!(note(47), Some(Unnoted::NoPlace));
    for (addr, len, repeats) in [
        (100, 10, true),
        (119, 1, true),
        (52, 8, true),
        (52, 9, false),
        (49, 2, false),
        (60, 1, false),
        (105, 10, false),
        (100, 0, false),
    ] {
        assert_eq!(takes(&mut caller, Route::Repeat, addr, len), repeats);
    }
    caller.user.change(59..60);
    assert!(!takes(&mut caller, Route::Repeat, 52, 8));
}

#[test]
fn overlapping_fetches_store_each_byte_once() {
    const MOST: usize = if cfg!(miri) { 19 } else { 299 };
    let mut caller = caller();
    for grown in 1..=MOST {
        status(&mut caller, 1000 - grown, 2 * grown);
    }
    let metadata = ranges(&mut caller).len() * RANGE;
    assert_eq!(caller.summary().bytes_used(), 2 * MOST + metadata);
    assert_eq!(
        caller
            .books()
            .bytes(|buffer| buffer.kind == RegionKind::Data),
        BUFFER_SIZE
    );
}

#[test]
fn bulk_payload_is_one_extent_and_needs_no_memory() {
    let mut caller = caller();
    let routes = [
        Route::BeginStream,
        Route::StreamOn,
        Route::Payload,
        Route::Fetch,
    ];
    for (page, route) in routes.into_iter().enumerate() {
        let got = caller.read(route, payload(page * PAGE_SIZE, PAGE_SIZE, Shape::Copy));
        assert_eq!(got.unwrap().outcome.status, Status::Done);
    }
    assert_eq!(ranges(&mut caller), [4 * PAGE_SIZE]);
    assert_eq!(caller.summary().bytes_used(), RANGE);
    assert!(caller.books().asked.is_empty());
    assert_eq!(status(&mut caller, 100, 1), Status::Refused);
}

#[test]
fn only_bulk_payload_is_told_of_as_an_extent() {
    let mut caller = caller();
    let extents = |caller: &Caller| count(caller, |event| matches!(event, Event::Extent));
    status(&mut caller, 0, 10);
    assert_eq!(extents(&caller), 0);
    fetch(&mut caller, payload(100, 10, Shape::Copy));
    assert_eq!(extents(&caller), 1);
}

#[test]
fn no_operation_begins_with_a_stream_that_could_be_a_pin_or_make_a_tree() {
    for (shape, tree_threshold) in [(Shape::Stable(0), 8), (Shape::Copy, 0)] {
        let mut caller = caller_with(Rules {
            tree_threshold,
            ..RULES
        });
        let got = caller.read(Route::BeginStream, payload(0, 10, shape));
        assert!(got.is_none());
    }
}

#[test]
fn only_a_write_over_a_note_ends_the_notes() {
    let mut caller = caller();
    assert!(noted(&mut caller, &[(100, 10)]));
    caller.output(110, 10);
    caller.output(105, 0);
    assert!(takes(&mut caller, Route::Note, 200, 10));
    caller.output(105, 1);
    let outcome = fetch(&mut caller, Read::copy(100, 10));
    assert!(outcome.read_back && !outcome.changed);
}

#[test]
fn detecting_offers_the_host_each_double_fetch_to_change() {
    let mut caller = caller_with(Rules {
        enforce: false,
        bulk_size: u64::MAX,
        ..RULES
    });
    for _ in 0..2 {
        fetch(&mut caller, payload(0, 300, Shape::Copy));
    }
    assert!(caller.user.rereads.is_empty());
    status(&mut caller, 0, 400);
    let pieces = caller.user.rereads.iter().map(|it| (it.overlap, it.offset));
    assert_eq!(Vec::from_iter(pieces), [(300, 0), (300, 256)]);
}

#[test]
fn a_stream_stops_at_what_was_fetched_before() {
    for route in [Route::Note, Route::Slot] {
        let mut caller = caller();
        assert!([500, 10, 300]
            .into_iter()
            .all(|addr| takes(&mut caller, route, addr, 10)));
        let mut streams = |addr, len| {
            caller
                .read(Route::Payload, payload(addr, len, Shape::Copy))
                .is_some()
        };
        assert!(!streams(19, 10) && !streams(20, 281) && streams(20, 280));
        assert_eq!(caller.stream, Some(UserAddr(300)));
    }
}

#[test]
fn an_extent_grows_when_there_is_no_room_for_a_range() {
    let mut caller = caller();
    caller.books().failures = u64::MAX;
    caller.books().atomic = true;
    let mut addr = 0;
    while fetch(&mut caller, payload(addr + 10, 1, Shape::Copy)).status == Status::Done {
        addr += 10;
    }
    assert!(!caller.session.is_well());
    assert_eq!(
        fetch(&mut caller, payload(addr + 1, 5, Shape::Copy)).status,
        Status::Done
    );
}

#[test]
fn a_reserve_is_made_only_when_needed() {
    let mut caller = caller();
    caller.books().failures = u64::MAX;
    caller.books().atomic = true;
    let mut addr = 0;
    while status(&mut caller, addr, 1) == Status::Done {
        assert!(caller.session.reserve(&mut caller.user) && caller.books().asked.is_empty());
        addr += 2;
    }
    assert!(
        caller.session.reserve(&mut caller.user),
        "an atomic reserve is no verdict"
    );
    caller.books().failures = 0;
    assert!(caller.session.reserve(&mut caller.user));
    caller.books().failures = u64::MAX;
    assert_eq!(status(&mut caller, addr, 1), Status::Done);
    assert_eq!(caller.books().bytes(|buffer| buffer.borrowed), BUFFER_SIZE);
}

#[test]
fn a_string_is_read_ahead_to_the_end_of_its_page_at_most() {
    for (addr, ahead) in [(PAGE_SIZE - 10, 10), (3 * PAGE_SIZE - 1, 1), (10, 256)] {
        let mut caller = caller();
        caller.user.bytes[addr] = 0;
        let outcome = fetch(
            &mut caller,
            Read {
                shape: Shape::String,
                ..Read::copy(addr, 1000)
            },
        );
        assert_eq!((outcome.len, outcome.status), (1, Status::Found));
        assert_eq!(caller.user.reads[0].1.len(), ahead);
    }
}

#[test]
fn a_copy_that_fits_the_buffer_is_one_read() {
    let mut caller = caller();
    status(&mut caller, PAGE_SIZE - 10, BUFFER_SIZE);
    assert_eq!(caller.user.reads.len(), 1);
}

#[test]
fn a_monitor_gets_a_copy_whatever_the_destination() {
    let mut caller = caller();
    let read = Read {
        intent: Intent::Supervisor,
        ..payload(0, 100, Shape::Stable(0))
    };
    assert_eq!(fetch(&mut caller, read).status, Status::Done);
    assert_eq!(caller.summary().bytes_used(), 100 + RANGE);
}

#[test]
fn pages_are_pinned_up_to_the_limit() {
    for route in [Route::Payload, Route::Fetch] {
        let mut caller = caller();
        for (page, streams) in [false, false, true, true].into_iter().enumerate() {
            let got = caller.read(
                route,
                payload(page * PAGE_SIZE, PAGE_SIZE, Shape::Stable(0)),
            );
            assert_eq!(got.unwrap().outcome.status, Status::Done);
            assert_eq!(caller.stream.is_some(), streams && route == Route::Payload);
        }
        assert_eq!(caller.books().pins.len(), 2);
        assert_eq!(caller.summary().bytes_used(), 2 * PAGE_SIZE + 3 * RANGE);
        assert_eq!(status(&mut caller, 0, 2 * PAGE_SIZE), Status::Done);
        assert_eq!(status(&mut caller, 2 * PAGE_SIZE, 1), Status::Refused);
    }
}

#[test]
fn pieces_of_one_page_share_a_pin() {
    let mut caller = caller_with(Rules {
        pin_limit: PAGE_SIZE,
        ..RULES
    });
    (1..5).for_each(|piece| assert_eq!(status(&mut caller, piece * 100, 1), Status::Done));
    fetch(&mut caller, payload(0, 1000, Shape::Stable(0)));
    assert_eq!(caller.books().pins.len(), 1);
    assert_eq!(status(&mut caller, 0, 5000), Status::Done);
}

#[test]
fn unstaging_a_page_leaves_other_pins_alone() {
    let mut caller = caller();
    for addr in [0, 100] {
        assert_eq!(
            fetch(&mut caller, payload(addr, 100, Shape::Stable(0))).len,
            100
        );
    }
    caller.unstage(1);
    assert_eq!(status(&mut caller, 0, 100), Status::Done);
    assert_eq!(status(&mut caller, 100, 1), Status::Refused);
}

#[test]
fn slots_take_misses_and_decline_the_rest() {
    let mut caller = caller();
    assert!(!takes(&mut caller, Route::BeginWith, 100, BUFFER_SIZE + 1));
    assert!(takes(&mut caller, Route::BeginWith, 100, BUFFER_SIZE));
    assert!(takes(&mut caller, Route::BeginWith, 100, 10));
    let mut slot = |addr, len| takes(&mut caller, Route::Slot, addr, len);
    assert!(slot(90, 10) && slot(110, 10));
    assert!(!slot(119, 2) && !slot(80, 11));
    assert!(!slot(5000, BUFFER_SIZE - 29));
    assert!(slot(5000, BUFFER_SIZE - 30));
}

#[test]
fn notes_take_a_few_misses_in_any_order() {
    let mut caller = caller();
    assert!(noted(
        &mut caller,
        &[(100, 10), (50, 5), (110, 10), (90, 10)]
    ));
    assert_eq!(ranges(&mut caller), [5, 10, 10, 10]);
    assert!(noted(&mut caller, &[(100, 10), (110, 10)]));
    assert_eq!(ranges(&mut caller), [20]);

    assert!(!noted(&mut caller, &[(100, 10), (200, 1), (109, 2)]));
    assert!(!noted(&mut caller, &[(100, 10), (200, 1), (91, 10)]));
    assert!(noted(
        &mut caller,
        &[(0, 10), (20, 20), (99, BUFFER_SIZE - 30)]
    ));
    assert!(!noted(
        &mut caller,
        &[(0, 10), (20, 20), (99, BUFFER_SIZE - 29)]
    ));
}

#[test]
fn notes_stop_short_of_a_tree_and_of_a_long_scan() {
    let fetches: Vec<_> = (0..9).map(|at| (at * 2, 1)).collect();
    for (tree_threshold, most) in [(0, 0), (3, 3), (63, 8)] {
        let mut caller = caller_with(Rules {
            tree_threshold,
            ..RULES
        });
        assert_eq!(takes(&mut caller, Route::BeginWith, 0, 1), most != 0);
        assert!(noted(&mut caller, &fetches[..most]));
        assert!(!noted(&mut caller, &fetches[..=most]));
    }
}

#[test]
fn a_slot_that_is_not_filled_holds_nothing() {
    let mut caller = caller();
    let miss = Miss::copy(UserAddr(1000), 10, Purpose::Argument);
    assert!(caller.session.begin_with(miss).is_some());
    assert!(caller.session.note(miss).is_ok());
    assert!(caller.session.slot(&caller.user, miss).is_some());
    assert!(!fetch(&mut caller, Read::copy(1000, 10)).doubled);
}

#[test]
fn the_slot_of_any_word_has_room_for_eight_bytes() {
    for left in [7, 8] {
        let mut caller = caller();
        status(&mut caller, 100, BUFFER_SIZE - left);
        let miss = Miss::word(UserAddr(0), Width::One);
        assert_eq!(caller.session.slot(&caller.user, miss).is_some(), left == 8);
    }
}

#[test]
fn a_word_fills_no_more_of_a_larger_slot() {
    let mut caller = caller();
    let miss = Miss::copy(UserAddr(0), 16, Purpose::Argument);
    caller.session.begin_with(miss).unwrap().fill_word(0);
    assert_eq!(ranges(&mut caller), [8]);
}

#[test]
fn the_slot_of_a_string_ends_at_the_next_range_or_with_the_buffer() {
    let mut caller = caller();
    status(&mut caller, 100, 24);
    let mut room_at = |addr| {
        let miss = Miss::string(UserAddr(addr), usize::MAX);
        caller.session.slot(&caller.user, miss).unwrap().room()
    };
    assert_eq!(room_at(60), 40);
    assert_eq!(room_at(200), BUFFER_SIZE - 24);
}

#[test]
fn a_slot_that_faults_gives_back_its_room() {
    let mut caller = caller();
    caller.user.hole = 110..120;
    assert_eq!(
        caller
            .read(Route::Slot, Read::copy(100, 500))
            .unwrap()
            .outcome
            .len,
        10
    );
    assert!(!takes(&mut caller, Route::Slot, 200, BUFFER_SIZE - 9));
    assert!(takes(&mut caller, Route::Slot, 200, BUFFER_SIZE - 10));
}

#[test]
fn the_end_of_the_address_space_faults() {
    let mut caller = caller();
    fetch(&mut caller, payload(0, 10, Shape::Copy));
    for addr in [usize::MAX - 3, usize::MAX] {
        caller.session.wrote(&caller.user, UserAddr(addr), 10);
        assert_eq!(status(&mut caller, addr, 10), Status::Fault);
        assert!(!takes(&mut caller, Route::Slot, addr, 10));
    }
}

#[test]
fn a_session_that_cannot_be_made_leaves_nothing() {
    static KEY: Key = Key::blank();
    for (buffer_size, failures) in [(MIN_BUFFER_SIZE - 8, 0), (BUFFER_SIZE, 1), (BUFFER_SIZE, 2)] {
        let memory = firstfetch_model::memory::TestMemory::default();
        memory.0.borrow_mut().failures = failures;
        assert!(Session::new(memory.clone(), buffer_size, &KEY, RULES, ()).is_none());
        assert!(memory.0.borrow().buffers.is_empty());
    }
}
