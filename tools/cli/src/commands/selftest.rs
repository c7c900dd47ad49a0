// SPDX-License-Identifier: GPL-2.0

//! `firstfetch selftest`.

use std::fmt;
use std::process::ExitCode;

use anyhow::{ensure, Result};
use firstfetch_settings::table::Knob;
use serde::Serialize;

use crate::knob::{self, Value};
use crate::output::{self, Output};
use crate::system::{Absence, System};
use crate::{cgroup, replay, text, version};

const REPLAYED: &str =
    "a system call fetched a byte again after it had changed, and got the first value";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    NoModule,
    Mode,
    ExemptSyscall,
    ExemptCgroup,
    Unknown,
}

#[derive(Serialize)]
struct Verdict {
    protected: bool,
    /// Why not.
    cause: Option<Cause>,
    summary: String,
}

impl Verdict {
    fn protected(summary: impl Into<String>) -> Self {
        Self {
            protected: true,
            cause: None,
            summary: summary.into(),
        }
    }

    fn not(cause: Cause, summary: impl Into<String>) -> Self {
        Self {
            protected: false,
            cause: Some(cause),
            summary: summary.into(),
        }
    }
}

pub fn run(system: &System, out: &mut Output) -> Result<ExitCode> {
    let verdict = match system.absence()? {
        None => version::tolerate(system, || with_settings(system))?,
        Some(Absence::Hidden) if replay::is_replayed()? => Verdict::protected(REPLAYED),
        Some(hidden @ Absence::Hidden) => {
            let summary = format!("a second fetch got a changed value; {}", hidden.advice());
            Verdict::not(Cause::Unknown, summary)
        }
        Some(absence) => Verdict::not(Cause::NoModule, absence.advice()),
    };
    out.print_verdict(&verdict)?;
    Ok(output::answer(verdict.protected))
}

/// The settings can show that the process is not protected. Only the call can show that it is.
fn with_settings(system: &System) -> Result<Verdict> {
    // The call would count in a trial, as one that enforcing changes.
    if let Some(advice) = system.why_not_enforcing()? {
        return Ok(Verdict::not(Cause::Mode, advice));
    }
    let value = |knob: Knob| anyhow::Ok(knob::decode(knob, &system.get(knob.name())?));
    let calls = value(Knob::ExemptSyscalls)?;
    if replay::is_replayed()? {
        return Ok(Verdict::protected(match calls.items() {
            [] => REPLAYED.into(),
            _ => format!("{REPLAYED}; but these calls are exempt: {calls}"),
        }));
    }

    if calls.items().iter().any(|call| call == replay::CALL) {
        let summary = format!("these calls are exempt, the test's own among them: {calls}");
        return Ok(Verdict::not(Cause::ExemptSyscall, summary));
    }
    let (cgroups, own) = (
        value(Knob::ExemptCgroups)?,
        cgroup::own(system).unwrap_or_default(),
    );
    if let Some(entry) = cgroups
        .items()
        .iter()
        .find(|it| cgroup::contains(it, own.as_bytes()))
    {
        let summary = format!("it is in the exempt cgroup {entry}");
        return Ok(Verdict::not(Cause::ExemptCgroup, summary));
    }
    let has_extents = value(Knob::ZeroCopy)? == Value::Number(1)
        && matches!(value(Knob::PinThreshold)?, Value::Bytes(least) if least <= replay::SIZE as u64);
    ensure!(
        !has_extents,
        "cannot tell: the test needs a pin_threshold above {}, or its bytes are not kept",
        replay::SIZE
    );
    Ok(match cgroups.items() {
        [] => Verdict::not(Cause::Unknown, "a second fetch got a changed value, although the mode is enforce"),
        _ => Verdict::not(
            Cause::ExemptCgroup,
            format!("a second fetch got a changed value, so a cgroup namespace is probably hiding that it is in one of the exempt cgroups {cgroups}"),
        ),
    })
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.protected { "" } else { "NOT " };
        let summary = text::printable(&self.summary);
        writeln!(f, "This process is {not}protected: {summary}.")
    }
}
