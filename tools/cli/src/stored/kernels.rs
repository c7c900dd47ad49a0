// SPDX-License-Identifier: GPL-2.0

//! The kernels in /boot, and whether each would load the module with the stored settings.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use super::files;
use super::findings::{Findings, Place};
use super::initramfs::Generator;
use super::settings::{differences, Settings, Values};
use crate::syntax::table::Knob;
use crate::system::{explain, System};

/// `stored` is `None` if the settings fail the load anyway.
pub fn check(system: &System, stored: Option<&Values>, findings: &mut Findings) -> Result<()> {
    let (boot, mut releases) = (system.path("boot"), Vec::new());
    if boot.exists() {
        for entry in fs::read_dir(&boot).map_err(|error| explain(error, &boot))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            releases.extend(name.strip_prefix("vmlinuz-").map(String::from));
        }
    }
    releases.sort();

    let mut any_module = false;
    for release in &releases {
        let place = Place::file(format!("/boot/vmlinuz-{release}"));
        let config = read_if_there(&boot.join(format!("config-{release}")))?;
        let has = |option| (config.as_ref()).map(|text| text.lines().any(|line| line == option));
        if !has_module(&system.path(""), release)? {
            match has("CONFIG_FIRSTFETCH=y") {
                Some(true) => {
                    let message = "this kernel has the hooks but no module, so it boots \
                        unprotected; install its firstfetch-module package, or run 'make install'";
                    findings.problem(&place, message);
                }
                _ => findings.note(&place, "this kernel has no module, and boots unprotected"),
            }
            continue;
        }
        any_module = true;

        let Some(stored) = stored else { continue };
        let tracers = stored.contains(&(Knob::Tracers, "on".into()));
        if tracers && has("CONFIG_FIRSTFETCH_INSPECT=y") == Some(false) {
            let message = "tracers=on fails the load: this kernel lacks CONFIG_FIRSTFETCH_INSPECT";
            findings.problem(&place, message);
        }
        let images = [
            format!("boot/initrd.img-{release}"),
            format!("boot/initramfs-{release}.img"),
        ];
        for image in images.iter().filter(|image| system.path(image).exists()) {
            if let Err(error) = check_image(system, image, release, stored, findings) {
                let message = format!("cannot tell which settings it holds: {error:#}");
                findings.problem(&Place::file(format!("/{image}")), message);
            }
        }
    }

    if !any_module {
        let message = match releases.is_empty() {
            true => "no kernel is to be seen here, so the next boot cannot be checked",
            false => "no kernel here has a firstfetch module",
        };
        findings.problem(&Place::file("/boot"), message);
    }
    Ok(())
}

fn check_image(
    system: &System,
    image: &str,
    release: &str,
    stored: &Values,
    findings: &mut Findings,
) -> Result<()> {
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
    let what = match Settings::read(sources.values(), &system.cmdline(), unreported).values() {
        Some(copy) if copy == *stored => return Ok(()),
        Some(copy) => format!("boots with {}", differences(&copy, stored)),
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

fn read_if_there(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| explain(error, path)),
    }
}
