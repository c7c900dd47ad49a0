// SPDX-License-Identifier: GPL-2.0

//! What a tracer is shown: the operation's last write to a byte, or else its first fetch.

use std::collections::BTreeMap;

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read};
use proptest::prelude::*;

const SIZE: usize = 40 * PAGE_SIZE;
const RULES: Rules = Rules {
    enforce: true,
    quick: true,
    tree_threshold: 8,
    buffer_size: MIN_HEAD_SIZE,
    max_bytes: 64 << 20,
    pin_limit: 0,
    bulk_size: 1,
    monitored: true,
    hears_writes: true,
};

fn caller_with(rules: Rules) -> Caller {
    let caller = Caller::new(rules, MIN_HEAD_SIZE, SIZE);
    caller.books().reentrant = true;
    caller
}

fn fetch(caller: &mut Caller, addr: usize, len: usize, intent: Intent) -> Vec<u8> {
    let read = Read {
        intent,
        ..Read::copy(addr, len)
    };
    let got = caller.fetch(read);
    assert_eq!(got.outcome.status, Status::Done);
    got.bytes.unwrap()
}

/// Returns what was written.
fn write(caller: &mut Caller, addr: usize, len: usize, known: bool) -> Vec<u8> {
    caller.output(addr, len);
    let bytes = caller.user.bytes[addr..addr + len].to_vec();
    let source = |at: usize, room: &mut [u8]| room.copy_from_slice(&bytes[at..at + room.len()]);
    (caller.session).keep_result((UserAddr(addr), len), known.then_some(source));
    bytes
}

fn show_until(caller: &mut Caller, addr: usize, len: usize, until: Until) -> (Vec<u8>, Shown) {
    let mut bytes = vec![0; len];
    let fetch = Fetch {
        addr: UserAddr(addr),
        dest: bytes.as_mut_slice().into(),
        until,
        intent: Intent::Tracer,
        origin: Origin::default(),
        sample: None,
    };
    let shown = caller.session.show(&mut caller.user, fetch);
    bytes.truncate(shown.outcome.len);
    (bytes, shown)
}

fn show(caller: &mut Caller, addr: usize, len: usize) -> (Vec<u8>, Shown) {
    show_until(caller, addr, len, Until::End)
}

fn holds(caller: &mut Caller, addr: usize, len: usize) -> bool {
    caller.session.holds(UserAddr(addr), len)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(miri) { 1 } else { 200 },
        rng_seed: proptest::test_runner::RngSeed::Fixed(2016_6516),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn outputs_lie_over_inputs(
        steps in prop::collection::vec((0..9, 0..3000usize, 1..700usize), 1..60)
    ) {
        let mut caller = caller_with(RULES);
        let (mut inputs, mut outputs) = (BTreeMap::new(), BTreeMap::new());
        for (what, addr, len) in steps {
            let (span, now) = (addr..addr + len, caller.user.bytes[..4000].to_vec());
            match what {
                0 | 1 => {
                    let first = span.map(|at| *inputs.entry(at).or_insert(now[at]));
                    assert_eq!(fetch(&mut caller, addr, len, Intent::Argument), Vec::from_iter(first));
                }
                2 | 3 => outputs.extend(span.zip(write(&mut caller, addr, len, true))),
                4 => caller.user.change(span),
                5 => assert_eq!(holds(&mut caller, addr, len), inputs.range(span).count() != 0),
                6 if len < 100 => {
                    caller.session.end(false);
                    (inputs, outputs) = Default::default();
                }
                _ => {
                    let right = span.map(|at| match outputs.get(&at) {
                        Some(&byte) => byte,
                        None => *inputs.entry(at).or_insert(now[at]),
                    });
                    let (bytes, shown) = show(&mut caller, addr, len);
                    assert_eq!((bytes, shown.raw), (Vec::from_iter(right), false));
                }
            }
        }
    }
}

#[test]
fn the_bytes_beside_a_range_are_not_held() {
    let mut caller = caller_with(RULES);
    fetch(&mut caller, 100, 10, Intent::Argument);
    assert!(holds(&mut caller, 100, 1) && holds(&mut caller, 109, 1));
    assert!(!holds(&mut caller, 99, 1) && !holds(&mut caller, 110, 1));
}

#[test]
fn the_calls_own_output_is_no_change() {
    let mut caller = caller_with(RULES);
    show(&mut caller, 100, 50);
    write(&mut caller, 110, 10, true);
    assert!(!show(&mut caller, 100, 50).1.outcome.changed);
    caller.user.change(100..101);
    assert!(show(&mut caller, 100, 50).1.outcome.changed);
}

#[test]
fn a_string_ends_within_an_output() {
    let mut caller = caller_with(RULES);
    let source = |at: usize, room: &mut [u8]| room.copy_from_slice(&b"ab\0c"[at..at + room.len()]);
    (caller.session).keep_result((UserAddr(810), 4), Some(source));
    let (bytes, shown) = show_until(&mut caller, 800, 100, Until::Zero);
    assert_eq!(
        (&bytes[10..], shown.outcome.status),
        (&b"ab\0"[..], Status::Found)
    );
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn output_that_is_not_kept_is_read_raw_and_says_so() {
    let mut caller = caller_with(RULES);
    show(&mut caller, SAMPLE_SIZE, 8);
    let written = write(&mut caller, 0, SAMPLE_SIZE + 512, true);
    let field = write(&mut caller, SAMPLE_SIZE + 600, 8, true);
    caller.user.change(0..SAMPLE_SIZE);
    caller.user.change(SAMPLE_SIZE + 600..SAMPLE_SIZE + 608);
    assert_eq!(show(&mut caller, SAMPLE_SIZE + 600, 8).0, field);
    let (bytes, shown) = show(&mut caller, 0, SAMPLE_SIZE);
    assert!(bytes == written[..SAMPLE_SIZE] && !shown.raw);
    let (bytes, shown) = show(&mut caller, SAMPLE_SIZE, 8);
    assert!(bytes == written[SAMPLE_SIZE..][..8] && shown.raw && !shown.outcome.changed);

    let unseen = write(&mut caller, 0, 8, false);
    let (bytes, shown) = show(&mut caller, 0, 8);
    assert!(bytes == unseen && shown.raw);
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn small_outputs_have_a_little_more_room() {
    const KEPT: usize = SAMPLE_SIZE + (16 << 10);
    let mut caller = caller_with(RULES);
    for addr in (0..=KEPT).step_by(256) {
        write(&mut caller, addr, 256, true);
    }
    assert!(!show(&mut caller, KEPT - 1, 1).1.raw && show(&mut caller, KEPT, 1).1.raw);
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn the_end_of_a_large_output_is_no_small_output() {
    let mut caller = caller_with(RULES);
    show(&mut caller, SAMPLE_SIZE + 504, 8);
    write(&mut caller, 0, SAMPLE_SIZE + 512, true);
    assert!(show(&mut caller, SAMPLE_SIZE + 504, 8).1.raw);
}

#[test]
fn unknown_outputs_are_one_span_only_if_they_touch() {
    // This head has room for a few spans beside the session, but not for two hundred.
    let mut caller = Caller::new(RULES, PAGE_SIZE, SIZE);
    caller.books().reentrant = true;
    for addr in (0..200).chain([300]) {
        write(&mut caller, addr, 1, false);
    }
    assert!(caller.books().asked.is_empty());
    assert!(!show(&mut caller, 200, 100).1.raw);
    assert_eq!(
        show(&mut caller, usize::MAX, 1).1.outcome.status,
        Status::Fault
    );
}

#[test]
fn a_word_that_was_read_already_is_shown_around_an_output() {
    let mut caller = caller_with(RULES);
    write(&mut caller, 802, 2, true);
    let (sample, mut bytes) = (caller.user.load(800, 8), [0; 8]);
    let fetch = Fetch {
        addr: UserAddr(800),
        dest: bytes.as_mut_slice().into(),
        until: Until::End,
        intent: Intent::Tracer,
        origin: Origin::default(),
        sample: Some(&sample),
    };
    caller.session.show(&mut caller.user, fetch);
    assert_eq!(bytes[..], sample);
}

#[test]
fn an_output_borrows_only_where_that_is_safe() {
    for (atomic, reentrant) in [(false, false), (true, true), (true, false)] {
        let mut caller = caller_with(RULES);
        caller.books().atomic = atomic;
        caller.books().reentrant = reentrant;
        write(&mut caller, 0, PAGE_SIZE, true);
        assert_eq!(caller.books().asked.is_empty(), atomic && !reentrant);
    }
}

#[test]
fn payload_is_not_sampled_once_there_was_no_memory_for_that() {
    let mut caller = caller_with(RULES);
    caller.books().least_need = Need::Essential;
    fetch(&mut caller, 0, PAGE_SIZE, Intent::Payload(1));
    caller.books().least_need = Need::Casual;
    fetch(&mut caller, PAGE_SIZE, PAGE_SIZE, Intent::Payload(1));
    assert!(holds(&mut caller, 0, 1) && !holds(&mut caller, PAGE_SIZE, PAGE_SIZE));
}

#[test]
fn an_output_that_cannot_be_remembered_fails_the_tracer_alone() {
    let mut caller = caller_with(RULES);
    caller.books().least_need = Need::Essential;
    let first = fetch(&mut caller, 5000, 8, Intent::Argument);
    for addr in (0..200).step_by(2) {
        write(&mut caller, addr, 1, true);
    }
    assert_eq!(show(&mut caller, 5000, 8).0, first);
    write(&mut caller, 5000, 8, true);
    assert_eq!(show(&mut caller, 5000, 8).1.outcome.status, Status::Refused);
    assert_eq!(fetch(&mut caller, 5000, 8, Intent::Argument), first);
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn the_start_of_bulk_payload_is_kept_only_for_monitors() {
    for monitored in [false, true] {
        let mut caller = caller_with(Rules { monitored, ..RULES });
        let sent = fetch(&mut caller, 0, SIZE, Intent::Payload(SIZE as u64));
        caller.user.change(0..SIZE);
        let kept = if monitored { SAMPLE_SIZE } else { 0 };
        assert!(show(&mut caller, 0, kept).0 == sent[..kept]);
        assert_eq!(show(&mut caller, kept, 1).1.outcome.status, Status::Refused);
        assert!(!holds(&mut caller, kept, SIZE - kept));
        assert!(caller.session.is_well());
    }
}

#[test]
fn held_bytes_are_shown_without_their_page() {
    let mut caller = caller_with(RULES);
    let first = fetch(&mut caller, 1000, 600, Intent::Argument);
    caller.user.hole = 1100..SIZE;
    let (bytes, shown) = show(&mut caller, 1000, 700);
    assert_eq!((bytes, shown.outcome.status), (first, Status::Fault));
    assert!(!shown.outcome.changed);
}

#[test]
fn a_tracer_borrows_only_where_that_is_safe_and_never_presses() {
    for reentrant in [false, true] {
        let mut caller = caller_with(RULES);
        caller.books().reentrant = reentrant;
        let status = show(&mut caller, 0, 2 * PAGE_SIZE).1.outcome.status;
        assert_eq!(status == Status::Done, reentrant);
        assert_eq!(
            caller.books().asked.iter().max(),
            reentrant.then_some(&Need::Casual)
        );
    }
}
