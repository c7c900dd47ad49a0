// SPDX-License-Identifier: GPL-2.0

//! Reruns a workload with one pair provoked, and judges what came of it.

use std::time::Duration;
use std::{fmt, process};

use anyhow::Result;
use serde::Serialize;

use super::kernel_log::KernelLog;
use super::knobs;
use super::workload::{Run, Workload};
use crate::pairs::Pair;
use crate::system::{self, System};
use crate::{args, output, text};

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    KernelComplained,
    /// No provoked call failed, but the workload ended in another way.
    WorkloadDiffered,
    /// A provoked call returned an error.
    Rejected,
    NothingDiffered,
    /// The double fetch did not happen again, or its first value was not held as a copy.
    NotReached,
}

/// The worst that any seed led to.
#[derive(Serialize)]
pub struct Trial {
    pub verdict: Verdict,
    seed: u64,
    /// The first line of the kernel's report, or how the workload ended.
    evidence: Option<String>,
    runs: u64,
    /// There are bytes that no seed has changed alone.
    partial: bool,
}

pub struct Trials<'a> {
    system: &'a System,
    workload: &'a Workload<'a>,
    first: &'a Run,
    log: KernelLog,
    args: &'a args::Hunt,
}

/// A report's first line, without the numbers that differ from run to run.
fn gist(complaint: &str) -> String {
    complaint.replace(|c: char| c.is_ascii_digit(), "")
}

impl<'a> Trials<'a> {
    pub fn new(
        system: &'a System,
        workload: &'a Workload<'a>,
        first: &'a Run,
        log: KernelLog,
        args: &'a args::Hunt,
    ) -> Self {
        for complaint in &first.logged.complaints {
            output::note(&format!(
                "with nothing provoked, the kernel said: {complaint}"
            ));
        }
        Self {
            system,
            workload,
            first,
            log,
            args,
        }
    }

    /// One seed changes all the bytes that the two fetches share, and one more each byte alone.
    pub fn provoke(&mut self, pair: &Pair) -> Result<Trial> {
        let [first, second] = pair.sites().map(|site| site.place());
        // If the kernel dies, this is the last word of ours.
        output::note(&format!("provoking {first} / {second}"));
        let (mut worst, mut overlap) = self.run(&first, &second, self.args.seed)?;
        let mut runs = 1;
        loop {
            let is_settled = worst.verdict == Verdict::KernelComplained || runs > overlap;
            if is_settled || runs >= self.args.seeds.get() {
                let partial = !is_settled;
                return Ok(Trial {
                    runs,
                    partial,
                    ..worst
                });
            }
            let (next, shared) = self.run(&first, &second, self.args.seed.wrapping_add(runs))?;
            overlap = overlap.max(shared);
            runs += 1;
            if next.verdict < worst.verdict {
                worst = next;
            }
        }
    }

    /// Also returns how many bytes the fetches share.
    fn run(&mut self, first: &str, second: &str, seed: u64) -> Result<(Trial, u64)> {
        let system = self.system;
        // Without this file, a WARN_ONCE() that has fired stays silent.
        let _ = system::write(&system.path("sys/kernel/debug/clear_warn_once"), "1");
        let limit = (self.args.timeout).unwrap_or(self.first.took * 10 + Duration::from_secs(30));
        let before = system.counters()?;
        let choice = format!("seed={seed} pid={} pair={first}/{second}", process::id());
        knobs::set(system, "provoke", &choice)?;
        let run = self.workload.run(false, Some(limit), Some(&mut self.log))?;
        knobs::set(system, "provoke", "off")?;
        let after = system.counters()?;

        let rose = |name: &str| after.get(name) > before.get(name);
        let usual: Vec<_> = (self.first.logged.complaints.iter().map(|it| gist(it))).collect();
        let complaint = (run.logged.complaints.iter()).find(|it| !usual.contains(&gist(it)));
        let ending =
            (run.ending != self.first.ending).then(|| format!("the workload {}", run.ending));
        let (verdict, evidence) = match complaint {
            _ if !rose("provoked") => (Verdict::NotReached, None),
            Some(complaint) => (Verdict::KernelComplained, Some(complaint.clone())),
            None if rose("provoked_failed") => (Verdict::Rejected, ending),
            None if ending.is_some() => (Verdict::WorkloadDiffered, ending),
            None => (Verdict::NothingDiffered, None),
        };
        let trial = Trial {
            verdict,
            seed,
            evidence,
            runs: 1,
            partial: false,
        };
        Ok((trial, run.logged.overlap))
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seed, runs) = (self.seed, self.runs);
        write!(f, "  result  ")?;
        match self.verdict {
            Verdict::KernelComplained => write!(f, "the kernel complained, with seed {seed}"),
            Verdict::WorkloadDiffered => write!(f, "the call took the change, with seed {seed}"),
            Verdict::Rejected => write!(f, "the call rejected the change, with seed {seed}"),
            Verdict::NothingDiffered => write!(f, "nothing differed, in {runs} runs"),
            Verdict::NotReached => write!(f, "not provoked: it did not happen again"),
        }?;
        if self.partial {
            write!(f, "; more --seeds would try further bytes")?;
        }
        writeln!(f)?;
        (self.evidence.iter()).try_for_each(|it| writeln!(f, "          {}", text::printable(it)))
    }
}
