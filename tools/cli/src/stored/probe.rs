// SPDX-License-Identifier: GPL-2.0

//! What `modprobe firstfetch` would do: whether it loads the module, and with which options.

use super::files::Source;
use super::findings::{quoted, Findings, Place};
use super::modprobe::{self, Directive, MODULE};
use super::{cmdline, slips};

pub struct Probe {
    pub options: Options,
    /// Whether one of the files can keep the module from loading.
    pub is_hindered: bool,
}

/// The one string that modprobe gives the kernel.
#[derive(Default)]
pub struct Options {
    pub text: Vec<u8>,
    /// Where each part of `text` starts, and where it is from.
    parts: Vec<(usize, Place)>,
}

impl Options {
    fn add(&mut self, place: &Place, text: &[u8]) {
        if !self.text.is_empty() {
            self.text.push(b' ');
        }
        self.parts.push((self.text.len(), place.clone()));
        self.text.extend(text);
    }

    pub fn place(&self, offset: usize) -> &Place {
        &self.parts[self.parts.partition_point(|&(start, _)| start <= offset) - 1].1
    }
}

type Directives = Vec<(Place, Directive)>;

impl Probe {
    /// Reads `sources` in order and then, as modprobe does, the kernel's command line.
    pub fn run<'a>(
        sources: impl IntoIterator<Item = &'a Source>,
        cmdline: &[u8],
        findings: &mut Findings,
    ) -> Self {
        let mut directives = Directives::new();
        for source in sources {
            read_file(source, &mut directives, findings);
        }
        let in_files = directives.len();
        read_cmdline(cmdline, &mut directives, findings);

        let is_hindered = !obstacles(&directives[..in_files]).is_empty();
        for (place, message) in obstacles(&directives) {
            findings.problem(place, message);
        }
        Self {
            options: options(&directives, findings),
            is_hindered,
        }
    }
}

fn read_file(source: &Source, directives: &mut Directives, findings: &mut Findings) {
    let (mut last_slip, mut concerns_us) = (None, false);
    for line in modprobe::lines(&source.bytes) {
        let place = Place::line(&source.name, line.number);
        // The wrong encoding spoils every line alike, and once is enough to say so.
        let slip = slips::lost_line(&line, source.ours);
        if let Some(message) = slip.as_ref().filter(|_| slip != last_slip) {
            findings.problem(&place, message);
        }
        last_slip = slip;

        let directive = line.directive();
        concerns_us |= directive.concerns_us();
        directives.push((place, directive));
    }
    if concerns_us && source.name.ends_with(".alias") {
        let message = "modprobe reads this file up to kmod 32, and skips it from kmod 33 on; \
            give it a name that ends in .conf";
        findings.problem(&Place::file(&source.name), message);
    }
}

fn read_cmdline(cmdline: &[u8], directives: &mut Directives, findings: &mut Findings) {
    let place = Place::file("/proc/cmdline");
    for (word, directive) in cmdline::directives(cmdline) {
        if let Directive::Bad = directive {
            let word = quoted(word.trim_ascii_end());
            let message = format!("modprobe ignores {word}: write firstfetch.KNOB=VALUE");
            findings.problem(&place, message);
        }
        directives.push((place.clone(), directive));
    }
    for message in cmdline::obstacles(cmdline) {
        findings.problem(&place, message);
    }
}

/// The aliases, each with its name and the module that it stands for.
fn aliases(
    directives: &[(Place, Directive)],
) -> impl Iterator<Item = (&Place, &[u8], &[u8])> + Clone {
    (directives.iter()).filter_map(|(place, directive)| match directive {
        Directive::Alias { name, module } => Some((place, &name[..], &module[..])),
        _ => None,
    })
}

/// What can keep the module from loading.
fn obstacles(directives: &[(Place, Directive)]) -> Vec<(&Place, String)> {
    let mut found = Vec::new();

    // An alias takes precedence over a module's own name, and all that match are loaded.
    let matching = aliases(directives).filter(|(_, name, _)| modprobe::matches_us(name));
    if matching.clone().all(|(.., module)| module != MODULE) {
        for (place, _, module) in matching {
            let module = quoted(module);
            let message = format!("this alias has modprobe load {module} in place of firstfetch");
            found.push((place, message));
        }
    }

    // Of `install` and of `softdep`, only the first that matches counts.
    let softdep = (directives.iter()).find(|(_, it)| matches!(it, Directive::Softdep { .. }));
    if let Some((place, _)) = (directives.iter()).find(|(_, it)| matches!(it, Directive::Install)) {
        let mut message = "modprobe runs this command in place of loading the module".to_owned();
        if let Some((softdep, Directive::Softdep { is_empty: false })) = softdep {
            message += &format!(", unless the kernel has a module that {softdep} names");
        }
        found.push((place, message));
    }

    for (place, directive) in directives {
        if let Directive::Blacklist = directive {
            let message = "the module is blacklisted, which can keep it from loading at boot";
            found.push((place, message.into()));
        }
    }
    found
}

/// The module's own options, with those of the alias through which modprobe finds it.
fn options(directives: &[(Place, Directive)], findings: &mut Findings) -> Options {
    let ours = aliases(directives).filter(|&(.., module)| module == MODULE);
    let names: Vec<_> = ours.map(|(_, name, _)| name).collect();
    let used = names.iter().find(|name| modprobe::matches_us(name));

    let mut options = Options::default();
    for (place, directive) in directives {
        match directive {
            Directive::Options(text) => options.add(place, text),
            Directive::OptionsOf { name, text } if used == Some(&&name[..]) => {
                options.add(place, text);
            }
            Directive::OptionsOf { name, .. } => {
                if let Some(message) = slips::lost_options(name, names.contains(&&name[..])) {
                    findings.problem(place, message);
                }
            }
            _ => {}
        }
    }
    options
}
