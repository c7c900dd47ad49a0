// SPDX-License-Identifier: GPL-2.0

//! What the module would make of the stored options.

use std::path::Path;

use anyhow::Result;
use firstfetch_settings::table::Knob;

use super::files::{self, Source};
use super::findings::{quoted, Findings, Place};
use super::loader::{self, Word};
use super::probe::{Options, Probe};
use super::slips;
use crate::knob;
use crate::system::System;

/// The last word that names a knob.
struct Given {
    place: Place,
    typed: String,
    /// In the standard spelling, or why the module refuses it.
    value: Result<String, String>,
}

pub struct Settings {
    given: [Option<Given>; Knob::COUNT],
    /// Whether one of the files can keep modprobe from loading the module.
    pub is_hindered: bool,
}

impl Settings {
    /// Those of one file, with nothing else on the machine.
    pub fn of_file(path: &Path, findings: &mut Findings) -> Result<Self> {
        Ok(Self::read([&Source::read(path)?], b"", findings))
    }

    /// Those of modprobe.d and the kernel's command line.
    pub fn of_machine(system: &System, findings: &mut Findings) -> Result<Self> {
        let sources = files::all(&system.path(""), findings)?;
        Ok(Self::read(sources.values(), &system.cmdline(), findings))
    }

    pub fn read<'a>(
        sources: impl IntoIterator<Item = &'a Source>,
        cmdline: &[u8],
        findings: &mut Findings,
    ) -> Self {
        let probe = Probe::run(sources, cmdline, findings);
        let mut settings = Self {
            given: [const { None }; Knob::COUNT],
            is_hindered: probe.is_hindered,
        };
        settings.take_words(&probe.options, findings);
        for given in settings.given.iter().flatten() {
            if let Err(why) = &given.value {
                let message = format!("{} fails the load: {why}", given.typed);
                findings.problem(&given.place, message);
            }
        }
        settings.check_lock(findings);
        settings
    }

    fn check_lock(&self, findings: &mut Findings) {
        let is_locked = self.values().is_some() && self.value(Knob::Lock).as_deref() == Some("1");
        let mode = self.value(Knob::Mode).filter(|mode| mode != "enforce");
        if let (true, Some(mode), Some(place)) = (is_locked, mode, self.place(Knob::Lock)) {
            let message = format!(
                "the lock with mode={mode} leaves the machine unprotected, and nobody can change \
                 that without a reboot; store mode=enforce, or take the lock out"
            );
            findings.problem(place, message);
        }
    }

    fn take_words(&mut self, options: &Options, findings: &mut Findings) {
        let mut commented = None;
        for word in loader::words(&options.text) {
            let (place, typed) = (options.place(word.start), quoted(word.raw));
            if word.name == b"--" && word.value.is_none() {
                findings.problem(place, "the kernel ignores every option after \"--\"");
                break;
            }
            if word.raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 {
                let message = "a double quote is never closed, so it swallows all later options";
                findings.problem(place, message);
            } else if place != options.place(word.start + word.raw.len() - 1) {
                findings.problem(place, "a double quote is closed only on a later line");
            }
            if word.opens_comment() && commented.replace(place) != Some(place) {
                let message = "the words after '#' go to the kernel as settings; \
                    a comment needs a line of its own";
                findings.problem(place, message);
            }

            let in_comment = commented == Some(place);
            match word.knob() {
                Some(knob) => {
                    if in_comment {
                        findings.problem(place, format!("{typed} in the comment takes effect"));
                    }
                    self.give(knob, &word, place, findings);
                }
                None if in_comment || word.is_generic() => {}
                None => {
                    let advice = slips::unknown_name(&word);
                    let message = format!("{typed} names no knob, and is ignored; {advice}");
                    findings.problem(place, message);
                }
            }
        }
    }

    /// The module judges only the last value of a name, so an earlier bad one fails nothing.
    fn give(&mut self, knob: Knob, word: &Word<'_>, place: &Place, findings: &mut Findings) {
        let explain = |error| format!("{error}{}", slips::bad_value(word));
        let new = Given {
            place: place.clone(),
            typed: quoted(word.raw),
            value: word.parse(knob).map_err(explain),
        };
        let slot = &mut self.given[knob as usize];
        if let Some(old) = slot.as_ref().filter(|old| old.value != new.value) {
            let message = format!("{} replaces {} of {}", new.typed, old.typed, old.place);
            findings.problem(place, message);
        }
        *slot = Some(new);
    }

    /// Where `knob` gets its value, unless that is the default.
    pub fn place(&self, knob: Knob) -> Option<&Place> {
        self.given[knob as usize].as_ref().map(|given| &given.place)
    }

    /// The value of `knob` in the standard spelling, unless the module refuses it.
    pub fn value(&self, knob: Knob) -> Option<String> {
        match &self.given[knob as usize] {
            Some(given) => given.value.clone().ok(),
            None => knob::encode(knob, knob.entry().default).ok(),
        }
    }

    /// The value of every knob, unless the load fails.
    pub fn values(&self) -> Option<Values> {
        let value = |knob| Some((knob, self.value(knob)?));
        Knob::ALL.into_iter().map(value).collect()
    }
}

/// Every knob, in the order of the table, with a value in the standard spelling.
pub type Values = Vec<(Knob, String)>;

/// Those of `values` that differ from `others`, for showing. Empty if none does.
pub fn differences(values: &Values, others: &Values) -> String {
    let differing = values.iter().filter(|value| !others.contains(value));
    let show =
        |(knob, value): &(Knob, String)| format!("{}={}", knob.name(), knob::decode(*knob, value));
    differing.map(show).collect::<Vec<_>>().join(" ")
}
