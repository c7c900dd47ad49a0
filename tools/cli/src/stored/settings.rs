// SPDX-License-Identifier: GPL-2.0

//! What the module would make of the stored options.

use anyhow::Result;

use super::files::Source;
use super::findings::{quoted, Findings, Place};
use super::loader::{self, Word};
use super::modprobe::{self, Directive};
use super::slips;
use crate::knob;
use crate::syntax::table::Knob;

/// The last word that names a knob.
struct Given {
    place: Place,
    typed: String,
    /// In the standard spelling, or why the module refuses it.
    value: Result<String, String>,
}

pub struct Settings([Option<Given>; Knob::COUNT]);

impl Settings {
    /// Reads `sources` in order and then, as modprobe does, the kernel's command line.
    pub fn read<'a>(
        sources: impl IntoIterator<Item = &'a Source>,
        cmdline: &[u8],
        findings: &mut Findings,
    ) -> Self {
        let mut options = Options::default();
        for source in sources {
            options.add_file(source, findings);
        }
        options.add_cmdline(cmdline, findings);

        let mut settings = Self([const { None }; Knob::COUNT]);
        settings.take_words(&options, findings);
        for given in settings.0.iter().flatten() {
            if let Err(why) = &given.value {
                let message = format!("{} fails the load: {why}", given.typed);
                findings.problem(&given.place, message);
            }
        }
        settings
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
        let slot = &mut self.0[knob as usize];
        if let Some(old) = slot.as_ref().filter(|old| old.value != new.value) {
            let message = format!("{} replaces {} of {}", new.typed, old.typed, old.place);
            findings.problem(place, message);
        }
        *slot = Some(new);
    }

    /// Where `knob` gets its value, unless that is the default.
    pub fn place(&self, knob: Knob) -> Option<&Place> {
        self.0[knob as usize].as_ref().map(|given| &given.place)
    }

    /// The value of `knob` in the standard spelling, unless the module refuses it.
    pub fn value(&self, knob: Knob) -> Option<String> {
        match &self.0[knob as usize] {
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

/// The one string that modprobe gives the kernel.
#[derive(Default)]
struct Options {
    text: Vec<u8>,
    /// Where each part of `text` starts, and where it is from.
    parts: Vec<(usize, Place)>,
}

impl Options {
    fn add(&mut self, place: Place, text: &[u8]) {
        if !self.text.is_empty() {
            self.text.push(b' ');
        }
        self.parts.push((self.text.len(), place));
        self.text.extend(text);
    }

    fn place(&self, offset: usize) -> &Place {
        &self.parts[self.parts.partition_point(|&(start, _)| start <= offset) - 1].1
    }

    fn add_file(&mut self, source: &Source, findings: &mut Findings) {
        let mut last_slip = None;
        for line in modprobe::lines(&source.bytes) {
            let place = Place::line(&source.name, line.number);
            // The wrong encoding spoils every line alike, and once is enough to say so.
            let slip = slips::lost_line(&line, source.ours);
            if let Some(message) = slip.as_ref().filter(|_| slip != last_slip) {
                findings.problem(&place, message);
            }
            last_slip = slip;

            match line.directive() {
                Directive::Options(text) => self.add(place, &text),
                Directive::Blacklist => findings.problem(&place, BLACKLISTED),
                Directive::Install => {
                    let message = "modprobe runs this command in place of loading the module";
                    findings.problem(&place, message);
                }
                _ => {}
            }
        }
    }

    fn add_cmdline(&mut self, cmdline: &[u8], findings: &mut Findings) {
        let place = Place::file("/proc/cmdline");
        for word in loader::words(cmdline) {
            let mut listed = word.value.unwrap_or_default().split(|&byte| byte == b',');
            match (word.name.strip_prefix(b"firstfetch."), word.value) {
                (Some(name), None) => self.add(place.clone(), name),
                (Some(name), Some(value)) if value.contains(&b' ') => {
                    self.add(place.clone(), &[name, b"=\"", value, b"\""].concat());
                }
                (Some(name), Some(value)) => self.add(place.clone(), &[name, value].join(&b'=')),
                _ if matches!(word.name, b"module_blacklist" | b"modprobe.blacklist")
                    && listed.any(|module| module == b"firstfetch") =>
                {
                    findings.problem(&place, BLACKLISTED);
                }
                _ => {}
            }
        }
    }
}

const BLACKLISTED: &str = "the module is blacklisted, which can keep it from loading at boot";
