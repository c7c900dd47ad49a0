// SPDX-License-Identifier: GPL-2.0

//! The lines of a file, as modprobe reads them.

use std::ffi::CString;

pub const MODULE: &[u8] = b"firstfetch";

/// A line, with those that backslashes join to it.
pub struct Line<'a> {
    pub number: usize,
    /// As it stands in the file, with its line feeds.
    pub raw: &'a [u8],
    /// As modprobe sees it.
    pub text: Vec<u8>,
}

/// In the names here, modprobe has turned each dash into an underscore.
pub enum Directive {
    /// The text that goes to the kernel for firstfetch.
    Options(Vec<u8>),
    /// Options for another module, or for an alias.
    OptionsOf { name: Vec<u8>, text: Vec<u8> },
    /// `alias NAME MODULE`, where the name is a pattern.
    Alias { name: Vec<u8>, module: Vec<u8> },
    /// `blacklist firstfetch`.
    Blacklist,
    /// `install`, with a pattern that matches firstfetch.
    Install,
    /// `softdep`, with a pattern that matches firstfetch. It is empty if it names no module.
    Softdep { is_empty: bool },
    /// A comment, an empty line, or another directive.
    Other,
    /// What modprobe calls a bad line, and skips.
    Bad,
}

impl Directive {
    pub fn options(name: &[u8], text: &[u8]) -> Self {
        let untab = |&byte| if byte == b'\t' { b' ' } else { byte };
        let text = text.iter().map(untab).collect();
        match normalized(name) {
            Some(name) if name == MODULE => Self::Options(text),
            Some(name) => Self::OptionsOf { name, text },
            None => Self::Other,
        }
    }

    /// Whether it has a bearing on `modprobe firstfetch`.
    pub fn concerns_us(&self) -> bool {
        match self {
            Self::Options(_) | Self::Blacklist | Self::Install => true,
            Self::Alias { name, .. } | Self::OptionsOf { name, .. } => matches_us(name),
            Self::Softdep { .. } | Self::Other | Self::Bad => false,
        }
    }
}

/// Whether a shell pattern matches the module's name. modprobe asks the C library too.
pub fn matches_us(pattern: &[u8]) -> bool {
    CString::new(pattern).is_ok_and(|pattern| {
        // SAFETY: Both are C strings that outlive the call.
        unsafe { libc::fnmatch(pattern.as_ptr(), c"firstfetch".as_ptr(), 0) == 0 }
    })
}

/// The name with underscores for its dashes, except between brackets. `None` if it is empty, or if
/// its brackets do not pair up.
fn normalized(name: &[u8]) -> Option<Vec<u8>> {
    let (mut result, mut in_brackets) = (name.to_vec(), false);
    for byte in &mut result {
        match (*byte, in_brackets) {
            (b'[', false) | (b']', true) => in_brackets = !in_brackets,
            (b']', false) => return None,
            (b'-', false) => *byte = b'_',
            _ => {}
        }
    }
    (!in_brackets && !result.is_empty()).then_some(result)
}

pub fn lines(file: &[u8]) -> Vec<Line<'_>> {
    let (mut lines, mut rest, mut number) = (Vec::new(), file, 1);
    while !rest.is_empty() {
        let (mut text, mut bytes) = (Vec::new(), rest.iter());
        while let Some(&byte) = bytes.next() {
            match byte {
                b'\n' => break,
                // A backslash vanishes, and takes a line feed with it. That holds in comments too.
                // At the very end of the file, modprobe stores C's EOF as if it were a byte.
                b'\\' => text.extend(bytes.next().or(Some(&0xff)).filter(|&&next| next != b'\n')),
                _ => text.push(byte),
            }
        }
        if let Some(nul) = text.iter().position(|&byte| byte == 0) {
            text.truncate(nul);
        }
        let raw;
        (raw, rest) = rest.split_at(rest.len() - bytes.len());
        lines.push(Line { number, raw, text });
        number += raw.iter().filter(|&&byte| byte == b'\n').count();
    }
    lines
}

impl Line<'_> {
    pub fn directive(&self) -> Directive {
        let (command, rest) = first_word(&self.text);
        if self.text.starts_with(b"#") || command.is_empty() {
            return Directive::Other;
        }
        let (name, rest) = first_word(rest);
        let Some(name) = normalized(name) else {
            return Directive::Bad;
        };
        // `blacklist` and `options` take a name as it is. The others take a pattern.
        match command {
            b"blacklist" if name == MODULE => Directive::Blacklist,
            b"blacklist" => Directive::Other,
            _ if rest.is_empty() => Directive::Bad,
            b"options" => Directive::options(&name, rest),
            b"alias" => match normalized(first_word(rest).0) {
                Some(module) => Directive::Alias { name, module },
                None => Directive::Bad,
            },
            b"install" if matches_us(&name) => Directive::Install,
            b"softdep" if matches_us(&name) => Directive::Softdep {
                is_empty: !names_a_module(rest),
            },
            b"install" | b"remove" | b"softdep" | b"weakdep" => Directive::Other,
            _ => Directive::Bad,
        }
    }
}

/// In a `softdep`, a module's name counts only after `pre:` or `post:`.
fn names_a_module(list: &[u8]) -> bool {
    let is_heading = |word: &[u8]| matches!(word, b"pre:" | b"post:");
    (list.split(u8::is_ascii_whitespace))
        .skip_while(|word| !is_heading(word))
        .any(|word| !word.is_empty() && !is_heading(word))
}

/// The first word, and what follows the one blank after it. A carriage return is no blank.
fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let text = &text[text.iter().take_while(|byte| is_blank(byte)).count()..];
    let mut parts = text.splitn(2, is_blank);
    (parts.next().unwrap_or(b""), parts.next().unwrap_or(b""))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those that `modprobe --showconfig` prints for this file.
    #[test]
    fn options_are_those_that_modprobe_finds() {
        let file = b"options firstfetch mode=a\r\n  # options firstfetch x\n\
            options firstfetch \\\r\n b\noptions firstfetch\tc=\"a\tb\" d\\e\n\
            options first* g\noptions firstfetch \n# \\\noptions firstfetch h\n\
            \toptions  firstfetch i\\\nj\0k\n";
        let options = |line: &Line<'_>| match line.directive() {
            Directive::Options(text) => Some((line.number, String::from_utf8(text).unwrap())),
            _ => None,
        };
        let found: Vec<_> = lines(file).iter().filter_map(options).collect();
        let expected = [(1, "mode=a\r"), (3, "\r"), (5, "c=\"a b\" de"), (10, "ij")];
        assert_eq!(found, expected.map(|(line, text)| (line, text.into())));
    }
}
