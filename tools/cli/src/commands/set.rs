// SPDX-License-Identifier: GPL-2.0

//! `firstfetch set`.

use anyhow::{Context, Result};
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;

use crate::edit::{self, Edit, Values};
use crate::output::Output;
use crate::system::System;
use crate::{args, cgroup, knob, value, version};

pub fn run(system: &System, args: &args::Set, out: &mut Output) -> Result<()> {
    let mut edits = Vec::new();
    for argument in &args.assignments {
        edits.push(parse(system, argument).with_context(|| format!("bad setting {argument:?}"))?);
    }
    system.require_module()?;
    let named = Vec::from_iter(edits.iter().map(|&(knob, _)| knob));
    out.print(&version::tolerate(system, || {
        edit::make(system, edits)?;
        Values::read(system, &named)
    })?)
}

fn parse(system: &System, argument: &str) -> Result<(Knob, Edit)> {
    let Some((name, typed)) = value::trim(argument).split_once('=') else {
        return parse_bare(words::trim(argument));
    };
    let name = words::trim(name);
    let knob = knob::find(name.trim_end_matches(['+', '-']).trim())?;
    let edit = match (knob, name.chars().last()) {
        (Knob::ExemptCgroups, Some('+')) => Edit::Add(cgroup::paths(system, typed)?),
        (Knob::ExemptCgroups, Some('-')) => Edit::Remove(cgroup::exempt_paths(system, typed)?),
        (Knob::ExemptCgroups, _) => Edit::Replace(cgroup::paths(system, typed)?.join(",")),
        (_, Some('+')) => Edit::Add(knob::items(knob, typed)?),
        (_, Some('-')) => Edit::Remove(knob::items(knob, typed)?),
        _ => Edit::Replace(knob::encode(knob, typed)?),
    };
    Ok((knob, edit))
}

/// A name alone switches a knob on, as it does a module parameter.
fn parse_bare(name: &str) -> Result<(Knob, Edit)> {
    const ADVICE: &str = "write KNOB=VALUE as one argument, such as mode=enforce";

    let knob = knob::find(name).context(ADVICE)?;
    let on = knob.entry().kind.bare().map_err(value::explain);
    Ok((knob, Edit::Replace(on.context(ADVICE)?.to_string())))
}
