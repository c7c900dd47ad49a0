// SPDX-License-Identifier: GPL-2.0

//! Seeded random scripts against the model.

mod model;

use firstfetch_engine::*;
use model::{Read, Script, Step, MAX_LEN};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const SPACE: usize = 4 * PAGE_SIZE;

fn read() -> impl Strategy<Value = Read> {
    (
        proptest::option::weighted(0.8, prop_oneof![0..200usize, 0..SPACE]),
        prop_oneof![20 => 0..12usize, 4 => 0..400usize, 1 => 0..MAX_LEN],
        select(vec![
            Until::End,
            Until::End,
            Until::End,
            Until::Zero,
            Until::NonZero,
        ]),
        select(vec![
            Purpose::Argument,
            Purpose::Argument,
            Purpose::Payload,
            Purpose::Payload,
            Purpose::Monitor,
        ]),
        select(vec![Staging::Private, Staging::Direct, Staging::Stable]),
        select(vec![0, 0, 0, 1]),
        proptest::option::weighted(0.9, 0..PAGE_SIZE),
        any::<bool>(),
    )
        .prop_map(
            |(addr, len, until, purpose, staging, origin, offset, try_claim)| Read {
                addr,
                len,
                until,
                purpose,
                staging,
                origin,
                offset,
                try_claim,
            },
        )
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        80 => read().prop_map(Step::Read),
        10 => Just(Step::Write),
        4 => (0..SPACE, 0..2000usize).prop_map(|(start, len)| Step::Unmap(start, len)),
        2 => Just(Step::Reserve),
        2 => Just(Step::Unstage),
        1 => Just(Step::End),
    ]
}

fn script() -> impl Strategy<Value = Script> {
    let limits = (
        select(vec![0, 1, 2, 7, 63, 4096]),
        select(vec![4 << 10, 8 << 10, 32 << 10, 1 << 20]),
        0..5usize,
    )
        .prop_map(|(tree_threshold, max_bytes, pages)| Limits {
            tree_threshold,
            max_bytes,
            pin_limit: pages * PAGE_SIZE,
        });
    let likely = || proptest::bool::weighted(0.85);
    (
        limits,
        likely(),
        likely(),
        any::<bool>(),
        prop::collection::vec(step(), 1..200),
    )
        .prop_map(|(limits, data_head, enforce, racing, steps)| Script {
            limits,
            data_head,
            enforce,
            racing,
            failures: 0,
            steps,
        })
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2016_6516),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn keeps_the_promise(script in script()) {
        model::run(&script);
    }

    /// Most system calls are like this, and never get past notes.
    #[test]
    fn keeps_it_in_short_operations(mut script in script(), length in 2..12usize) {
        for (at, step) in script.steps.iter_mut().enumerate() {
            match step {
                _ if at % length == 0 => *step = Step::End,
                Step::Read(read) if at % length != length - 1 => {
                    (read.until, read.origin, read.try_claim) = (Until::End, 0, true);
                }
                _ => {}
            }
        }
        model::run(&script);
    }

    #[test]
    fn keeps_it_when_allocations_fail_at_random(script in script(), failures: u64) {
        model::run(&Script { failures, ..script });
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn keeps_it_when_allocation_fails_at_each_point(script in script()) {
        for point in 0..model::run(&script).min(64) {
            for failures in [1 << point, u64::MAX << point] {
                model::run(&Script { failures, ..script.clone() });
            }
        }
    }
}
