// SPDX-License-Identifier: GPL-2.0

//! Guesses at what was meant, where modprobe or the kernel reads something else.

use firstfetch_settings::table::Knob;
use firstfetch_settings::words;
use strsim::damerau_levenshtein;

use super::findings::quoted;
use super::loader::{self, Word};
use super::modprobe::{self, Directive, Line};

fn resembles(typed: &[u8], name: &str) -> bool {
    let typed = String::from_utf8_lossy(typed).to_ascii_lowercase();
    typed.len() < 2 * name.len() + 12 && {
        let typed = words::without_prefix(words::trim(&typed), "firstfetch.");
        damerau_levenshtein(typed.trim_start_matches('-'), name) <= 1 + name.len() / 8
    }
}

/// Why modprobe does not pass all of `line` to firstfetch, if it looks meant to.
pub fn lost_line(line: &Line<'_>, in_our_file: bool) -> Option<String> {
    if in_our_file && line.raw.contains(&0) {
        return Some("modprobe stops at a NUL byte; save the file as UTF-8, not UTF-16".into());
    }
    let raw = String::from_utf8_lossy(line.raw);
    let is_ours = |part: &str| words::items(part).take(2).eq(["options", "firstfetch"]);
    if raw.split(['\n', '\r']).skip(1).any(is_ours) {
        let message = "the options that follow are read as part of this line, which ends \
            with a backslash or a lone carriage return";
        return Some(message.into());
    }

    let text = raw.trim_matches(words::is_blank);
    let names_us = || text.to_ascii_lowercase().contains("firstfetch");
    match line.directive() {
        Directive::Options(_) if raw.ends_with("\\\r\n") => {
            Some("a backslash joins no lines before CRLF; save the file with LF line ends".into())
        }
        Directive::Options(_) if raw.replace(r"\\", "").contains(r"\x") => {
            Some("modprobe drops a backslash, as in a unit's \\x2d; write it twice".into())
        }
        Directive::Options(_) if line.text.ends_with(b"\xff") && raw.ends_with('\\') => {
            Some("modprobe turns a backslash at the end of the file into a stray byte".into())
        }
        Directive::Bad if text.is_empty() || text.starts_with('#') => None,
        Directive::Bad if in_our_file || names_us() => {
            let cause = match raw.starts_with('\u{feff}') {
                true => "it starts with a byte order mark; save the file without one",
                false => "write 'options firstfetch KNOB=VALUE...', with plain spaces",
            };
            let text = quoted(text.as_bytes());
            Some(format!("modprobe ignores {text}: {cause}"))
        }
        _ => None,
    }
}

/// Why the options for `name` do not reach firstfetch at boot, if they look meant to.
pub fn lost_options(name: &[u8], is_our_alias: bool) -> Option<String> {
    let cause = if is_our_alias {
        "; at boot, the module is not loaded through that alias"
    } else if name != b"*" && modprobe::matches_us(name) {
        "; 'options' takes no wildcard"
    } else if resembles(name, "firstfetch") || name.starts_with(b"firstfetch.") {
        ""
    } else {
        return None;
    };
    let name = quoted(name);
    Some(format!(
        "these options go to {name}, not to firstfetch{cause}"
    ))
}

/// Advice on a word that names no knob.
pub fn unknown_name(word: &Word<'_>) -> String {
    let mut names = Knob::ALL.into_iter().map(Knob::name);
    match names.find(|name| resembles(word.name, name)) {
        Some(name) => format!("did you mean {name}?"),
        None if word.name.starts_with(b"=") => "write no spaces around '='".into(),
        None if word.value.is_none() => "a value with a space in it needs double quotes".into(),
        None => format!("the knobs are {}", Knob::ALL.map(Knob::name).join(", ")),
    }
}

/// Advice on a value that the module refuses, to follow its own objection.
pub fn bad_value(word: &Word<'_>) -> &'static str {
    let value = word.value.unwrap_or_default();
    let holds_setting = |part| loader::words(part).iter().any(|word| word.value.is_some());
    let mut later_parts = value.split(|byte| b",;".contains(byte)).skip(1);
    if value.contains(&b'#') {
        "; a comment needs a line of its own"
    } else if later_parts.any(holds_setting) {
        "; put spaces between settings, not commas"
    } else {
        ""
    }
}
