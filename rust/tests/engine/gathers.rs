// SPDX-License-Identifier: GPL-2.0

//! Payload that one copy takes from many parts.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Shape};
use firstfetch_model::quick::parts_after;
use firstfetch_model::script::RULES;

const SIZE: usize = if cfg!(miri) { 1 } else { 16 } * PAGE_SIZE;
const SHAPES: [Shape; 2] = [Shape::Copy, Shape::StableAfter];

type Parts = Vec<(usize, usize)>;

fn caller_with(rules: Rules) -> Caller {
    let mut caller = Caller::new(rules, MIN_HEAD_SIZE, SIZE);
    caller.begin();
    caller
}

fn spaced(count: usize, len: usize, stride: usize) -> Parts {
    (0..count).map(|at| (1000 + at * stride, len)).collect()
}

fn bytes_of(memory: &[u8], parts: &[(usize, usize)]) -> Vec<u8> {
    let parts = parts.iter().map(|&(addr, len)| &memory[addr..addr + len]);
    parts.collect::<Vec<_>>().concat()
}

/// Sends all the parts, which have not changed, and returns how many copies that took.
fn send(caller: &mut Caller, parts: &[(usize, usize)], shape: Shape) -> usize {
    let (mut rest, mut sent, mut copies) = (parts.to_vec(), Vec::new(), 0);
    while let Some(&(addr, first)) = rest.first() {
        let left: usize = rest.iter().map(|part| part.1).sum();
        let got = (caller.gather(&rest, left.min(PAGE_SIZE), shape))
            .unwrap_or_else(|| caller.serve(Read::payload(addr, first, shape)));
        assert_eq!(got.outcome.status, Status::Done);
        rest = parts_after(&rest, got.outcome.len);
        sent.extend(got.bytes.unwrap());
        copies += 1;
    }
    assert!(sent == bytes_of(&caller.user.bytes, parts));
    copies
}

/// What the kernel gets if it interprets these bytes, unless that fails.
fn interpret(caller: &mut Caller, (addr, len): (usize, usize)) -> Option<Vec<u8>> {
    let got = caller.serve(Read::copy(addr, len));
    got.bytes.filter(|_| got.outcome.status == Status::Done)
}

/// Repeated, overlapping, empty and unordered ones.
fn awkward_parts() -> [Parts; 4] {
    [
        spaced(5, 10, 0),
        spaced(5, 10, 4),
        vec![(3000, 0), (1000, 10), (1005, 0), (0, 0), (1020, 10)],
        vec![(1100, 10), (1000, 10), (1200, 10), (1050, 10), (1010, 10)],
    ]
}

#[test]
fn sixty_four_parts_are_one_step_and_leave_their_gaps_free() {
    for shape in SHAPES {
        let (mut caller, parts) = (caller_with(RULES), spaced(64, 10, 20));
        assert_eq!(send(&mut caller, &parts, shape), 1);
        assert_eq!(caller.fetches, 0);
        assert_eq!(caller.new_extents, 1);
        assert!(caller.books().asked.is_empty() && caller.books().pins.is_empty());

        caller.user.change(0..SIZE);
        let now = caller.user.bytes[1010..1020].to_vec();
        assert_eq!(interpret(&mut caller, (1010, 10)), Some(now));
        assert_eq!(interpret(&mut caller, (2260, 10)), None);
    }
}

#[test]
fn any_parts_are_one_step() {
    for parts in awkward_parts() {
        for &part in parts.iter().filter(|part| part.1 != 0) {
            let mut caller = caller_with(RULES);
            assert_eq!(send(&mut caller, &parts, Shape::Copy), 1);
            assert_eq!(send(&mut caller, &parts, Shape::Copy), 1);
            assert_eq!((caller.fetches, caller.new_extents), (0, 1));
            assert_eq!(interpret(&mut caller, part), None);
        }
    }
}

#[test]
fn a_gather_stops_before_a_part_whose_first_value_is_held() {
    let pinned = |addr, len| Read::payload(addr, len, Shape::Stable(0));
    for hold in [Read::copy, pinned] {
        for is_sorted in [false, true] {
            for (addr, len, taken) in [(1010, 10, Some(30)), (1009, 2, None), (1019, 2, Some(10))] {
                let mut caller = caller_with(RULES);
                let first = caller.serve(hold(addr, len)).bytes;
                if is_sorted {
                    caller.summary();
                }
                caller.user.change(0..SIZE);
                let got = caller.gather(&spaced(3, 10, 20), 30, Shape::Copy);
                assert_eq!(got.map(|got| got.outcome.len), taken);
                assert_eq!(interpret(&mut caller, (addr, len)), first);
            }
        }
    }
}

#[test]
fn a_gathering_log_is_spilled_before_it_takes_anything_else() {
    let mut caller = caller_with(RULES);
    interpret(&mut caller, (100, 10)).unwrap();
    send(&mut caller, &spaced(3, 10, 20), Shape::Copy);
    assert!(caller.session.is_gathering() && caller.session.lacks_room(Want::Bytes(0)));
    assert!(!caller.session.lacks_room(Want::Parts));
    for addr in [1000, 1010, 3000] {
        assert!(caller.append(Read::copy(addr, 10)).is_none());
        assert_eq!(caller.session.search(UserAddr(addr)), Searched::Declined);
    }
    assert!(caller.quick(Read::copy(1010, 10)).is_some());
    assert!(!caller.session.is_gathering());
    // The gap that the parts were put in is forgotten.
    assert!(caller.append(Read::copy(1040, 10)).is_none());
    assert_eq!(interpret(&mut caller, (1040, 10)), None);
}

#[test]
fn parts_may_go_over_extents_that_have_been_sorted() {
    let (mut caller, parts) = (caller_with(RULES), spaced(5, 10, 20));
    send(&mut caller, &parts, Shape::Copy);
    caller.fetch(Read::copy(0, 1));
    assert_eq!(send(&mut caller, &parts, Shape::Copy), 1);
    assert!(caller.summary().lengths().eq([1, 10, 10, 10, 10, 10]));
}

#[test]
fn parts_that_follow_a_full_log_get_room() {
    let mut caller = caller_with(RULES);
    for at in 0..32 {
        interpret(&mut caller, (at * 2, 1)).unwrap();
    }
    assert!(caller.session.lacks_room(Want::Parts));
    assert_eq!(send(&mut caller, &spaced(3, 10, 20), Shape::Copy), 1);
    assert_eq!(caller.fetches, 0);
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn the_log_is_spilled_once_it_has_the_parts_of_a_whole_call() {
    for (count, is_full) in [(1023, false), (1024, true)] {
        let mut caller = caller_with(RULES);
        send(&mut caller, &spaced(count, 1, 2), Shape::Copy);
        assert_eq!(caller.session.lacks_room(Want::Parts), is_full);
    }
}

#[test]
fn only_the_bytes_that_arrived_are_held() {
    for shape in SHAPES {
        for (room, patience) in [0, 1, 10, 15, 29]
            .map(|len| (30, len))
            .into_iter()
            .chain([(15, 30)])
        {
            let mut caller = caller_with(RULES);
            caller.user.patience = patience;
            let got = caller.gather(&spaced(3, 10, 20), room, shape).unwrap();
            assert_eq!(got.outcome.len, room.min(patience));
            assert_eq!(caller.summary().lengths().sum::<usize>(), got.outcome.len);
            caller.session.end(false);
            assert!(caller.books().pins.is_empty());
        }
    }
}

#[test]
fn unstaged_parts_can_be_sent_again_but_not_interpreted() {
    for is_sorted in [false, true] {
        let (mut caller, parts) = (caller_with(RULES), spaced(3, 10, 20));
        for &part in &parts {
            send(&mut caller, &[part], Shape::StableAfter);
        }
        assert_eq!(caller.books().pins.len(), 1);
        if is_sorted {
            caller.summary();
        }
        caller.unstage(0);
        send(&mut caller, &parts, Shape::Copy);
        assert_eq!(interpret(&mut caller, parts[1]), None);
        caller.session.end(false);
        assert!(caller.books().pins.is_empty());
    }
}

#[test]
fn a_gather_stops_before_a_part_that_passes_the_last_address() {
    for shape in SHAPES {
        let mut caller = caller_with(RULES);
        let got = caller.gather(&[(1000, 10), (usize::MAX - 3, 4)], 14, shape);
        assert_eq!(got.unwrap().outcome.status, Status::Done);
        assert!(caller.gather(&[(usize::MAX, 1)], 1, shape).is_none());
        let parts = [(2000, 10), (usize::MAX, 0), (usize::MAX - 3, 3)];
        assert_eq!(caller.gather(&parts, 13, shape).unwrap().outcome.len, 10);
        assert_eq!(caller.summary().lengths().sum::<usize>(), 20);
    }
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn the_most_parts_that_a_call_can_have_need_no_fetch() {
    let mut caller = caller_with(RULES);
    assert!(send(&mut caller, &spaced(1024, 10, 20), Shape::Copy) < 10);
    assert_eq!(caller.fetches, 0);
    assert!(!caller.session.begin());
    assert_eq!(caller.fetch(Read::copy(0, 1)).outcome.status, Status::Done);
    assert!(caller
        .summary()
        .lengths()
        .eq([1].into_iter().chain([10; 1024])));
}

/// The least budget that the settings allow, and one that just has room to borrow the largest buffer.
#[test]
#[cfg_attr(miri, ignore = "slow")]
fn many_parts_turn_a_small_budget_to_digests_and_are_not_refused() {
    for (max_bytes, buffer_size) in [(256, 1), (256, 4), (256, 32), (256, 64), (288, 64)] {
        for shape in SHAPES {
            let mut caller = caller_with(Rules {
                max_bytes: max_bytes << 10,
                buffer_size: buffer_size << 10,
                ..RULES
            });
            for parts in spaced(12 << 10, 1, 2).chunks(1024) {
                send(&mut caller, parts, shape);
            }
            assert!(interpret(&mut caller, (SIZE - 100, 100)).is_some());
            let events = &caller.user.events;
            assert!(events.iter().any(|event| matches!(event, Event::Digest)));
        }
    }
}

#[test]
fn sorting_that_ran_out_of_memory_is_taken_up_again() {
    for failure in 0..if cfg!(miri) { 2 } else { 5 } {
        let buffer_size = MIN_BUFFER_SIZE;
        let mut caller = caller_with(Rules {
            buffer_size,
            ..RULES
        });
        let (first, parts) = (interpret(&mut caller, (100, 10)), spaced(100, 10, 20));
        send(&mut caller, &parts, Shape::Copy);
        caller.user.change(0..SIZE);
        caller.books().atomic = true;
        caller.books().failures = u64::MAX << failure;
        let outcome = caller.serve(Read::copy(2980, 10)).outcome;
        assert_eq!((outcome.len, outcome.status), (0, Status::Fault));

        caller.books().failures = 0;
        assert!(caller.session.reserve(&mut caller.user));
        assert!(caller.summary().lengths().eq([10; 101]));
        assert_eq!(interpret(&mut caller, (100, 10)), first);
        assert_eq!(interpret(&mut caller, (2980, 10)), None);
    }
}

#[test]
fn the_addresses_of_a_declined_gather_are_wiped_with_a_secret() {
    let mut caller = caller_with(RULES);
    caller.serve(Read::copy(100, 1));
    assert!(caller.gather(&[(100, 1); 64], 64, Shape::Copy).is_none());
    caller.session.end(true);
    assert!(caller.books().is_wiped());
}
