// SPDX-License-Identifier: GPL-2.0

//! Past the copy budget: what still succeeds, what it costs, and what is still noticed.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read};

const PAGES: usize = if cfg!(miri) { 16 } else { 512 };
const SIZE: usize = PAGES * PAGE_SIZE;
const RULES: Rules = Rules {
    enforce: true,
    quick: true,
    tree_threshold: 8,
    buffer_size: PAGE_SIZE,
    max_bytes: 64 << 20,
    pin_limit: 0,
    bulk_size: u64::MAX,
    monitored: false,
    hears_writes: true,
};
/// The head buffer has the copies of this page, so that all else needs digests.
const COPIED: usize = SIZE;

/// A caller that gets only the memory that it needs this much.
fn short_of(least_need: Need, rules: Rules) -> Caller {
    let mut caller = Caller::new(rules, PAGE_SIZE, SIZE + PAGE_SIZE);
    caller.books().least_need = least_need;
    succeeds(&mut caller, COPIED, PAGE_SIZE);
    caller
}

fn fetch(caller: &mut Caller, addr: usize, len: usize) -> Outcome {
    caller.user.reads.clear();
    caller.fetch(Read::copy(addr, len)).outcome
}

fn succeeds(caller: &mut Caller, addr: usize, len: usize) {
    caller.user.reads.clear();
    let got = caller.fetch(Read::copy(addr, len));
    assert_eq!(got.outcome.status, Status::Done);
    assert!(got.bytes.unwrap() == caller.user.bytes[addr..addr + len]);
}

fn borrowed(caller: &Caller) -> usize {
    caller.books().bytes(|buffer| buffer.borrowed)
}

#[test]
fn size_alone_never_fails_a_read() {
    let mut caller = short_of(
        Need::Casual,
        Rules {
            max_bytes: 128 << 10,
            ..RULES
        },
    );
    for _ in 0..2 {
        succeeds(&mut caller, 0, SIZE);
    }
    assert!(caller
        .user
        .events
        .iter()
        .any(|event| matches!(event, Event::Digest)));
}

#[test]
fn copies_take_a_quarter_of_the_budget_with_their_ranges() {
    // A quarter of the larger one is more than is modest.
    const LARGER: usize = if cfg!(miri) { 128 << 10 } else { 512 << 10 };
    for (max_bytes, len, stride) in [(LARGER, PAGE_SIZE, PAGE_SIZE), (128 << 10, 1, 2)] {
        let mut caller = short_of(Need::Casual, Rules { max_bytes, ..RULES });
        let mut held = 0;
        for addr in (0..).step_by(stride) {
            succeeds(&mut caller, addr, len);
            if caller
                .user
                .events
                .iter()
                .any(|event| matches!(event, Event::Digest))
            {
                break;
            }
            held = caller.books().bytes(|_| true);
        }
        assert_eq!(held, max_bytes / 4);
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs more pages")]
fn only_the_first_copies_are_modest() {
    use Need::*;
    let mut caller = short_of(Casual, RULES);
    succeeds(&mut caller, 0, 20 * PAGE_SIZE);
    assert_eq!(caller.books().asked, [Casual, Casual, Spare]);

    // Each request for a large buffer fails, and one for a small buffer follows it.
    let mut caller = short_of(Casual, RULES);
    caller.books().failures = u64::MAX / 3;
    succeeds(&mut caller, 0, 20 * PAGE_SIZE);
    let asked = Vec::from_iter(caller.books().asked.iter().copied().skip(1).step_by(2));
    assert_eq!(asked[..18], [Modest; 18]);
    assert_eq!(asked[18..], [Spare; 3]);
}

#[test]
#[cfg_attr(miri, ignore = "it makes a quarter of a million fetches")]
fn dense_patterns_take_a_fiftieth_and_any_other_a_sixth() {
    const STEPS: usize = SIZE / 16;
    type Pattern = fn(usize) -> usize;
    let patterns: [(Pattern, usize); 5] = [
        (|step| step * 16, 50),
        (|step| SIZE - 16 - step * 16, 50),
        (|step| step % 2 * SIZE / 2 + step / 2 * 16, 50),
        (|step| (step ^ 1) * 16, 50),
        (|step| step * 4099 % STEPS * 16, 6),
    ];
    for (addr, share) in patterns {
        let mut caller = short_of(Need::Essential, RULES);
        (0..STEPS).for_each(|step| succeeds(&mut caller, addr(step), 16));
        assert!(borrowed(&caller) <= SIZE / share, "{}", borrowed(&caller));
        succeeds(&mut caller, 0, SIZE);
    }
}

#[test]
fn a_change_of_any_fetched_byte_is_noticed_and_of_no_other() {
    let fetched = [3..9, 9..70, 131..132, 500..1024, 4000..4096];
    for changed in (0..PAGE_SIZE).step_by(if cfg!(miri) { 1023 } else { 1 }) {
        let mut caller = Caller::new(RULES, PAGE_SIZE, 2 * PAGE_SIZE);
        caller.books().least_need = Need::Essential;
        succeeds(&mut caller, PAGE_SIZE, PAGE_SIZE);
        for span in fetched.iter().rev() {
            succeeds(&mut caller, span.start, span.len());
        }
        caller.user.bytes[changed] ^= 0x80;
        let noticed = fetched.iter().any(|span| span.contains(&changed));
        let outcome = fetch(&mut caller, 131, 1);
        assert_eq!(
            (outcome.status == Status::Refused, outcome.changed),
            (noticed, noticed)
        );
    }
}

fn send(caller: &mut Caller, addr: usize, len: usize) -> Outcome {
    let read = Read {
        intent: Intent::Payload(len as u64),
        ..Read::copy(addr, len)
    };
    caller.fetch(read).outcome
}

#[test]
fn sending_a_page_twice_is_a_double_fetch_only_if_it_has_an_argument() {
    for has_argument in [false, true] {
        let mut caller = short_of(Need::Essential, RULES);
        send(&mut caller, 0, 100);
        if has_argument {
            succeeds(&mut caller, 100, 1);
        }
        assert_eq!(send(&mut caller, 0, 101).doubled, has_argument);
    }
}

#[test]
fn bulk_payload_joins_the_digests_only_if_it_is_less_than_a_page() {
    for len in [PAGE_SIZE - 1, PAGE_SIZE] {
        let bulk_size = 1;
        let mut caller = short_of(Need::Essential, Rules { bulk_size, ..RULES });
        succeeds(&mut caller, 0, 1);
        assert_eq!(send(&mut caller, PAGE_SIZE, len).status, Status::Done);
        let is_digested = matches!(caller.user.events.last(), Some(Event::Digest));
        assert_eq!(is_digested, len < PAGE_SIZE);
    }
}

#[test]
fn only_digested_bytes_are_held() {
    let mut caller = short_of(Need::Essential, RULES);
    succeeds(&mut caller, PAGE_SIZE + 100, 10);
    let mut holds = |addr, len| caller.session.holds(UserAddr(addr), len);
    assert!(holds(0, PAGE_SIZE + 101) && holds(PAGE_SIZE + 109, 1));
    assert!(!holds(0, PAGE_SIZE + 100) && !holds(PAGE_SIZE + 110, PAGE_SIZE));
}

#[test]
fn the_memory_in_use_has_each_digest_bitmap_and_frame() {
    const NODE: usize = 80;
    const BITMAP: usize = PAGE_SIZE / 8;
    const FRAME: usize = PAGE_SIZE + BITMAP + 16;
    let mut caller = short_of(Need::Essential, RULES);
    let copies = caller.summary().bytes_used();
    for (addr, used) in [(0, 0), (2, 0), (4, 0), (6, BITMAP), (6, BITMAP + FRAME)] {
        succeeds(&mut caller, addr, 1);
        assert_eq!(caller.summary().bytes_used(), copies + NODE + used);
    }
}

/// Only `reserve` gets memory, as when every fetch is atomic and memory is short.
#[test]
fn one_reserve_is_enough_for_any_atomic_fetch() {
    let mut caller = short_of(Need::Essential, RULES);
    let frames = |caller: &Caller| {
        let is_frame = |buffer: &Buffer| buffer.borrowed && buffer.kind == RegionKind::Data;
        caller.books().bytes(is_frame) / PAGE_SIZE
    };
    let mut reserves = 0;
    for addr in (0..16 * PAGE_SIZE).step_by(PAGE_SIZE / 4) {
        for _ in 0..2 {
            let mut books = caller.books();
            (books.atomic, books.failures, books.least_need) = (true, u64::MAX, Need::Modest);
            drop(books);
            if fetch(&mut caller, addr, 1).status == Status::Fault {
                caller.books().failures = 0;
                assert!(caller.session.reserve(&mut caller.user));
                caller.books().failures = u64::MAX;
                succeeds(&mut caller, addr, 1);
                reserves += 1;
            }
        }
    }
    assert!(reserves > 2);
    assert_eq!(frames(&caller), 1);
}

#[test]
fn a_monitor_gets_no_more_than_the_copies_share() {
    let max_bytes = 16 * PAGE_SIZE;
    let mut caller = short_of(Need::Casual, Rules { max_bytes, ..RULES });
    let read = Read {
        intent: Intent::Supervisor,
        ..Read::copy(0, max_bytes / 4)
    };
    let outcome = caller.fetch(read).outcome;
    assert_eq!(outcome.status, Status::Refused);
}

#[test]
fn the_pages_used_last_are_replayed() {
    let mut caller = short_of(Need::Essential, RULES);
    succeeds(&mut caller, 0, 1);
    caller.books().least_need = Need::Modest;
    succeeds(&mut caller, PAGE_SIZE, 9 * PAGE_SIZE);
    let first = caller.user.bytes.clone();
    caller.user.change(0..10 * PAGE_SIZE);
    let got = caller.fetch(Read::copy(2 * PAGE_SIZE, 8 * PAGE_SIZE));
    assert!(got.outcome.changed && got.bytes.unwrap() == first[2 * PAGE_SIZE..10 * PAGE_SIZE]);
    assert_eq!(fetch(&mut caller, PAGE_SIZE, 1).status, Status::Refused);
}

#[test]
fn a_page_is_verified_once_for_many_fetches() {
    let mut caller = short_of(Need::Essential, RULES);
    succeeds(&mut caller, 0, 2 * PAGE_SIZE);
    succeeds(&mut caller, 0, 8);
    succeeds(&mut caller, 800, 8);
    assert_eq!(caller.user.reads.len(), 1);
}

#[test]
fn a_monitor_gets_one_guess_at_a_digest() {
    let mut caller = short_of(Need::Essential, RULES);
    succeeds(&mut caller, 0, 2 * PAGE_SIZE);
    let monitor = Read {
        intent: Intent::Supervisor,
        ..Read::copy(0, 8)
    };
    for _ in 0..2 {
        caller.user.bytes[100] ^= 1;
        assert_eq!(caller.fetch(monitor).outcome.status, Status::Refused);
    }
    succeeds(&mut caller, PAGE_SIZE, 8);
}

#[test]
fn detecting_reports_a_change_once_and_delivers_it() {
    let mut caller = short_of(
        Need::Modest,
        Rules {
            enforce: false,
            max_bytes: 32 << 10,
            ..RULES
        },
    );
    succeeds(&mut caller, 0, SIZE);
    caller.user.change(100..101);
    assert!(fetch(&mut caller, 0, 200).changed);
    assert!(!fetch(&mut caller, 0, 200).changed);
    succeeds(&mut caller, 0, SIZE);
}

fn spared(caller: &Caller) -> Vec<Refusal> {
    let why = |event: &Event| match event {
        Event::Spared(why) => Some(*why),
        _ => None,
    };
    caller.user.events.iter().filter_map(why).collect()
}

#[test]
fn detecting_foretells_that_a_changed_digest_is_refused() {
    let rules = Rules {
        enforce: false,
        max_bytes: SIZE,
        ..RULES
    };
    let mut caller = short_of(Need::Modest, rules);
    succeeds(&mut caller, 0, SIZE);
    assert_eq!(spared(&caller), []);
    // Past the copies, and before the last eight pages, which are replayed.
    let addr = SIZE / 2 - PAGE_SIZE;
    caller.user.change(addr..addr + 1);
    succeeds(&mut caller, addr, 200);
    assert_eq!(spared(&caller), [Refusal::Changed]);
}

#[test]
fn detecting_foretells_the_very_fetch_that_enforcing_refuses() {
    let [mut enforcing, mut detecting] = [true, false].map(|enforce| {
        let max_bytes = 3 * PAGE_SIZE;
        let rules = Rules {
            enforce,
            max_bytes,
            ..RULES
        };
        short_of(Need::Casual, rules)
    });
    let mut refusals = 0;
    for addr in (0..SIZE).step_by(PAGE_SIZE / 8) {
        enforcing.user.events.clear();
        detecting.user.events.clear();
        fetch(&mut enforcing, addr, 1);
        succeeds(&mut detecting, addr, 1);
        let refused = matches!(enforcing.user.events.last(), Some(Event::Refused(_)));
        let expected = refused.then_some(Refusal::OverBudget);
        assert_eq!(spared(&detecting), expected.as_slice());
        assert_eq!(spared(&enforcing), []);
        refusals += usize::from(refused);
    }
    assert_eq!(refusals, 1);
}

#[test]
fn past_the_budget_the_operation_is_refused() {
    let mut caller = short_of(
        Need::Essential,
        Rules {
            max_bytes: 3 * PAGE_SIZE,
            ..RULES
        },
    );
    let scattered = (0..SIZE).step_by(PAGE_SIZE / 8);
    assert!(scattered
        .map(|addr| fetch(&mut caller, addr, 1))
        .any(|outcome| outcome.status == Status::Refused));
    assert!(matches!(
        caller.user.events.last(),
        Some(Event::Refused(Refusal::OverBudget))
    ));
    assert_eq!(fetch(&mut caller, COPIED, 1).status, Status::Refused);
    caller.begin();
    succeeds(&mut caller, COPIED, 1);
}

#[test]
fn a_digested_page_that_the_operation_wrote_is_a_read_back() {
    for enforce in [true, false] {
        for (output, own) in [(40, true), (150, false), (PAGE_SIZE + 40, false)] {
            let mut caller = short_of(
                Need::Essential,
                Rules {
                    enforce: true,
                    ..RULES
                },
            );
            if !enforce {
                caller = Caller::new(
                    Rules {
                        enforce,
                        max_bytes: 32 << 10,
                        ..RULES
                    },
                    PAGE_SIZE,
                    SIZE + PAGE_SIZE,
                );
                succeeds(&mut caller, COPIED, PAGE_SIZE);
            }
            succeeds(&mut caller, 0, 100);
            succeeds(&mut caller, PAGE_SIZE, 100);
            caller.output(output, 1);
            caller.user.change(41..42);
            let outcome = fetch(&mut caller, 0, 100);
            assert_eq!((outcome.read_back, outcome.changed), (own, !own));
        }
    }
}

#[test]
fn a_write_that_went_unheard_is_no_change_unless_a_copy_would_have_shown_it() {
    let hears_writes = false;
    for (len, changed) in [(40, false), (100, true)] {
        let rules = Rules {
            hears_writes,
            ..RULES
        };
        let mut caller = short_of(Need::Essential, rules);
        succeeds(&mut caller, 0, 100);
        caller.user.change(50..51);
        let outcome = fetch(&mut caller, 0, len);
        assert_eq!(
            (outcome.status, outcome.changed),
            (Status::Refused, changed)
        );
    }
}

#[test]
fn an_output_over_a_copy_is_a_read_back_once_there_are_digests_too() {
    let mut caller = short_of(Need::Essential, RULES);
    succeeds(&mut caller, 0, 100);
    caller.output(COPIED, 8);
    let outcome = fetch(&mut caller, COPIED, 8);
    assert_eq!((outcome.read_back, outcome.changed), (true, false));
}

/// Nothing that is spare can be had, and every byte is written over before it is fetched again.
#[test]
#[cfg_attr(miri, ignore = "it needs more pages")]
fn the_first_64_kib_are_copied_in_any_pattern() {
    for (len, stride) in [(64 << 10, 0), (PAGE_SIZE, 2 * PAGE_SIZE), (16, 500), (1, 2)] {
        for buffer_size in [MIN_BUFFER_SIZE, PAGE_SIZE, 64 << 10] {
            let rules = Rules {
                buffer_size,
                ..RULES
            };
            let mut caller = Caller::new(rules, MIN_HEAD_SIZE, SIZE + PAGE_SIZE);
            caller.books().least_need = Need::Modest;
            send(&mut caller, COPIED, PAGE_SIZE - 1);
            let starts = (0..(64 << 10) / len).map(|at| at * stride);
            (starts.clone()).for_each(|addr| succeeds(&mut caller, addr, len));
            caller.user.change(0..SIZE);
            for addr in starts {
                assert_eq!(fetch(&mut caller, addr, len).status, Status::Done);
            }
        }
    }
}

#[test]
fn detecting_foretells_a_refusal_for_memory() {
    let enforce = false;
    // The head buffer has room for the digests of fewer pages than these.
    let size = SIZE.max(64 * PAGE_SIZE);
    let mut caller = Caller::new(Rules { enforce, ..RULES }, PAGE_SIZE, size + PAGE_SIZE);
    caller.books().least_need = Need::Essential;
    succeeds(&mut caller, size, PAGE_SIZE);
    succeeds(&mut caller, 0, size);
    assert_eq!(spared(&caller), [Refusal::NoMemory]);
}
