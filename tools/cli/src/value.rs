// SPDX-License-Identifier: GPL-2.0

//! What people type, beyond the values of knobs, which `firstfetch_settings` parses.

use std::ffi::CString;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure, Context, Result};
use firstfetch_settings::error::Invalid;
use firstfetch_settings::words;

/// Strips white space, a byte order mark, and quotes that the shell has left.
pub fn trim(text: &str) -> &str {
    let text = text.trim_matches(words::is_blank);
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .map_or(text, str::trim)
}

/// Puts the parser's objection into words.
pub fn explain(Invalid { item, expected }: Invalid<'_>) -> anyhow::Error {
    match item {
        Some((fault, item)) => anyhow!("{fault} {item:?}: {expected}"),
        None => anyhow!("{expected}"),
    }
}

/// A positive time. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let text = trim(text).to_ascii_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(&text)?,
    };
    if duration.is_zero() {
        bail!("the time must be more than zero");
    }
    Ok(duration)
}

/// The items of one argument, such as what `pidof` prints. Clap would take a `Vec` for many.
pub type List<T> = Box<[T]>;

fn list<T>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<List<T>> {
    let items = words::items(text).map(parse).collect::<Result<List<_>>>()?;
    ensure!(!items.is_empty(), "it is empty");
    Ok(items)
}

pub fn pids(text: &str) -> Result<List<NonZeroU32>> {
    list(text, |pid| {
        (pid.parse().ok()).with_context(|| format!("{pid:?} is not the number of a process"))
    })
}

pub fn uids(text: &str) -> Result<List<u32>> {
    list(text, |user| {
        let uid = user.parse().ok().or_else(|| uid_of(user));
        uid.with_context(|| format!("there is no user {user:?}"))
    })
}

fn uid_of(name: &str) -> Option<u32> {
    let name = CString::new(name).ok()?;
    // SAFETY: The name ends in a NUL. The result is null, or valid until the next such call, and
    // only the thread that parses the command line makes one.
    unsafe { libc::getpwnam(name.as_ptr()).as_ref() }.map(|entry| entry.pw_uid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for text in ["65536", "064K", "64k", "64 KB", "64KiB", "0x10000"] {
            assert_eq!(words::size(text).unwrap(), 65536, "{text}");
        }
        assert_eq!(words::size("0x1b").unwrap(), 27);
        for text in ["", "K", "-1", "1.5M", "1,024", "4Q", "1e3", "99999999999G"] {
            assert!(words::size(text).is_none(), "{text}");
        }
    }

    #[test]
    fn durations() {
        for text in ["90", "90.0", "90s", "1m 30s", "1MIN30S", " 90\r\n"] {
            assert_eq!(duration(text).unwrap().as_secs(), 90, "{text}");
        }
        for text in ["", "0", "-1", "nan", "inf", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn trimming() {
        assert_eq!(trim("\u{feff} \"a b\"\u{a0}\r\n"), "a b");
        assert_eq!(trim("\""), "\"");
    }
}
