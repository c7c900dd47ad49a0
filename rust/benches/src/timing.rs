// SPDX-License-Identifier: GPL-2.0

//! The ways to time a call. Each checks afterwards that the call did its work.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use crate::call::Call;
use crate::task::Task;
use crate::x86;

/// How long this many calls take.
pub type Timing = fn(&Call, u64) -> Duration;

/// A task that has made the call once, and so has the buffers that later calls use again.
fn prepared(call: &Call) -> Task {
    let mut task = Task::new(call);
    task.call();
    task
}

/// Calls that follow one another, from when every thread is `ready`.
fn in_a_row(call: &Call, calls: u64, ready: &Barrier) -> Duration {
    let mut task = prepared(call);
    ready.wait();
    let start = Instant::now();
    for _ in 0..calls {
        black_box(&mut task).call();
    }
    let elapsed = start.elapsed();
    task.check();
    elapsed
}

pub fn warm(call: &Call, calls: u64) -> Duration {
    in_a_row(call, calls, &Barrier::new(1))
}

/// The time of the slower of two threads.
pub fn on_two_threads(call: &Call, calls: u64) -> Duration {
    let ready = Barrier::new(2);
    thread::scope(|scope| {
        let other = scope.spawn(|| in_a_row(call, calls, &ready));
        in_a_row(call, calls, &ready).max(other.join().expect("a thread failed"))
    })
}

/// Calls whose data is in no cache. Each is timed alone, less what the clock takes. The median
/// stands for them all, since one interrupt takes as long as many calls.
pub fn cold(call: &Call, calls: u64) -> Duration {
    fn time(work: impl FnOnce()) -> Duration {
        x86::settle();
        let start = Instant::now();
        work();
        x86::settle();
        start.elapsed()
    }
    fn median(mut times: Vec<Duration>) -> Duration {
        let middle = times.len() / 2;
        *times.select_nth_unstable(middle).1
    }
    let mut task = prepared(call);
    let (clock, whole) = (0..calls)
        .map(|_| {
            task.evict();
            (time(|| ()), time(|| black_box(&mut task).call()))
        })
        .unzip();
    task.check();
    let each = median(whole).saturating_sub(median(clock));
    // Criterion rejects a time of zero.
    each.max(Duration::from_nanos(1)).mul_f64(calls as f64)
}

/// Whether the quick step serves all of the call.
pub fn is_quick(call: &Call) -> bool {
    prepared(call).slow_fetches == 0
}
