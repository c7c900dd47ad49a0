// SPDX-License-Identifier: GPL-2.0

//! Words, numbers and lists, as people type and paste them.
//!
//! Patterns are closures throughout: those of `char` and `&str` bring in code that can panic.

use core::fmt::{self, Display, Formatter};

/// White space, and the invisible characters that editors and web pages leave behind.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Straight or curly.
pub fn is_quote(c: char) -> bool {
    matches!(
        c,
        '"' | '\'' | '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}'
    )
}

/// What may stand around a value or between the items of a list, and means nothing.
pub fn is_separator(c: char) -> bool {
    is_blank(c) || is_quote(c) || matches!(c, ',' | ';')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_separator)
}

/// Whether `text` opens a quotation and never closes it, as is left of `'a b'` when the module
/// loader has split it at the space. The reverse is harmless: the loader drops an opening `"`.
pub fn has_open_quote(text: &str) -> bool {
    let quoted = text.trim_start_matches(is_blank).strip_prefix(is_quote);
    quoted.is_some_and(|rest| !rest.contains(is_quote))
}

fn split_at(text: &str, at: usize) -> Option<(&str, &str)> {
    text.get(..at).zip(text.get(at..))
}

/// Splits `text` before the first character that `ends` the first part.
pub fn split_before(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    let at = text.find(ends).unwrap_or(text.len());
    split_at(text, at).unwrap_or((text, ""))
}

/// What follows `prefix`, in any letter case, or else all of `text`.
pub fn without_prefix<'a>(text: &'a str, prefix: &str) -> &'a str {
    match split_at(text, prefix.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix) => rest,
        _ => text,
    }
}

/// Whether `text` is one of `words`, in any letter case.
pub fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A list without the brackets of JSON, and empty where the command shows `(none)`.
pub fn bare_list(text: &str) -> &str {
    let text = trim(text);
    if is_among(text, &["(none)", "none"]) {
        return "";
    }
    let inner = text.strip_prefix(|c| c == '[');
    let inner = inner.and_then(|inner| inner.strip_suffix(|c| c == ']'));
    inner.unwrap_or(text)
}

/// The items of a list.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|item| !item.is_empty())
}

/// The kernel's words for true and false. It reads only their first letters, and so takes `10`
/// for true and `full` for false. Here the whole word must be right.
pub fn boolean(text: &str) -> Option<bool> {
    if is_among(text, &["y", "yes", "t", "true", "on", "enable", "enabled"]) {
        Some(true)
    } else if is_among(
        text,
        &["n", "no", "f", "false", "of", "off", "disable", "disabled"],
    ) {
        Some(false)
    } else {
        number(text).filter(|&n| n <= 1).map(|n| n == 1)
    }
}

/// A decimal or `0x` hexadecimal number. Leading zeros do not mean octal.
pub fn number(text: &str) -> Option<u64> {
    let digits = without_prefix(text, "0x");
    let radix = if digits.len() < text.len() { 16 } else { 10 };
    let digits = Some(without_prefix(digits, "+")).filter(|digits| !digits.is_empty())?;
    digits.chars().try_fold(0u64, |sum, digit| {
        let digit = u64::from(digit.to_digit(16)?);
        sum.checked_mul(radix)?
            .checked_add((digit < radix).then_some(digit)?)
    })
}

/// Each is 1024 times the next, however it is spelt, as on the kernel's command line.
const UNITS: [(u64, &[&str]); 4] = [
    (1 << 30, &["G", "GB", "Gi", "GiB"]),
    (1 << 20, &["M", "MB", "Mi", "MiB"]),
    (1 << 10, &["K", "kB", "Ki", "KiB"]),
    (1, &["", "B", "byte", "bytes"]),
];

/// A number with an optional unit: `65536`, `64K`, `64 kB` or `64KiB`.
pub fn size(text: &str) -> Option<u64> {
    number(text).or_else(|| {
        let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = text.get(digits.len()..)?;
        let &(bytes, _) = UNITS.iter().find(|(_, names)| is_among(unit, names))?;
        number(digits.trim_end_matches(is_blank))?.checked_mul(bytes)
    })
}

/// Displays a number with the largest unit that keeps it exact.
pub struct Size(pub u64);

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (bytes, names) in UNITS {
            let exact = (self.0.checked_div(bytes), self.0.checked_rem(bytes), names);
            if let (Some(count @ 1..), Some(0), [name, ..]) = exact {
                return write!(f, "{count}{name}");
            }
        }
        f.write_str("0")
    }
}
