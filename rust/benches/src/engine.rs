// SPDX-License-Identifier: GPL-2.0

//! The engine's paths, natively, beside a plain copy. An iteration is a whole call, with its
//! clean-up, and an element is one fetch.

mod native;
mod task;

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use criterion::{criterion_group, criterion_main, BenchmarkId, Criterion, Throughput};
use firstfetch_engine::PAGE_SIZE;

use task::{Read, Task};

/// The module's default.
const TREE_THRESHOLD: usize = 256;
const STRIDE: usize = 16;
const READS: [(&str, Read); 3] = [
    ("plain", Read::Plain),
    ("copy", Read::Copy),
    ("extent", Read::Extent),
];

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

/// A call to time.
struct Case {
    read: Read,
    offsets: Vec<usize>,
    len: usize,
    tree_threshold: usize,
    threads: usize,
}

impl Case {
    fn new(read: Read, offsets: Vec<usize>, len: usize) -> Self {
        Self {
            read,
            offsets,
            len,
            tree_threshold: TREE_THRESHOLD,
            threads: 1,
        }
    }

    /// How long `calls` take on a task of its own, from when every thread is ready.
    fn run(&self, calls: u64, ready: &Barrier) -> Duration {
        let (read, offsets, len) = (self.read, &self.offsets[..], self.len);
        let mut task = Task::new(offsets.len() * STRIDE + len, self.tree_threshold);
        // The first call pays for the buffers that the others use again.
        task.call(read, offsets, len);
        ready.wait();
        let start = Instant::now();
        for _ in 0..calls {
            black_box(&mut task).call(read, offsets, black_box(len));
        }
        let elapsed = start.elapsed();
        task.check(read, offsets, len);
        elapsed
    }

    /// The time of the slowest thread.
    fn run_together(&self, calls: u64) -> Duration {
        let ready = Barrier::new(self.threads);
        thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads)
                .map(|_| scope.spawn(|| self.run(calls, &ready)))
                .collect();
            let own = self.run(calls, &ready);
            let times = others.into_iter().map(|other| other.join());
            times.fold(own, |most, time| most.max(time.expect("a thread failed")))
        })
    }

    /// Times it as `group/name/size`.
    fn time(self, criterion: &mut Criterion, group: &str, name: &str, size: usize) {
        criterion
            .benchmark_group(group)
            .throughput(Throughput::Elements(self.offsets.len() as u64))
            .bench_function(BenchmarkId::new(name, size), |bencher| {
                bencher.iter_custom(|calls| self.run_together(calls));
            });
    }
}

fn sizes(criterion: &mut Criterion) {
    for size in [32, 256, 1024, PAGE_SIZE, 512 * PAGE_SIZE] {
        for (name, read) in READS {
            Case::new(read, vec![0], size).time(criterion, "bytes", name, size);
        }
    }
}

fn two_threads(criterion: &mut Criterion) {
    for size in [32, 1024, PAGE_SIZE] {
        for (name, read) in READS {
            let case = Case::new(read, vec![0], size);
            Case { threads: 2, ..case }.time(criterion, "two-threads", name, size);
        }
    }
}

fn ranges(criterion: &mut Criterion) {
    for count in [4, 10, 10_000, 100_000] {
        for (name, case) in [
            ("plain", Case::new(Read::Plain, ascending(count), 8)),
            ("words", Case::new(Read::Word, ascending(count), 8)),
            ("ascending", Case::new(Read::Copy, ascending(count), 8)),
            ("descending", Case::new(Read::Copy, descending(count), 8)),
            ("random", Case::new(Read::Copy, shuffled(count), 8)),
            ("overlapping", Case::new(Read::Copy, shuffled(count), 24)),
        ] {
            case.time(criterion, "ranges", name, count);
        }
    }
}

fn index(criterion: &mut Criterion) {
    for count in [16, 64, 256] {
        for (name, tree_threshold) in [("list", usize::MAX), ("tree", 0)] {
            let mut case = Case::new(Read::Copy, shuffled(count), 8);
            case.tree_threshold = tree_threshold;
            case.time(criterion, "index", name, count);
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
    targets = sizes, two_threads, ranges, index
}
criterion_main!(benches);
