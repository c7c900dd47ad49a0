// SPDX-License-Identifier: GPL-2.0

//! Numbers, switches, durations and lists, as people type them.

use std::time::Duration;

use anyhow::{bail, Context, Result};

/// Strips white space, a byte order mark, and quotes that the shell has left.
pub fn trim(text: &str) -> &str {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .map_or(text, str::trim)
}

/// The items of a list separated by commas or white space.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|item| !item.is_empty())
}

/// A decimal or `0x` hexadecimal number. Leading zeros do not mean octal.
pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// A number with an optional binary suffix: `64K`, `64 kB`, `64KiB`.
pub fn size(text: &str) -> Result<u64> {
    if let Some(bytes) = number(text) {
        return Ok(bytes);
    }
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match text[digits.len()..].to_ascii_lowercase().as_str() {
        "" | "b" | "bytes" => 0,
        "k" | "kb" | "ki" | "kib" => 10,
        "m" | "mb" | "mi" | "mib" => 20,
        "g" | "gb" | "gi" | "gib" => 30,
        _ => bail!("expected a whole number with an optional K, M or G"),
    };
    number(digits.trim_end())
        .context("expected a whole number with an optional K, M or G")?
        .checked_mul(1 << shift)
        .context("the number is too large")
}

/// Any usual way to say on or off.
pub fn switch(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "y" | "yes" | "true" => Ok(true),
        "0" | "off" | "n" | "no" | "false" => Ok(false),
        _ => bail!("expected on, off, 1 or 0"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for text in ["65536", "064K", "64k", "64 KB", "64KiB", "0x10000"] {
            assert_eq!(size(text).unwrap(), 65536, "{text}");
        }
        assert_eq!(size("0x1b").unwrap(), 27);
        for text in ["", "K", "-1", "1.5M", "1,024", "4Q", "1e3", "99999999999G"] {
            assert!(size(text).is_err(), "{text}");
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
