// SPDX-License-Identifier: GPL-2.0

//! Putting new options into a file of settings, and keeping all else that it says.

use super::findings::quoted;
use super::loader;
use super::modprobe::{self, Directive};

pub struct Rewritten {
    pub bytes: Vec<u8>,
    /// Words of the old options that named no knob, in quotes.
    pub dropped: Vec<String>,
}

/// Replaces the file's `options firstfetch` lines by one, in the place of the first.
pub fn rewrite(file: &[u8], options: &[String]) -> Rewritten {
    let mut words: Vec<Vec<u8>> = options.iter().map(|word| word.clone().into()).collect();
    let (mut bytes, mut dropped, mut place) = (Vec::new(), Vec::new(), None);
    for line in modprobe::lines(file) {
        let Directive::Options(text) = line.directive() else {
            bytes.extend(line.raw);
            continue;
        };
        for word in loader::words(&text) {
            if word.opens_comment() {
                // On a line of its own it is a comment to modprobe too, unless it joins the next.
                let comment = text[word.start..].trim_ascii_end();
                bytes.extend(comment.iter().filter(|&&byte| byte != b'\\'));
                bytes.push(b'\n');
                break;
            } else if word.is_generic() {
                words.push(word.raw.into());
            } else if word.knob().is_none() {
                dropped.push(quoted(word.raw));
            }
        }
        place.get_or_insert(bytes.len());
    }

    if !words.is_empty() {
        let place = place.unwrap_or_else(|| end_last_line(&mut bytes));
        let line = [b"options firstfetch ", &words.join(&b' ')[..], b"\n"].concat();
        bytes.splice(place..place, line);
    }
    Rewritten { bytes, dropped }
}

/// Makes sure that a line can follow, and returns where.
fn end_last_line(file: &mut Vec<u8>) -> usize {
    while !file.is_empty() && (!file.ends_with(b"\n") || file.ends_with(b"\\\n")) {
        file.push(b'\n');
    }
    file.len()
}
