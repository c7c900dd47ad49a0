// SPDX-License-Identifier: GPL-2.0

//! What the model leaves open: when ranges join, when the tree comes, what memory is used.

#[allow(dead_code)]
mod model;

use firstfetch_engine::*;
use model::rig::{Rig, BUFFER_SIZE};

const LIMITS: Limits = Limits {
    tree_threshold: 8,
    max_bytes: 64 << 20,
    pin_limit: 2 * PAGE_SIZE,
};
const RANGE: usize = 64;

fn rig() -> Rig {
    Rig::new(LIMITS, BUFFER_SIZE)
}

fn plain(addr: usize, len: usize) -> Fetch {
    Fetch {
        addr: UserAddr(addr),
        len,
        dst: None,
        until: Until::End,
        purpose: Purpose::Argument,
        staging: Staging::Private,
        origin: Origin::default(),
        enforce: true,
    }
}

fn ranges(rig: &Rig) -> Vec<usize> {
    rig.cache.ranges().collect()
}

fn count(rig: &Rig, wanted: fn(&Event) -> bool) -> usize {
    rig.host.events.iter().filter(|event| wanted(event)).count()
}

fn conversions(rig: &Rig) -> usize {
    count(rig, |event| matches!(event, Event::TreeConversion))
}

fn copy(rig: &mut Rig, addr: usize, len: usize) -> Fetch {
    let dst = Some(rig.destination(0, true));
    Fetch {
        dst,
        ..plain(addr, len)
    }
}

fn payload(rig: &mut Rig, addr: usize, len: usize, staging: Staging) -> Fetch {
    Fetch {
        purpose: Purpose::Payload,
        staging,
        ..copy(rig, addr, len)
    }
}

#[test]
fn adjacent_fetches_are_one_range() {
    let mut rig = rig();
    for at in 0..100 {
        rig.fetch(plain(at * 8, 8));
    }
    assert_eq!(ranges(&rig), [800]);
    assert_eq!(rig.cache.bytes_used(), 800 + RANGE);
    assert_eq!(rig.host.allocations, 0);
}

#[test]
fn the_list_becomes_a_tree_past_the_threshold() {
    for tree_threshold in 0..70 {
        let mut rig = rig();
        rig.cache.begin(
            &mut rig.host,
            Limits {
                tree_threshold,
                ..LIMITS
            },
        );
        for held in 1..80 {
            rig.fetch(plain(held * 37 % 83 * 2, 1));
            assert_eq!(conversions(&rig), usize::from(held > tree_threshold));
            assert!(rig.cache.is_sound());
        }
    }
}

#[test]
fn many_ranges_are_found_again_in_any_order() {
    const COUNT: usize = 10_007;
    for stride in [1, COUNT - 1, 4099] {
        let mut rig = rig();
        let addrs = || (0..COUNT).map(|n| n * stride % COUNT * 8);
        addrs().for_each(|addr| assert_eq!(rig.fetch(plain(addr, 4)).status, Status::Done));
        assert!(rig.cache.is_sound());
        addrs().for_each(|addr| assert_eq!(rig.fetch(plain(addr, 4)).len, 4));
        assert_eq!(ranges(&rig), [4; COUNT]);
        assert_eq!(
            count(&rig, |event| matches!(event, Event::DoubleFetch(_))),
            COUNT
        );
    }
}

#[test]
fn overlapping_fetches_store_each_byte_once() {
    let mut rig = rig();
    for grown in 1..300 {
        rig.fetch(plain(1000 - grown, 2 * grown));
    }
    assert_eq!(rig.cache.bytes_used(), 2 * 299 + ranges(&rig).len() * RANGE);
    assert_eq!(rig.host.bytes_in(RegionKind::Data), 0);
}

#[test]
fn bulk_payload_is_one_extent_and_needs_no_memory() {
    let mut rig = rig();
    for page in 0..20 {
        let fetch = payload(&mut rig, page * PAGE_SIZE, PAGE_SIZE, Staging::Direct);
        assert_eq!(rig.fetch(fetch).status, Status::Done);
    }
    assert_eq!(ranges(&rig), [20 * PAGE_SIZE]);
    assert_eq!(count(&rig, |event| matches!(event, Event::Extent)), 1);
    assert_eq!((rig.cache.bytes_used(), rig.host.allocations), (RANGE, 0));
    assert_eq!(rig.fetch(plain(100, 1)).status, Status::Lost);
}

#[test]
fn size_alone_never_fails_a_first_read() {
    let mut rig = Rig::new(
        Limits {
            max_bytes: 16 << 10,
            ..LIMITS
        },
        BUFFER_SIZE,
    );
    assert_eq!(rig.fetch(plain(0, 200_000)).status, Status::Done);
    assert_eq!(rig.host.bytes_in(RegionKind::Data), 3 * BUFFER_SIZE);
    assert_eq!(rig.fetch(plain(0, 4000)).status, Status::Done);
    assert_eq!(rig.fetch(plain(0, 5000)).status, Status::Lost);
}

#[test]
fn an_extent_grows_when_there_is_no_room_for_a_range() {
    let mut rig = rig();
    rig.host.failures = u64::MAX;
    let mut addr = 0;
    loop {
        let fetch = payload(&mut rig, addr + 10, 1, Staging::Direct);
        if rig.fetch(fetch).status == Status::NoMemory {
            break;
        }
        addr += 10;
    }
    assert_eq!(ranges(&rig).len(), BUFFER_SIZE / RANGE - 2);
    assert!(!rig.cache.has_reserve());
    let fetch = payload(&mut rig, addr + 1, 5, Staging::Direct);
    assert_eq!(rig.fetch(fetch).status, Status::Done);
}

#[test]
fn a_reserve_is_made_only_when_needed() {
    let mut rig = rig();
    for held in 0..BUFFER_SIZE / RANGE - 2 - 3 {
        rig.cache.reserve(&mut rig.host);
        assert_eq!(rig.host.allocations, 0);
        rig.fetch(plain(held * 2, 1));
    }
    rig.cache.reserve(&mut rig.host);
    assert_eq!(rig.host.allocations, 1);
}

#[test]
fn the_least_head_holds_just_the_reserve() {
    let mut rig = Rig::with_heads(LIMITS, Cache::MIN_BUFFER, BUFFER_SIZE);
    assert!(rig.cache.has_reserve());
    rig.fetch(plain(0, 1));
    assert!(!rig.cache.has_reserve());
}

#[test]
fn a_string_is_read_ahead_to_the_end_of_its_page_at_most() {
    for (addr, ahead) in [(PAGE_SIZE - 10, 10), (3 * PAGE_SIZE - 1, 1), (10, 256)] {
        let mut rig = rig();
        let until = match rig.host.byte(addr) {
            0 => Until::Zero,
            _ => Until::NonZero,
        };
        let outcome = rig.fetch(Fetch {
            until,
            ..plain(addr, 1000)
        });
        assert_eq!((outcome.len, outcome.status), (1, Status::Found));
        assert_eq!(rig.host.seen.len(), ahead);
    }
}

#[test]
fn a_copy_that_fits_the_buffer_is_one_read() {
    let mut rig = rig();
    rig.host.racing = true;
    rig.fetch(plain(PAGE_SIZE - 10, BUFFER_SIZE));
    assert_eq!(rig.host.epoch, 1);
}

#[test]
fn a_monitor_gets_a_copy_whatever_the_staging() {
    for staging in [Staging::Direct, Staging::Stable] {
        let mut rig = rig();
        let fetch = Fetch {
            purpose: Purpose::Monitor,
            ..payload(&mut rig, 0, 100, staging)
        };
        assert_eq!(rig.fetch(fetch).status, Status::Done);
        assert_eq!(rig.cache.bytes_used(), 100 + RANGE);
    }
}

#[test]
fn pages_are_pinned_up_to_the_limit() {
    use Staged::*;
    for by_claim in [false, true] {
        let mut rig = rig();
        for (page, staged) in [Pinned, Pinned, NewExtent, LongerExtent]
            .into_iter()
            .enumerate()
        {
            let fetch = payload(&mut rig, page * PAGE_SIZE, PAGE_SIZE, Staging::Stable);
            if by_claim {
                rig.claim(fetch, page == 0);
                assert_eq!(rig.staged_as, Some(staged));
            } else {
                rig.fetch(fetch);
            }
        }
        assert_eq!(rig.host.pins.len(), 2);
        assert_eq!(rig.cache.bytes_used(), 2 * PAGE_SIZE + 3 * RANGE);
        assert_eq!(rig.fetch(plain(0, 2 * PAGE_SIZE)).status, Status::Done);
        assert_eq!(rig.fetch(plain(2 * PAGE_SIZE, 1)).status, Status::Lost);
    }
}

#[test]
fn pieces_of_one_page_share_a_pin() {
    let mut rig = Rig::new(
        Limits {
            pin_limit: PAGE_SIZE,
            ..LIMITS
        },
        BUFFER_SIZE,
    );
    for piece in 0..5 {
        let dst = Some(rig.destination(piece * 100, false));
        rig.fetch(Fetch {
            dst,
            purpose: Purpose::Payload,
            staging: Staging::Stable,
            ..plain(piece * 1000, 100)
        });
    }
    assert_eq!(rig.host.pins.len(), 1);
    assert_eq!(rig.fetch(plain(0, 5000)).status, Status::Done);
}

#[test]
fn unstaging_a_page_leaves_other_pins_alone() {
    let mut rig = rig();
    let fetches = [0, 100].map(|addr| payload(&mut rig, addr, 100, Staging::Stable));
    fetches
        .into_iter()
        .for_each(|fetch| assert_eq!(rig.fetch(fetch).len, 100));
    rig.cache.unstage(fetches[1].dst.unwrap().as_ptr());
    assert_eq!(rig.fetch(plain(0, 100)).status, Status::Done);
    assert_eq!(rig.fetch(plain(100, 1)).status, Status::Lost);
}

#[test]
fn claims_take_misses_and_decline_the_rest() {
    let mut rig = rig();
    let mut claims = |addr, len, first| {
        let fetch = copy(&mut rig, addr, len);
        rig.claim(fetch, first).is_some()
    };
    assert!(!claims(100, BUFFER_SIZE + 1, true));
    assert!(claims(100, BUFFER_SIZE, true));
    assert!(claims(100, 10, true));
    assert!(claims(90, 10, false) && claims(110, 10, false));
    assert!(!claims(119, 2, false) && !claims(80, 11, false));
    assert!(!claims(5000, BUFFER_SIZE - 29, false));
    assert!(claims(5000, BUFFER_SIZE - 30, false));
}

/// Whether each of these copies, one after another, could be a mere note.
fn noted(rig: &mut Rig, fetches: &[(usize, usize)]) -> bool {
    fetches.iter().enumerate().all(|(at, &(addr, len))| {
        let fetch = copy(rig, addr, len);
        rig.claim(fetch, at == 0).is_some() && rig.noting
    })
}

#[test]
fn notes_take_a_few_misses_in_any_order() {
    let mut rig = rig();
    assert!(noted(&mut rig, &[(100, 10), (50, 5), (110, 10), (90, 10)]));
    rig.settle();
    assert_eq!(ranges(&rig), [5, 10, 10, 10]);
    assert!(noted(&mut rig, &[(100, 10), (110, 10)]));
    rig.settle();
    assert_eq!(ranges(&rig), [20]);

    assert!(!noted(&mut rig, &[(100, 10), (200, 1), (109, 2)]));
    assert!(!noted(&mut rig, &[(100, 10), (200, 1), (91, 10)]));
    assert!(noted(
        &mut rig,
        &[(0, 10), (20, 20), (99, BUFFER_SIZE - 30)]
    ));
    assert!(!noted(
        &mut rig,
        &[(0, 10), (20, 20), (99, BUFFER_SIZE - 29)]
    ));
}

#[test]
fn notes_stop_short_of_a_tree_and_of_a_long_scan() {
    let fetches: Vec<_> = (0..9).map(|at| (at * 2, 1)).collect();
    for (tree_threshold, most) in [(0, 0), (3, 3), (63, 8)] {
        let mut rig = rig();
        let limits = Limits {
            tree_threshold,
            ..LIMITS
        };
        rig.cache.begin(&mut rig.host, limits);
        assert_eq!(rig.cache.takes_notes(), most != 0);
        if most != 0 {
            assert!(noted(&mut rig, &fetches[..most]));
            assert!(!noted(&mut rig, &fetches[..=most]));
        }
    }
}

#[test]
fn notes_leave_the_reserve_alone() {
    let mut rig = Rig::with_heads(LIMITS, Cache::MIN_BUFFER + 2 * RANGE, BUFFER_SIZE);
    assert!(noted(&mut rig, &[(0, 1), (2, 1)]));
    assert!(!noted(&mut rig, &[(0, 1), (2, 1), (4, 1)]));
}

#[test]
fn claims_stop_short_of_a_tree() {
    let mut rig = rig();
    for held in 0..10 {
        let fetch = copy(&mut rig, held * 2, 1);
        assert_eq!(
            rig.claim(fetch, held == 0).is_some(),
            held < LIMITS.tree_threshold
        );
    }
}

#[test]
fn room_ends_at_the_next_range_or_with_the_buffer() {
    let mut rig = rig();
    rig.fetch(plain(100, 24));
    assert_eq!(rig.cache.room_at(UserAddr(60)), 40);
    assert_eq!(rig.cache.room_at(UserAddr(200)), BUFFER_SIZE - 24);
}

#[test]
fn a_claim_that_faults_gives_back_its_room() {
    let mut rig = rig();
    rig.host.hole = 110..120;
    let fetch = copy(&mut rig, 100, 500);
    assert_eq!(rig.claim(fetch, false).map(|outcome| outcome.len), Some(10));
    assert_eq!(rig.cache.room_at(UserAddr(200)), BUFFER_SIZE - 10);
}

#[test]
fn the_end_of_the_address_space_faults() {
    let mut rig = rig();
    let outcome = rig.fetch(plain(usize::MAX - 3, 10));
    assert_eq!((outcome.len, outcome.status), (3, Status::Fault));
    assert_eq!(rig.fetch(plain(usize::MAX, 1)).status, Status::Fault);
    let fetch = copy(&mut rig, usize::MAX, 2);
    assert!(rig.claim(fetch, false).is_none());
}
