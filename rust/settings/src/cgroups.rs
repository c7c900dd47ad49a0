// SPDX-License-Identifier: GPL-2.0

//! Lists of cgroups, by their paths under the cgroup 2 root.

use core::fmt::{self, Display, Formatter, Write};

use super::error::{Expected, Invalid};
use super::words;

/// A list of paths. It displays as `/a,/b/c`, without repeats.
///
/// # Invariants
///
/// Each item of the text passes [`check`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CgroupPaths<'a>(&'a str);

impl<'a> CgroupPaths<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Invalid<'a>> {
        let list = words::bare_list(text);
        for item in words::items(list) {
            check(item).map_err(|fault| Invalid {
                item: Some((fault, item)),
                expected: Expected::Cgroup,
            })?;
        }
        // INVARIANT: Every item has passed.
        Ok(Self(list))
    }
}

fn is_slash(c: char) -> bool {
    c == '/'
}

fn is_wildcard(c: char) -> bool {
    matches!(c, '*' | '?' | '[' | ']')
}

/// Drops what comes before a path in `/proc/PID/cgroup`, and where the hierarchy is mounted.
fn bare_path(item: &str) -> &str {
    let path = words::without_prefix(item, "0::");
    let below = words::without_prefix(path, "/sys/fs/cgroup");
    match below.chars().next() {
        None | Some('/') => below,
        Some(_) => path,
    }
}

fn names(item: &str) -> impl Iterator<Item = &str> {
    (bare_path(item).split(is_slash)).filter(|name| !name.is_empty())
}

fn check(item: &str) -> Result<(), &'static str> {
    let is_mounted = words::without_prefix(item, "/sys/fs/cgroup/").len() < item.len();
    match names(item).next() {
        None => Err("the whole machine is in the cgroup"),
        // A unit's name is not its path, and the second half of a name with a space is not either.
        _ if !bare_path(item).starts_with(is_slash) => Err("no leading slash in"),
        Some("unified" | "systemd") if is_mounted => Err("what may be a mount point in"),
        _ if names(item).any(|name| matches!(name, "." | "..")) => Err("a relative step in"),
        _ if item.contains(is_wildcard) => Err("a wildcard in"),
        _ if item.contains(|c: char| !c.is_ascii_graphic()) => Err("a strange character in"),
        _ => Ok(()),
    }
}

/// The path in its standard spelling. JSON and shells double the backslashes of systemd's names.
fn spelling(item: &str) -> impl Iterator<Item = char> + '_ {
    let mut previous = '/';
    (names(item).flat_map(|name| core::iter::once('/').chain(name.chars())))
        .filter(move |&c| (core::mem::replace(&mut previous, c), c) != ('\\', '\\'))
}

impl Display for CgroupPaths<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in words::items(self.0).enumerate() {
            let mut earlier = words::items(self.0).take(index);
            if !earlier.any(|earlier| spelling(earlier).eq(spelling(item))) {
                f.write_str(if index == 0 { "" } else { "," })?;
                spelling(item).try_for_each(|c| f.write_char(c))?;
            }
        }
        Ok(())
    }
}
