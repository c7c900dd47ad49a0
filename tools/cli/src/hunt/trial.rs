// SPDX-License-Identifier: GPL-2.0

//! Reruns a workload with one pair provoked, and judges what came of it.

use std::time::Duration;
use std::{fmt, process};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::kernel_log::KernelLog;
use super::knobs;
use super::workload::{Run, Workload};
use crate::pairs::{sarif, Pair};
use crate::system::{self, System};
use crate::{args, output, text};

type Journal<'a> = super::journal::Journal<'a, Trial>;

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
#[derive(Clone, Serialize, Deserialize)]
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
        Self {
            system,
            workload,
            first,
            log,
            args,
        }
    }

    pub fn provoke(&mut self, pair: &Pair, journal: &mut Journal<'_>) -> Result<Trial> {
        let sites = pair.places();
        if let Some(trial) = journal.get(&sites) {
            return Ok(trial);
        }
        // If the kernel dies, this is the last word of ours.
        output::note(&format!(
            "provoking {} / {}",
            pair.first.site, pair.second.site
        ));
        let trial = self.try_seeds(&sites, journal);
        journal.set(&sites, trial.as_ref().ok())?;
        trial
    }

    /// One seed changes all the bytes that the two fetches share, and one more each byte alone.
    fn try_seeds(&mut self, sites: &str, journal: &mut Journal<'_>) -> Result<Trial> {
        let (mut worst, mut overlap) = self.run(sites, 0, journal)?;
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
            let (next, shared) = self.run(sites, runs, journal)?;
            overlap = overlap.max(shared);
            runs += 1;
            if next.verdict < worst.verdict {
                worst = next;
            }
        }
    }

    /// Makes one more run after `runs` others. Also returns how many bytes the fetches share.
    fn run(&mut self, sites: &str, runs: u64, journal: &mut Journal<'_>) -> Result<(Trial, u64)> {
        let (system, seed) = (self.system, self.args.seed.wrapping_add(runs));
        let crash = Trial {
            verdict: Verdict::KernelComplained,
            seed,
            evidence: Some("the machine went down".into()),
            runs: runs + 1,
            partial: false,
        };
        journal.set(sites, Some(&crash))?;
        // Without this file, a WARN_ONCE() that has fired stays silent.
        let _ = system::write(&system.path("sys/kernel/debug/clear_warn_once"), "1");
        let limit = (self.args.timeout).unwrap_or(self.first.took * 10 + Duration::from_secs(30));
        let before = system.counters()?;
        let choice = format!("seed={seed} pid={} pair={sites}", process::id());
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
            evidence,
            ..crash
        };
        Ok((trial, run.logged.overlap))
    }
}

impl Trial {
    fn summary(&self) -> String {
        let (seed, runs) = (self.seed, self.runs);
        match self.verdict {
            Verdict::KernelComplained => format!("the kernel complained, with seed {seed}"),
            Verdict::WorkloadDiffered => format!("the call took the change, with seed {seed}"),
            Verdict::Rejected => format!("the call rejected the change, with seed {seed}"),
            Verdict::NothingDiffered => format!("nothing differed, in {runs} runs"),
            Verdict::NotReached => "not provoked: it did not happen again".into(),
        }
    }

    pub fn outcome(&self) -> sarif::Outcome {
        let evidence = (self.evidence.as_ref()).map(|it| format!(" ({it})"));
        sarif::Outcome {
            text: self.summary() + &evidence.unwrap_or_default(),
            is_harmful: self.verdict == Verdict::KernelComplained,
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  result  {}", self.summary())?;
        if self.partial {
            write!(f, "; more --seeds would try further bytes")?;
        }
        writeln!(f)?;
        (self.evidence.iter()).try_for_each(|it| writeln!(f, "          {}", text::printable(it)))
    }
}
