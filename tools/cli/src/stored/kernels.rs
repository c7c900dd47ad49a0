// SPDX-License-Identifier: GPL-2.0

//! The kernels in /boot, and whether each would load the module with the stored settings.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use firstfetch_settings::table::Knob;

use super::boot::{self, read_if_there, Kernel};
use super::files;
use super::findings::{Findings, Place};
use super::initramfs::Generator;
use super::settings::{differences, Settings};
use crate::system::System;

pub fn check(system: &System, stored: &Settings, findings: &mut Findings) -> Result<()> {
    let kernels = boot::kernels(&system.path("boot"))?;
    let (mut any_module, mut examined) = (false, BTreeSet::new());
    for kernel in &kernels {
        let Some(release) = check_kernel(system, kernel, stored, findings)? else {
            continue;
        };
        any_module = true;

        for name in kernel.initramfs_names() {
            let image = format!("boot/{name}");
            if !(system.path(&image).canonicalize()).is_ok_and(|file| examined.insert(file)) {
                continue;
            }
            if let Err(error) = check_image(system, &image, release, stored, findings) {
                let message = format!("cannot tell which settings it holds: {error:#}");
                findings.problem(&Place::file(format!("/{image}")), message);
            }
        }
    }

    if !any_module {
        let message = match kernels.is_empty() {
            true => "no kernel is to be seen here, so the next boot cannot be checked",
            false => "no kernel here has a firstfetch module",
        };
        findings.problem(&Place::file("/boot"), message);
    }
    Ok(())
}

/// Returns the kernel's release, if it is a current one that can load its module.
fn check_kernel<'a>(
    system: &System,
    kernel: &'a Kernel,
    stored: &Settings,
    findings: &mut Findings,
) -> Result<Option<&'a str>> {
    let place = Place::file(format!("/boot/{}", kernel.name));
    let Some(release) = &kernel.release else {
        let message = "neither this kernel's name nor its header gives its release, \
            so it is not checked";
        findings.note(&place, message);
        return Ok(None);
    };
    let features = kernel.features(&system.path("boot"))?;
    let hooks = features.as_ref().map(|features| features.hooks);

    match (hooks, has_module(&system.path(""), release)?) {
        (Some(false), true) if kernel.is_old => {
            let message = "this earlier build has no hooks, and boots unprotected";
            findings.note(&place, message);
        }
        (_, true) if kernel.is_old => {
            let message = "this is an earlier build, which the installed module may not fit";
            findings.note(&place, message);
        }
        (Some(false), true) => {
            let message = "this kernel lacks CONFIG_FIRSTFETCH, so it cannot load the module \
                that is installed for it, and boots unprotected";
            findings.problem(&place, message);
        }
        (Some(true), false) if !kernel.is_old => {
            let message = "this kernel has the hooks but no module, so it boots unprotected; \
                install its firstfetch-module package, or run 'make install'";
            findings.problem(&place, message);
        }
        (_, false) => findings.note(&place, "this kernel has no module, and boots unprotected"),
        (_, true) => {
            let tracers = stored.value(Knob::Tracers).as_deref() == Some("on");
            if tracers && features.is_some_and(|features| !features.inspect) {
                let message =
                    "tracers=on fails the load: this kernel lacks CONFIG_FIRSTFETCH_INSPECT";
                findings.problem(&place, message);
            }
            return Ok(Some(release));
        }
    }
    Ok(None)
}

fn check_image(
    system: &System,
    image: &str,
    release: &str,
    stored: &Settings,
    findings: &mut Findings,
) -> Result<()> {
    // Settings that fail the load have been reported, and a copy of them adds nothing.
    let Some(values) = stored.values() else {
        return Ok(());
    };
    let place = Place::file(format!("/{image}"));
    let generator = Generator::of(system)?;
    let unpacked = generator.unpack(&system.path(image))?;
    let remedy = format!("run '{}' as root", generator.command(Some(release)));
    if module_path(unpacked.root(), release)?.is_none() {
        let message = "it lacks the module, which then loads only from the root file system";
        findings.note(&place, message);
        return Ok(());
    }

    // Only the outcome matters: a copy that differs in its comments is as good.
    let unreported = &mut Findings::default();
    let sources = files::all(unpacked.root(), unreported)?;
    let copy = Settings::read(sources.values(), &system.cmdline(), unreported);
    let what = match copy.values() {
        _ if copy.is_hindered && !stored.is_hindered => {
            "has an alias, blacklist or install line that can keep the module out".into()
        }
        Some(copy) if copy == values => return Ok(()),
        Some(copy) => format!("boots with {}", differences(&copy, &values)),
        None => "fails the load".into(),
    };
    let message = format!("its copy of the settings is stale, and {what}; {remedy}");
    findings.problem(&place, message);
    Ok(())
}

/// Whether modprobe would find the module for that kernel.
fn has_module(root: &Path, release: &str) -> Result<bool> {
    let directory = root.join("lib/modules").join(release);
    Ok(module_path(root, release)?.is_some_and(|path| directory.join(path).exists()))
}

/// The module's file, according to the index that depmod made.
fn module_path(root: &Path, release: &str) -> Result<Option<String>> {
    let index = read_if_there(&root.join(format!("lib/modules/{release}/modules.dep")))?;
    let index = index.unwrap_or_default();
    let mut paths = index.lines().filter_map(|line| line.split(':').next());
    let is_ours = |path: &&str| {
        let name = path.rsplit('/').next();
        name.is_some_and(|name| name.starts_with("firstfetch.ko"))
    };
    Ok(paths.find(is_ours).map(Into::into))
}
