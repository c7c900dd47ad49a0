// SPDX-License-Identifier: GPL-2.0

//! `firstfetch save`.

use std::ffi::OsStr;
use std::{fmt, fs};

use anyhow::{bail, ensure, Result};
use firstfetch_settings::table::Knob;
use serde::Serialize;

use crate::output::{self, Output};
use crate::stored::files::{self, Source};
use crate::stored::findings::Findings;
use crate::stored::initramfs::Generator;
use crate::stored::rewrite::rewrite;
use crate::stored::settings::{Settings, Values};
use crate::system::{explain, System};
use crate::{atomic, knob, text, version};

const DIRECTORY: &str = "etc/modprobe.d";
const NAME: &str = "firstfetch.conf";

#[derive(Serialize)]
struct Saved {
    file: String,
    options: Vec<String>,
    changed: bool,
    /// The command that copies the file into each initramfs, if a generator is installed.
    next: Option<String>,
}

pub fn run(system: &System, out: &mut Output) -> Result<()> {
    system.require_module()?;
    ensure!(
        !system.booted_off(),
        "the kernel was booted with firstfetch=off, so saving would store mode=off; \
         edit /{DIRECTORY}/{NAME} instead"
    );
    let live = version::tolerate(system, || knob::live(system))?;

    let file = format!("/{DIRECTORY}/{NAME}");
    let unreported = &mut Findings::default();
    let mut sources = files::all(&system.path(""), unreported)?;
    let before = Settings::read(sources.values(), &system.cmdline(), unreported);
    // A file of this name in another directory is about to be hidden, so it is the one to keep.
    let old = sources
        .remove(OsStr::new(NAME))
        .map_or(Vec::new(), |it| it.bytes);
    ensure!(
        !old.contains(&0),
        "{file} has NUL bytes; save it as UTF-8, not UTF-16"
    );

    let options = options(&live, &before);
    let new = rewrite(&old, &options);
    let source = Source {
        name: file.clone(),
        bytes: new.bytes.clone(),
        ours: true,
    };
    sources.insert(NAME.into(), source);
    let after = Settings::read(sources.values(), &system.cmdline(), unreported);
    ensure_in_effect(&live, &after)?;

    let changed = new.bytes != old;
    if changed {
        write(system, &new.bytes)?;
    }
    for word in new.dropped {
        output::note(&format!("left out {word}, which names no knob"));
    }
    let next = Generator::of(system).ok().map(|it| it.command(None));
    out.print(&Saved {
        file,
        options,
        changed,
        next,
    })
}

/// A word for each knob that is not at its default, or that something stored has set.
///
/// The standard spelling is the one that every release of the module takes. That matters, since a
/// kernel that is kept for rescue reads the same file.
fn options(live: &Values, stored: &Settings) -> Vec<String> {
    let is_needed = |(knob, value): &&(Knob, String)| {
        stored.place(*knob).is_some() || stored.value(*knob).as_ref() != Some(value)
    };
    // modprobe takes one backslash away.
    let word =
        |(knob, value): &(Knob, String)| format!("{}={}", knob.name(), value.replace('\\', r"\\"));
    live.iter().filter(is_needed).map(word).collect()
}

fn ensure_in_effect(live: &Values, stored: &Settings) -> Result<()> {
    for (knob, value) in live {
        if stored.value(*knob).as_ref() != Some(value) {
            let cause = stored
                .place(*knob)
                .map(|place| format!("{place} sets it later"));
            bail!(
                "nothing was saved, because {}={value} would not take effect: {}",
                knob.name(),
                cause.as_deref().unwrap_or("see 'firstfetch check'")
            );
        }
    }
    Ok(())
}

fn write(system: &System, bytes: &[u8]) -> Result<()> {
    let directory = system.path(DIRECTORY);
    fs::create_dir_all(&directory).map_err(|error| explain(error, &directory))?;
    // A link stays a link.
    let mut path = directory.join(NAME);
    if path.is_symlink() {
        path = path.canonicalize().map_err(|error| explain(error, &path))?;
    }
    atomic::write(&path, bytes)
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = match self.options.join(" ") {
            none if none.is_empty() => "the default settings".into(),
            options => options,
        };
        let verb = if self.changed { "now" } else { "already" };
        writeln!(
            f,
            "{} {verb} gives {}.",
            self.file,
            text::printable(&options)
        )?;
        match &self.next {
            Some(command) => write!(f, "Next, run '{command}'")?,
            None => write!(f, "Next, rebuild any initramfs that holds the module")?,
        }
        writeln!(f, ", and then 'firstfetch check'.")
    }
}
