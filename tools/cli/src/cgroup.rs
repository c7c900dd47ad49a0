// SPDX-License-Identifier: GPL-2.0

//! This machine's cgroups: where systemd puts a unit, and what speaks against exempting one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, Result};
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;

use crate::knob;
use crate::system::System;

/// The kinds of systemd unit that have a cgroup.
const UNIT_TYPES: [&str; 6] = ["service", "scope", "slice", "socket", "mount", "swap"];

/// The services that start any user's jobs in their own cgroup.
const SCHEDULERS: [&str; 4] = ["cron", "crond", "cronie", "atd"];

/// Where the cgroup 2 hierarchy is mounted: alone, or beside those of version 1.
fn mount(system: &System) -> Option<PathBuf> {
    let places = ["sys/fs/cgroup", "sys/fs/cgroup/unified"].map(|it| system.path(it));
    (places.into_iter()).find(|place| place.join("cgroup.procs").exists())
}

/// Whether the cgroup `inner` is `outer`, or below it.
pub fn contains(outer: &str, inner: &[u8]) -> bool {
    matches!(inner.strip_prefix(outer.as_bytes()), Some([] | [b'/', ..]))
}

/// The cgroup of this process, as its own cgroup namespace shows it.
pub fn own(system: &System) -> Option<String> {
    let text = fs::read(system.path("proc/self/cgroup")).ok()?;
    let text = String::from_utf8_lossy(&text);
    (text.lines()).find_map(|line| Some(line.strip_prefix("0::")?.into()))
}

/// The paths in a list that was typed. A unit's name stands for the path of its cgroup.
pub fn paths(system: &System, typed: &str) -> Result<Vec<String>> {
    parse(typed, |unit| locate(system, unit))
}

/// The same, but a unit that has an entry in `exempt_cgroups` stands for that. It may have stopped.
pub fn exempt_paths(system: &System, typed: &str) -> Result<Vec<String>> {
    let exempt = system.get(Knob::ExemptCgroups.name()).unwrap_or_default();
    parse(typed, |unit| {
        let entry = words::items(&exempt).find(|path| Path::new(path).ends_with(unit));
        entry.map_or_else(|| locate(system, unit), Into::into)
    })
}

fn parse(typed: &str, path_of: impl Fn(&str) -> String) -> Result<Vec<String>> {
    let is_unit = |item: &str| {
        let parts = item.rsplit_once('.').filter(|_| !item.contains('/'));
        parts.is_some_and(|(name, kind)| !name.is_empty() && UNIT_TYPES.contains(&kind))
    };
    let path = |item| match is_unit(item) {
        true => path_of(&item.replace(r"\\", r"\")),
        false => item.into(),
    };
    let items = || words::items(words::bare_list(typed));
    let list = match items().any(is_unit) {
        true => Vec::from_iter(items().map(path)).join(","),
        false => typed.into(),
    };
    knob::items(Knob::ExemptCgroups, &list)
        .map_err(|error| anyhow!("{error}; a systemd unit needs its suffix, as in legacy.service"))
}

/// Where the system's `unit` runs, or else where systemd would start it by default.
fn locate(system: &System, unit: &str) -> String {
    let found = mount(system).and_then(|root| search(&root, unit));
    found.unwrap_or_else(|| default_path(unit))
}

fn default_path(unit: &str) -> String {
    match (unit.strip_suffix(".slice"), unit.split_once('@')) {
        // The slice a-b is within the slice a, and the slice "-" is the root.
        (Some("-"), _) => "/".into(),
        (Some(name), _) => {
            let ends = name.match_indices('-').map(|(at, _)| at);
            let slice = |end| format!("/{}.slice", &name[..end]);
            ends.chain([name.len()]).map(slice).collect()
        }
        (_, Some((template, _))) => {
            let escaped = template.replace('\\', r"\x5c").replace('-', r"\x2d");
            format!("/system.slice/system-{escaped}.slice/{unit}")
        }
        _ => format!("/system.slice/{unit}"),
    }
}

/// Looks only within slices. Below any other unit, a user may have made a cgroup of that name.
fn search(slice: &Path, unit: &str) -> Option<String> {
    if slice.join(unit).is_dir() {
        return Some(format!("/{unit}"));
    }
    fs::read_dir(slice).ok()?.flatten().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let inner = name
            .ends_with(".slice")
            .then(|| search(&entry.path(), unit));
        Some(format!("/{name}{}", inner??))
    })
}

/// A note, if there is no cgroup at `path`.
pub fn absence(system: &System, path: &str) -> Option<String> {
    let Some(root) = mount(system) else {
        return Some(format!(
            "cannot tell whether cgroup {path} exists, since cgroup 2 is not mounted here"
        ));
    };
    (!root.join(path.trim_start_matches('/')).is_dir()).then(|| {
        format!(
            "cgroup {path} does not exist now; if it is a service's, start that and compare \
             the path in 'systemctl status'"
        )
    })
}

/// A note for each reason why exempting `path` may not do what was meant.
pub fn doubts(system: &System, path: &str) -> Vec<String> {
    // As in the module: a move takes the right to write to this file in a common ancestor.
    let is_open = |root: &Path, above: &Path| {
        let file = root.join(above.strip_prefix("/").unwrap_or(above));
        fs::metadata(file.join("cgroup.procs"))
            .is_ok_and(|it| it.uid() != 0 || it.mode() & 0o22 != 0)
    };
    let open = mount(system).and_then(|root| {
        let mut above = Path::new(path).ancestors().skip(1);
        above.find(|above| is_open(&root, above))
    });
    let void = open.map(|above| {
        format!(
            "exempting cgroup {path} has no effect, since others than root may write to \
             cgroup.procs in {}",
            above.display()
        )
    });

    let is_scheduler = |name| contains(path, format!("/system.slice/{name}.service").as_bytes());
    let has_users =
        contains("/user.slice", path.as_bytes()) || SCHEDULERS.into_iter().any(is_scheduler);
    let shared = (has_users && void.is_none()).then(|| {
        format!(
            "root puts users' sessions or scheduled jobs into cgroup {path} on request, so they \
             can run anything unprotected; exempt one service instead"
        )
    });
    [absence(system, path), void, shared]
        .into_iter()
        .flatten()
        .collect()
}
