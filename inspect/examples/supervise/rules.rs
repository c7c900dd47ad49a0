// SPDX-License-Identifier: GPL-2.0

//! The rules, and their text form.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::{fmt, fs, str};

use crate::address::Address;
use crate::clone_flags::CloneFlag;
use crate::slips;

/// The values that one kind of call may be given.
pub enum Allowed<T> {
    Any,
    Only(BTreeSet<T>),
}

impl<T> Default for Allowed<T> {
    fn default() -> Self {
        Self::Only(BTreeSet::new())
    }
}

impl<T: Ord> Allowed<T> {
    pub fn is_any(&self) -> bool {
        matches!(self, Self::Any)
    }

    pub fn contains(&self, value: &T) -> bool {
        match self {
            Self::Any => true,
            Self::Only(values) => values.contains(value),
        }
    }

    pub fn insert(&mut self, value: T) {
        if let Self::Only(values) = self {
            values.insert(value);
        }
    }

    fn add(
        &mut self,
        words: &[String],
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<(), String> {
        match words {
            [] => return Err("the rule needs a value, or * for any".into()),
            [word] if word == "*" => *self = Self::Any,
            _ => {
                for word in words {
                    self.insert(parse(word)?);
                }
            }
        }
        Ok(())
    }

    fn list(&self, f: &mut fmt::Formatter<'_>, kind: &str, show: fn(&T) -> String) -> fmt::Result {
        match self {
            Self::Any => writeln!(f, "{kind} *"),
            Self::Only(values) => values
                .iter()
                .try_for_each(|value| writeln!(f, "{kind} {}", show(value))),
        }
    }
}

/// Paths are `OsString`s because `Path` takes `/a//b/` and `/a/./b` to equal `/a/b`.
#[derive(Default)]
pub struct Rules {
    pub open: Allowed<OsString>,
    pub exec: Allowed<OsString>,
    pub connect: Allowed<Address>,
    pub clone: Allowed<CloneFlag>,
    pub warnings: Vec<String>,
}

impl Rules {
    /// Adds one line: a rule, a comment or nothing. Errors and warnings start with `place`.
    pub fn add(&mut self, place: &dyn fmt::Display, line: &str) -> Result<(), String> {
        let values = (self.add_rule(line)).map_err(|error| format!("{place}: {error}"))?;
        let slips = values.iter().filter_map(|word| slips::in_word(word));
        self.warnings
            .extend(slips.map(|slip| format!("{place}: {slip}")));
        Ok(())
    }

    /// Returns the rule's values.
    fn add_rule(&mut self, line: &str) -> Result<Vec<String>, String> {
        // It would become an unseen part of a path, which would then never match.
        if let Some(odd) = line.chars().find(|&c| c.is_control() && c != '\t') {
            return Err(format!("the rule contains the control character {odd:?}"));
        }
        let words = shlex::split(line).ok_or("a quote is not closed, or a \\ ends the line")?;
        let Some((kind, values)) = words.split_first() else {
            return Ok(words);
        };
        match kind.to_ascii_lowercase().as_str() {
            "open" => self.open.add(values, parse_path),
            "exec" => self.exec.add(values, parse_path),
            "connect" => self.connect.add(values, Address::parse),
            "clone" => self.clone.add(values, CloneFlag::parse),
            _ => Err(format!(
                "unknown rule {kind:?}; write open, exec, connect or clone, a space, and a value"
            )),
        }?;
        Ok(values.to_vec())
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), String> {
        let bytes = fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
        self.add_lines(path, &bytes)
    }

    fn add_lines(&mut self, path: &Path, bytes: &[u8]) -> Result<(), String> {
        for (line, number) in bytes.split(|&byte| byte == b'\n').zip(1..) {
            let place = format!("{path:?}, line {number}");
            let line = str::from_utf8(line).map_err(|_| {
                format!("{place}: this is not UTF-8; save the file in that encoding")
            })?;
            self.add(&place, line.trim_start_matches('\u{feff}').trim())?;
        }
        Ok(())
    }
}

fn parse_path(text: &str) -> Result<OsString, String> {
    if !text.starts_with('/') {
        Err(format!(
            "{text:?} is not an absolute path (quote a path that has spaces)"
        ))
    } else if text.contains('*') {
        Err(format!(
            "{text:?} looks like a pattern, but paths are matched exactly"
        ))
    } else if text.len() >= libc::PATH_MAX as usize {
        Err("the path is longer than the kernel accepts".into())
    } else {
        Ok(text.into())
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.open.list(f, "open", |path| format!("{path:?}"))?;
        self.exec.list(f, "exec", |path| format!("{path:?}"))?;
        self.connect.list(f, "connect", Address::to_string)?;
        self.clone.list(f, "clone", CloneFlag::to_string)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: impl AsRef<[u8]>) -> Result<String, String> {
        let mut rules = Rules::default();
        rules
            .add_lines(Path::new("f"), text.as_ref())
            .map(|()| rules.to_string())
    }

    #[test]
    fn a_file_reads_the_same_however_it_is_saved() {
        let expected = "open \"/a b\"\nopen \"/c\"\nexec *\nconnect @\"d\"\nclone CLONE_NEWNS\n";
        for text in [
            expected,
            "\u{feff}open '/a b' /c\r\n\r\nexec *\r\nconnect @d\r\nclone newns",
            "# it's a comment\n  OPEN\t/a\\ b /c  # too\nexec /e\nexec *\nconnect @d\nclone NEWNS \n",
        ] {
            assert_eq!(read(text).as_deref(), Ok(expected), "{text:?}");
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (rule, cause) in [
            (&b"read /a"[..], "unknown rule \"read\""),
            (b"open", "needs a value"),
            (b"open a", "\"a\" is not an absolute path"),
            (b"open /a *", "\"*\" is not an absolute path"),
            (b"open /lib/*", "matched exactly"),
            (b"open '/a", "quote is not closed"),
            (b"open /a\ropen /b", "control character '\\r'"),
            (b"open /caf\xe9", "not UTF-8"),
            (b"connect localhost:80", "not resolved"),
            (b"connect 127.0.0.1", "not an address"),
            (b"connect 127.0.0.1:65536", "not an address"),
            (b"clone NEWTHING", "CLONE_NEWUSER"),
        ] {
            let error = read([b"open /fine\n", rule].concat()).unwrap_err();
            assert!(
                error.starts_with("\"f\", line 2: ") && error.contains(cause),
                "{error}"
            );
        }
    }
}
