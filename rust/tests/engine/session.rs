// SPDX-License-Identifier: GPL-2.0

//! What the model leaves open: when ranges join, when the tree comes, what is pinned.

use std::time::Instant;

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Got, Read, Route, Shape};

const BUFFER_SIZE: usize = MIN_HEAD_SIZE;
const RULES: Rules = Rules {
    enforce: true,
    quick: true,
    tree_threshold: 8,
    buffer_size: BUFFER_SIZE,
    max_bytes: 64 << 20,
    pin_limit: 2 * PAGE_SIZE,
    bulk_size: 1,
    monitored: false,
    hears_writes: true,
};
const RANGE: usize = 64;
/// Without the quick step, and with it.
const WAYS: [fn(&mut Caller, Read) -> Got; 2] = [Caller::fetch, Caller::serve];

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
    caller.fetch(read).outcome
}

fn status(caller: &mut Caller, addr: usize, len: usize) -> Status {
    fetch(caller, Read::copy(addr, len)).status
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

#[test]
fn adjacent_fetches_are_one_range() {
    for way in WAYS {
        let mut caller = caller();
        assert!((0..100).all(|at| way(&mut caller, Read::copy(at * 8, 8)).outcome.len == 8));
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
            caller.serve(Read::copy(held * 37 % 83 * 2, 1));
            // This sorts the log.
            assert_eq!(status(&mut caller, 0, 0), Status::Done);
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
    const TURNS: usize = if cfg!(miri) { 5 } else { 100 };
    for arrays in 1..if cfg!(miri) { 4 } else { 11 } {
        let mut caller = caller();
        // Every other array is walked downward.
        let place = |turn, array| [turn, TURNS - turn][array % 2] * 8 + array * 1024;
        let addrs = || (0..TURNS * arrays).map(|n| place(n / arrays, n % arrays));
        addrs().for_each(|addr| assert_eq!(status(&mut caller, addr, 4), Status::Done));
        for addr in addrs() {
            assert_eq!(caller.serve(Read::copy(addr + 1, 2)).route, Route::Repeat);
        }
        assert!(caller.summary().is_sound());
        assert_eq!(ranges(&mut caller), vec![4; TURNS * arrays]);
    }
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
    for (page, way) in [1, 1, 0, 1].map(|at| WAYS[at]).into_iter().enumerate() {
        let got = way(
            &mut caller,
            Read::payload(page * PAGE_SIZE, PAGE_SIZE, Shape::Copy),
        );
        assert_eq!(got.outcome.status, Status::Done);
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
    fetch(&mut caller, Read::payload(100, 10, Shape::Copy));
    assert_eq!(extents(&caller), 1);
}

#[test]
fn detecting_offers_the_host_each_double_fetch_to_change() {
    let mut caller = caller_with(Rules {
        enforce: false,
        bulk_size: u64::MAX,
        ..RULES
    });
    for _ in 0..2 {
        fetch(&mut caller, Read::payload(0, 600, Shape::Copy));
    }
    assert!(caller.user.rereads.is_empty());
    status(&mut caller, 0, 700);
    let pieces = caller.user.rereads.iter().map(|it| (it.overlap, it.offset));
    assert_eq!(Vec::from_iter(pieces), [(600, 0), (600, 512)]);
}

#[test]
fn an_extent_grows_when_there_is_no_room_for_a_range() {
    let mut caller = caller();
    caller.books().failures = u64::MAX;
    caller.books().atomic = true;
    let mut addr = 0;
    while fetch(&mut caller, Read::payload(addr + 10, 1, Shape::Copy)).status == Status::Done {
        addr += 10;
    }
    assert!(!caller.session.is_well());
    assert_eq!(
        fetch(&mut caller, Read::payload(addr + 1, 5, Shape::Copy)).status,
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
        ..Read::payload(0, 100, Shape::Stable(0))
    };
    assert_eq!(fetch(&mut caller, read).status, Status::Done);
    assert_eq!(caller.summary().bytes_used(), 100 + RANGE);
}

#[test]
fn pages_are_pinned_up_to_the_limit() {
    for way in WAYS {
        let mut caller = caller();
        for page in 0..4 {
            let read = Read::payload(page * PAGE_SIZE, PAGE_SIZE, Shape::Stable(0));
            assert_eq!(way(&mut caller, read).outcome.status, Status::Done);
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
    fetch(&mut caller, Read::payload(0, 1000, Shape::Stable(0)));
    assert_eq!(caller.books().pins.len(), 1);
    assert_eq!(status(&mut caller, 0, 5000), Status::Done);
}

#[test]
fn unstaging_a_page_leaves_other_pins_alone() {
    let mut caller = caller();
    for addr in [0, 100] {
        assert_eq!(
            fetch(&mut caller, Read::payload(addr, 100, Shape::Stable(0))).len,
            100
        );
    }
    caller.unstage(1);
    assert_eq!(status(&mut caller, 0, 100), Status::Done);
    assert_eq!(status(&mut caller, 100, 1), Status::Refused);
}

#[test]
fn the_end_of_the_address_space_faults() {
    let mut caller = caller();
    fetch(&mut caller, Read::payload(0, 10, Shape::Copy));
    for addr in [usize::MAX - 3, usize::MAX] {
        caller.session.wrote(&mut caller.user, UserAddr(addr), 10);
        assert_eq!(status(&mut caller, addr, 10), Status::Fault);
        assert!(caller.quick(Read::copy(addr, 10)).is_none());
    }
}

#[test]
fn a_session_that_cannot_be_made_leaves_nothing() {
    static KEY: Key = Key::blank();
    for (head_size, failures) in [(MIN_HEAD_SIZE - 8, 0), (BUFFER_SIZE, 1), (BUFFER_SIZE, 2)] {
        let memory = firstfetch_model::memory::TestMemory::default();
        memory.0.borrow_mut().failures = failures;
        assert!(Session::new(memory.clone(), head_size, &KEY, RULES, ()).is_none());
        assert!(memory.0.borrow().buffers.is_empty());
    }
}

/// The tree changes no result, so only time can show that it is there. The best of many short
/// rounds is taken, which a busy host does not change.
#[test]
#[cfg_attr(miri, ignore = "it measures time")]
fn a_search_of_the_tree_is_far_quicker_than_one_of_the_list() {
    const COUNT: usize = 40_009;
    let [tree, list] = [8, usize::MAX].map(|tree_threshold| {
        let mut caller = caller_with(Rules {
            tree_threshold,
            ..RULES
        });
        (0..COUNT).for_each(|at| assert_eq!(status(&mut caller, at * 2, 1), Status::Done));
        let mut addrs = (0..).map(|n: usize| UserAddr(n * n * 4099 % COUNT * 2));
        let rounds = (0..100).map(|_| {
            let start = Instant::now();
            assert!((addrs.by_ref().take(100)).all(|addr| caller.session.holds(addr, 1)));
            start.elapsed()
        });
        rounds.min().unwrap()
    });
    assert!(tree * 5 < list, "{tree:?} against {list:?}");
}
