// SPDX-License-Identifier: GPL-2.0

//! The engine's paths, natively, beside a plain copy. An iteration is a whole call, with its
//! clean-up. An element is one fetch or, in the rows of the quick step, the whole call.

mod call;
mod native;
mod pointer;
mod task;
mod timing;
mod x86;

use std::time::Duration;

use criterion::{criterion_group, criterion_main, BenchmarkId, Criterion, Throughput};
use firstfetch_engine::PAGE_SIZE;

use call::{Call, Read};
use timing::Timing;

const STRIDE: usize = 16;

fn ascending(count: usize) -> Vec<usize> {
    (0..count).map(|index| index * STRIDE).collect()
}

fn descending(count: usize) -> Vec<usize> {
    ascending(count).into_iter().rev().collect()
}

/// The same permutation in every run: sorted by a hash.
fn shuffled(count: usize) -> Vec<usize> {
    let mix = |value: usize| (value ^ (value >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut offsets = ascending(count);
    offsets.sort_by_key(|&offset| mix(mix(mix(offset))));
    offsets
}

/// Times `call` as `group/name/size`, for each of its `elements`.
fn time(
    criterion: &mut Criterion,
    (group, name, size): (&str, &str, usize),
    (call, elements): (&Call, usize),
    timing: Timing,
) {
    criterion
        .benchmark_group(group)
        .throughput(Throughput::Elements(elements as u64))
        .bench_function(BenchmarkId::new(name, size), |bencher| {
            bencher.iter_custom(|calls| timing(call, calls));
        });
}

fn quick_step(criterion: &mut Criterion) {
    use Read::*;
    let calls = [
        ("copy", 8, Call::new([(Copy, 0, 8)])),
        ("copy", 32, Call::new([(Copy, 0, 32)])),
        ("copy", 200, Call::new([(Copy, 0, 200)])),
        (
            "two-copies",
            32,
            Call::new([(Copy, 0, 32), (Copy, 256, 32)]),
        ),
        ("word", 8, Call::new([(Word, 0, 8)])),
        (
            "word-then-struct",
            48,
            Call::new([(Word, 0, 8), (Copy, 0, 48)]),
        ),
        ("string", 32, Call::new([(String, 0, 32)])),
        ("gather", 64, Call::new([(Gather(64), 0, 64)])),
    ];
    for (state, timing) in [("warm", timing::warm as Timing), ("cold", timing::cold)] {
        for (what, size, call) in &calls {
            assert!(timing::is_quick(call), "the quick step declined");
            let group = format!("{state}-{what}");
            for (name, call) in [("plain", &call.plain()), ("quick", call)] {
                time(criterion, (&group, name, *size), (call, 1), timing);
            }
        }
    }
}

/// Times one fetch of each size, in each way to hold it.
fn one_fetch(criterion: &mut Criterion, group: &str, sizes: &[usize], timing: Timing) {
    for &size in sizes {
        let [copy, extent] = [Read::Copy, Read::Extent].map(|read| Call::new([(read, 0, size)]));
        for (name, call) in [
            ("plain", &copy.plain()),
            ("copy", &copy),
            ("extent", &extent),
        ] {
            time(criterion, (group, name, size), (call, 1), timing);
        }
    }
}

fn sizes(criterion: &mut Criterion) {
    let sizes = [32, 256, 1024, PAGE_SIZE, 512 * PAGE_SIZE];
    one_fetch(criterion, "bytes", &sizes, timing::warm);
}

fn two_threads(criterion: &mut Criterion) {
    let sizes = [32, 1024, PAGE_SIZE];
    one_fetch(criterion, "two-threads", &sizes, timing::on_two_threads);
}

fn ranges(criterion: &mut Criterion) {
    for count in [4, 10, 10_000, 100_000] {
        for (name, call) in [
            ("plain", Call::each(Read::Copy, ascending(count), 8).plain()),
            ("words", Call::each(Read::Word, ascending(count), 8)),
            ("ascending", Call::each(Read::Copy, ascending(count), 8)),
            ("descending", Call::each(Read::Copy, descending(count), 8)),
            ("random", Call::each(Read::Copy, shuffled(count), 8)),
            ("overlapping", Call::each(Read::Copy, shuffled(count), 24)),
        ] {
            time(
                criterion,
                ("ranges", name, count),
                (&call, count),
                timing::warm,
            );
        }
    }
}

fn index(criterion: &mut Criterion) {
    // The first 32 fetches stay in the log, so a short call never reaches the index.
    for count in [64, 256] {
        for (name, tree_threshold) in [("list", usize::MAX), ("tree", 0)] {
            let mut call = Call::each(Read::Copy, shuffled(count), 8);
            call.tree_threshold = tree_threshold;
            time(
                criterion,
                ("index", name, count),
                (&call, count),
                timing::warm,
            );
        }
    }
}

fn short_runs() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .sample_size(11)
        .nresamples(2000)
}

criterion_group! {
    name = benches;
    config = short_runs();
    targets = quick_step, sizes, two_threads, ranges, index
}
criterion_main!(benches);
