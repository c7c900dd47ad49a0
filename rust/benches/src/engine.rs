// SPDX-License-Identifier: GPL-2.0

//! The engine's general path, natively. An iteration is a whole call, with its clean-up, and an
//! element is one fetch.

mod native;

use std::time::Duration;

use criterion::{criterion_group, criterion_main, BenchmarkId, Criterion, Throughput};
use firstfetch_engine::{Intent, PAGE_SIZE};

use native::Task;

const ADAPTIVE: usize = 32;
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

/// A call to time, and its name: `group/name/size`.
struct Case<'a> {
    group: &'a str,
    name: &'a str,
    size: usize,
    offsets: Vec<usize>,
    len: usize,
    intent: Intent,
    tree_threshold: usize,
}

impl<'a> Case<'a> {
    fn new(group: &'a str, name: &'a str, offsets: Vec<usize>, len: usize) -> Self {
        Self {
            group,
            name,
            size: offsets.len(),
            offsets,
            len,
            intent: Intent::Argument,
            tree_threshold: ADAPTIVE,
        }
    }

    fn time(self, criterion: &mut Criterion) {
        let mut task = Task::new(self.tree_threshold);
        criterion
            .benchmark_group(self.group)
            .throughput(Throughput::Elements(self.offsets.len() as u64))
            .bench_function(BenchmarkId::new(self.name, self.size), |bencher| {
                bencher.iter(|| task.call(&self.offsets, self.len, self.intent));
            });
    }
}

fn sizes(criterion: &mut Criterion) {
    for size in [32, PAGE_SIZE, 512 * PAGE_SIZE] {
        for (name, intent) in [
            ("copy", Intent::Argument),
            ("extent", Intent::Payload(size as u64)),
        ] {
            let case = Case::new("bytes", name, vec![0], size);
            Case {
                size,
                intent,
                ..case
            }
            .time(criterion);
        }
    }
}

fn ranges(criterion: &mut Criterion) {
    for count in [10, 10_000, 100_000] {
        Case::new("ranges", "ascending", ascending(count), 8).time(criterion);
        Case::new("ranges", "descending", descending(count), 8).time(criterion);
        Case::new("ranges", "random", shuffled(count), 8).time(criterion);
        Case::new("ranges", "overlapping", shuffled(count), 24).time(criterion);
    }
}

fn index(criterion: &mut Criterion) {
    for count in [16, 64, 256] {
        for (name, tree_threshold) in [("list", usize::MAX), ("tree", 0)] {
            let case = Case::new("index", name, shuffled(count), 8);
            Case {
                tree_threshold,
                ..case
            }
            .time(criterion);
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
    targets = sizes, ranges, index
}
criterion_main!(benches);
