// SPDX-License-Identifier: GPL-2.0

//! Seeded random scripts against the model.

use firstfetch_engine::*;
use firstfetch_model::caller::{Route, Shape, MAX_STABLE};
use firstfetch_model::script::{
    Attempt, Script, Step, Transfer, BULK_SIZE, INTENTS, MOVES, NEEDS, SPACE, WIDTHS,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const MAX_LEN: usize = if cfg!(miri) { 1200 } else { MAX_STABLE };
const MAX_PARTS: usize = if cfg!(miri) { 20 } else { 300 };
const MAX_STEPS: usize = if cfg!(miri) { 60 } else { 200 };

/// How many bytes a quick step reads before it gives up.
fn patience() -> impl Strategy<Value = usize> {
    prop_oneof![12 => Just(usize::MAX), 1 => 0..12usize, 1 => 0..400usize]
}

fn addr() -> impl Strategy<Value = usize> {
    prop_oneof![0..200usize, 0..PAGE_SIZE + 200, 0..SPACE]
}

fn stable() -> impl Strategy<Value = Shape> {
    prop_oneof![
        (0..PAGE_SIZE).prop_map(Shape::Stable),
        Just(Shape::StableAfter)
    ]
}

fn transfer() -> impl Strategy<Value = Transfer> {
    let len = || prop_oneof![8 => 0..12usize, 1 => 0..400usize];
    // Parts at a fixed distance, which may be none: then one is repeated.
    let spaced = (0..SPACE, 0..MAX_PARTS, 0..12usize, -20..20isize).prop_map(
        |(first, count, len, stride)| {
            let addr = move |at: usize| first.saturating_add_signed(at as isize * stride);
            (0..count).map(|at| (addr(at), len)).collect()
        },
    );
    let parts = prop_oneof![
        2 => prop::collection::vec((addr(), len()), 0..6),
        2 => prop::collection::vec((0..SPACE, len()), 0..12),
        1 => spaced,
    ];
    let chunk = prop_oneof![8..300usize, Just(PAGE_SIZE)];
    let shape = prop_oneof![Just(Shape::Copy), stable()];
    (parts, chunk, shape, patience()).prop_map(|(parts, chunk, shape, patience)| Transfer {
        parts,
        chunk,
        shape,
        patience,
    })
}

fn attempt() -> impl Strategy<Value = Attempt> {
    let shape = prop_oneof![
        6 => Just(Shape::Copy),
        2 => stable(),
        3 => select(&WIDTHS[..]).prop_map(Shape::Word),
        3 => select(&[Shape::String, Shape::Length, Shape::Zeroes][..]),
    ];
    (
        proptest::option::weighted(0.8, addr()),
        prop_oneof![20 => 0..12usize, 4 => 0..400usize, 1 => 0..MAX_LEN],
        shape,
        prop_oneof![Just(Intent::Argument), select(&INTENTS[..])],
        select(&[0, 0, 0, 0, 1][..]),
        any::<bool>(),
        proptest::bool::weighted(0.8),
        prop_oneof![3 => Just(Vec::new()), 1 => prop::collection::vec(select(&MOVES[..]), 1..6)],
        patience(),
    )
        .prop_map(
            |(addr, len, shape, intent, origin, atomic, quick, moves, patience)| Attempt {
                addr,
                len,
                shape,
                intent,
                origin,
                atomic,
                quick,
                moves,
                patience,
            },
        )
}

fn want() -> impl Strategy<Value = Want> {
    let len = prop_oneof![0..100usize, 0..2 * LARGE_BUFFER_SIZE, Just(usize::MAX)];
    prop_oneof![3 => len.prop_map(Want::Bytes), 1 => Just(Want::Parts)]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        80 => attempt().prop_map(Step::Read),
        8 => attempt().prop_map(|attempt| Step::Read(Attempt {
            addr: None,
            intent: Intent::Payload(BULK_SIZE),
            ..attempt
        })),
        4 => transfer().prop_map(Step::Gather),
        5 => (0..SPACE, 1..2 * PAGE_SIZE).prop_map(|(start, len)| Step::Write(start, len)),
        3 => (0..200usize).prop_map(|start| Step::Write(start, 1)),
        2 => (0..SPACE, 0..2 * PAGE_SIZE).prop_map(|(start, len)| Step::Output(start, len)),
        6 => (0..200usize, 0..24usize).prop_map(|(start, len)| Step::Output(start, len)),
        3 => (0..SPACE, 0..2000usize).prop_map(|(start, len)| Step::Unmap(start, len)),
        3 => Just(Step::Reserve),
        4 => addr().prop_map(Step::Search),
        2 => want().prop_map(Step::MakeRoom),
        1 => proptest::bool::weighted(0.2)
            .prop_map(|closes| if closes { Step::CloseLog } else { Step::Reserve }),
        2 => Just(Step::Unstage),
        2 => Just(Step::Audit),
        1 => any::<bool>().prop_map(|told| Step::End { told }),
    ]
}

fn script() -> impl Strategy<Value = Script> {
    let rules = (
        proptest::bool::weighted(0.8),
        select(&[0, 1, 2, 7, 63, 4096][..]),
        select(&[8 << 10, 16 << 10, 32 << 10, 64 << 10, 1 << 20][..]),
        0..5usize,
        select(&[BULK_SIZE, u64::MAX][..]),
        proptest::bool::weighted(0.2),
        proptest::bool::weighted(0.9),
        select(&[MIN_BUFFER_SIZE, 2 * MIN_BUFFER_SIZE][..]),
    )
        .prop_map(
            |(
                enforce,
                tree_threshold,
                max_bytes,
                pages,
                bulk_size,
                monitored,
                quick,
                buffer_size,
            )| Rules {
                quick,
                buffer_size,
                enforce,
                tree_threshold,
                max_bytes,
                pin_limit: pages * PAGE_SIZE,
                bulk_size,
                monitored,
                hears_writes: true,
            },
        );
    (
        rules,
        any::<Option<[bool; 3]>>(),
        select(&[MIN_HEAD_SIZE, MIN_HEAD_SIZE, PAGE_SIZE][..]),
        any::<[bool; 2]>(),
        proptest::bool::weighted(0.1),
        select(&NEEDS[..]),
        prop::collection::vec(step(), 1..MAX_STEPS),
    )
        .prop_map(
            |(rules, stale, head_size, [racing, secret], refuses_pins, least_need, steps)| Script {
                rules,
                stale,
                head_size,
                refuses_pins,
                racing,
                secret,
                failures: 0,
                least_need,
                steps,
            },
        )
}

/// Miri is slow, so there `PROPTEST_CASES` says how many.
fn config(cases: u32) -> Config {
    let default = Config::default();
    Config {
        cases: if cfg!(miri) { default.cases } else { cases },
        rng_seed: RngSeed::Fixed(2016_6516),
        failure_persistence: None,
        ..default
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn keeps_the_promises(script in script()) {
        firstfetch_model::run(&script);
    }

    /// Most system calls are like this, and never get past the log.
    #[test]
    fn keeps_them_in_short_operations(mut script in script(), length in 2..12usize) {
        for (at, step) in script.steps.iter_mut().enumerate() {
            match step {
                _ if at % length == 0 => *step = Step::End { told: at % 3 == 0 },
                Step::Read(read) if at % length != length - 1 => {
                    (read.origin, read.quick) = (0, true);
                }
                _ => {}
            }
        }
        firstfetch_model::run(&script);
    }

    /// No monitor closes the log, and most reads fit in it, so it fills up and is spilled.
    #[test]
    fn keeps_them_in_long_quick_operations(mut script in script(), failures: Option<u64>) {
        (script.rules.quick, script.rules.monitored) = (true, false);
        (script.stale, script.failures) = (None, failures.unwrap_or(0));
        script.steps.retain_mut(|step| match step {
            Step::Read(read) => {
                (read.origin, read.quick, read.len) = (0, true, read.len % 40);
                !read.intent.is_monitor()
            }
            _ => !matches!(step, Step::Audit | Step::CloseLog),
        });
        firstfetch_model::run(&script);
    }

    /// The same with only arguments, which are never refused for being lost, and longer ones. So
    /// the data region grows, and most copies come in pieces.
    #[test]
    fn keeps_them_in_long_operations_of_arguments(mut script in script()) {
        (script.rules.quick, script.rules.monitored) = (true, false);
        (script.rules.max_bytes, script.least_need, script.stale) = (1 << 20, Need::Casual, None);
        script.steps.retain_mut(|step| match step {
            Step::Read(read) => {
                (read.origin, read.quick, read.intent) = (0, true, Intent::Argument);
                true
            }
            _ => !matches!(step, Step::Audit | Step::CloseLog | Step::Gather(_)),
        });
        firstfetch_model::run(&script);
    }

    /// Pins that fill several batches, between reads of arguments.
    #[test]
    fn keeps_them_with_many_pins(mut script in script(), failures: Option<u64>) {
        (script.rules.pin_limit, script.rules.bulk_size) = (40 * PAGE_SIZE, BULK_SIZE);
        script.failures = failures.unwrap_or(0);
        script.steps.retain_mut(|step| match step {
            Step::Read(read) if read.shape == Shape::Copy => {
                (read.shape, read.intent) = (Shape::Stable(0), Intent::Payload(BULK_SIZE));
                true
            }
            _ => !matches!(step, Step::End { .. } | Step::Gather(_) | Step::Unstage),
        });
        firstfetch_model::run(&script);
    }

    /// With no copies but the first buffer, and one frame or a few.
    #[test]
    fn keeps_them_under_digests(mut script in script(), tight: bool) {
        script.rules.max_bytes = if tight { 20 << 10 } else { 1 << 20 };
        script.least_need = if tight { Need::Modest } else { Need::Essential };
        script.steps.retain(|step| !matches!(step, Step::End { .. }));
        firstfetch_model::run(&script);
    }

    #[test]
    fn a_trial_that_counts_nothing_foretells_enforcing(script in script()) {
        firstfetch_model::trial::run(&script);
    }

    #[test]
    fn keeps_them_when_allocations_fail_at_random(script in script(), failures: u64) {
        firstfetch_model::run(&Script { failures, ..script });
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    #[cfg_attr(miri, ignore = "it runs each script a hundred times")]
    fn keeps_them_when_allocation_fails_at_each_point(script in script()) {
        for point in 0..firstfetch_model::run(&script).allocations.min(64) {
            for failures in [1 << point, u64::MAX << point] {
                firstfetch_model::run(&Script { failures, ..script.clone() });
            }
        }
    }
}

/// Or else the tests above would pass without having been there.
#[test]
#[cfg_attr(miri, ignore = "it needs hundreds of scripts")]
fn scripts_reach_every_route_and_every_refusal() {
    let mut runner = TestRunner::new(config(0));
    let (mut routes, mut events) = (Vec::new(), Vec::new());
    for round in 0..300 {
        let script = script().new_tree(&mut runner).unwrap().current();
        let failures = if round % 4 == 0 { 0x5555_5555 } else { 0 };
        let tally = firstfetch_model::run(&Script { failures, ..script });
        routes.extend(tally.routes);
        events.extend(tally.events);
    }
    use Route::*;
    for route in [Append, Gap, Repeat, Gather, Fetch] {
        assert!(routes.contains(&route), "{route:?}");
    }
    let read_back = |it: &DoubleFetch| it.change == Change::ReadBack;
    assert!((events.iter()).any(|event| matches!(event, Event::DoubleFetch(it) if read_back(it))));
    use Refusal::*;
    for why in [Lost, Changed, OverBudget, NoMemory] {
        let refused = |event: &Event| matches!(event, Event::Refused(reason) if *reason == why);
        assert!(events.iter().any(refused), "{why:?}");
    }
}
