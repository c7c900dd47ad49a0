// SPDX-License-Identifier: GPL-2.0

//! The messages of a batch share nothing but what a monitor has read.

use std::collections::BTreeMap;

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Shape};
use firstfetch_model::script::RULES;
use proptest::prelude::*;

const SIZE: usize = 4 * PAGE_SIZE;
/// Monitors read only below this, and no fetch of the kernel's crosses it.
const WATCHED: usize = 200;
const BULK: Intent = Intent::Payload(1 << 20);

fn read(caller: &mut Caller, addr: usize, len: usize, intent: Intent) -> Option<Vec<u8>> {
    let read = Read {
        intent,
        ..Read::copy(addr, len)
    };
    let got = caller.serve(read);
    got.bytes.filter(|_| got.outcome.status == Status::Done)
}

/// Returns whether the session kept what it held.
fn next_message(caller: &mut Caller) -> bool {
    let kept = caller.session.next_message();
    if !kept {
        caller.session.end(false);
    }
    kept
}

fn supervised() -> Caller {
    let mut caller = Caller::new(RULES, PAGE_SIZE, SIZE);
    read(&mut caller, 0, 8, Intent::Supervisor).unwrap();
    caller
}

#[derive(Clone, Debug)]
enum Step {
    Fetch(usize, usize),
    Show(usize, usize),
    Next,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..WATCHED - 24, 1..24usize).prop_map(|(addr, len)| Step::Fetch(addr, len)),
        8 => (WATCHED + 1..400, 1..60usize).prop_map(|(addr, len)| Step::Fetch(addr, len)),
        1 => (0..WATCHED - 24, 1..24usize).prop_map(|(addr, len)| Step::Show(addr, len)),
        2 => Just(Step::Next),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(miri) { 1 } else { 300 },
        rng_seed: proptest::test_runner::RngSeed::Fixed(2016_6516),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_message_is_protected_and_monitors_bind_them_all(
        steps in prop::collection::vec(step(), 1..150),
        monitored: bool,
        failures in prop_oneof![Just(0), any::<u64>()],
    ) {
        let buffer_size = MIN_BUFFER_SIZE;
        let mut caller = Caller::new(Rules { monitored, buffer_size, ..RULES }, MIN_HEAD_SIZE, SIZE);
        caller.books().failures = failures;
        let (mut in_message, mut shown) = (BTreeMap::new(), BTreeMap::new());
        for step in steps {
            caller.user.change(0..500);
            let (addr, len, intent) = match step {
                Step::Fetch(addr, len) => (addr, len, Intent::Argument),
                Step::Show(addr, len) => (addr, len, Intent::Supervisor),
                Step::Next => {
                    next_message(&mut caller);
                    in_message.clear();
                    continue;
                }
            };
            let bytes = read(&mut caller, addr, len, intent);
            assert!(bytes.is_some() || failures != 0);
            for (addr, byte) in (addr..).zip(bytes.unwrap_or_default()) {
                if addr > WATCHED && failures == 0 && !in_message.contains_key(&addr) {
                    assert_eq!(byte, caller.user.bytes[addr], "held to an earlier message");
                }
                assert_eq!(byte, *in_message.entry(addr).or_insert(byte));
                if intent == Intent::Supervisor {
                    shown.entry(addr).or_insert(byte);
                }
                assert_eq!(byte, *shown.get(&addr).unwrap_or(&byte));
            }
        }
        assert!(caller.summary().is_sound());
    }
}

#[test]
fn only_a_batch_with_a_monitor_is_kept() {
    let mut caller = supervised();
    assert!(next_message(&mut caller) && next_message(&mut caller));
    caller.begin();
    read(&mut caller, 0, 8, Intent::Argument).unwrap();
    assert!(!next_message(&mut caller));
    read(&mut caller, 0, 2 * PAGE_SIZE, Intent::Argument).unwrap();
    assert!(!next_message(&mut caller));
}

#[test]
fn a_message_may_interpret_what_an_earlier_one_sent() {
    for shape in [Shape::Copy, Shape::Stable(0)] {
        let mut caller = supervised();
        let send = Read {
            shape,
            intent: BULK,
            ..Read::copy(1000, PAGE_SIZE)
        };
        caller.fetch(send);
        next_message(&mut caller);
        caller.user.change(0..SIZE);
        let now = caller.user.bytes[2000..2016].to_vec();
        assert_eq!(read(&mut caller, 2000, 16, Intent::Argument), Some(now));
        assert!(read(&mut caller, 1000, PAGE_SIZE, BULK).is_some());
        assert_eq!(read(&mut caller, 3000, 16, Intent::Argument), None);
        caller.session.end(false);
        assert!(caller.books().pins.is_empty());
    }
}

#[test]
fn a_tracer_can_look_back_at_an_earlier_message() {
    let monitored = true;
    let mut caller = Caller::new(Rules { monitored, ..RULES }, PAGE_SIZE, SIZE);
    let first = read(&mut caller, 1000, 64, Intent::Argument).unwrap();
    next_message(&mut caller);
    caller.user.change(0..SIZE);
    let second = read(&mut caller, 1016, 16, Intent::Argument).unwrap();
    caller.user.change(0..SIZE);
    let seen = read(&mut caller, 1000, 64, Intent::Tracer).unwrap();
    assert_eq!(seen, [&first[..16], &second, &first[32..]].concat());
}

#[test]
#[cfg_attr(miri, ignore = "slow")]
fn a_batch_of_any_length_stays_protected() {
    let mut caller = supervised();
    for _ in 0..70_000 {
        next_message(&mut caller);
    }
    let first = read(&mut caller, 1000, 8, Intent::Argument);
    caller.user.change(0..SIZE);
    assert_eq!(read(&mut caller, 1000, 8, Intent::Argument), first);
}
