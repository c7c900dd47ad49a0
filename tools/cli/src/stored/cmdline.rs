// SPDX-License-Identifier: GPL-2.0

//! The kernel's command line. modprobe and the kernel both read it, and by different rules.

use super::findings::quoted;
use super::loader;
use super::modprobe::{Directive, MODULE};

/// What modprobe takes from each word that has the form `MODULE.NAME[=VALUE]`. It gives
/// [`Directive::Bad`] for a word that is meant for firstfetch, and that modprobe skips.
///
/// Unlike the kernel, modprobe reads on after `--`, and removes no quotes.
pub fn directives(cmdline: &[u8]) -> impl Iterator<Item = (&[u8], Directive)> {
    let mut in_quotes = false;
    let words = cmdline.split(move |&byte| {
        in_quotes ^= byte == b'"';
        !in_quotes && matches!(byte, b'\t'..=b'\r' | b' ')
    });
    words.map(|word| (word, directive(word)))
}

fn directive(word: &[u8]) -> Directive {
    // A boot loader turns a.b="c d" into "a.b=c d", and modprobe moves the quote back.
    let (quote, bare) = word.split_at(word.starts_with(b"\"").into());
    let equals = bare.iter().position(|&byte| byte == b'=');
    let (key, value) = bare.split_at(equals.map_or(bare.len(), |at| at + 1));
    let is_closed = word.iter().filter(|&&byte| byte == b'"').count() % 2 == 0;
    let is_sound = is_closed && !key.contains(&b'"');

    match key.split(|&byte| byte == b'.').collect::<Vec<_>>()[..] {
        [b"modprobe", b"blacklist="] if is_sound && lists_us(&[quote, value].concat()) => {
            Directive::Blacklist
        }
        [module, name] if is_sound => Directive::options(module, &[name, quote, value].concat()),
        [module, _, ..] if module == MODULE => Directive::Bad,
        _ => Directive::Other,
    }
}

/// Why the kernel, or dracut, would keep the module out.
pub fn obstacles(cmdline: &[u8]) -> Vec<String> {
    let words = loader::words(cmdline);
    let named = |wanted: &'static str| {
        let own = words.iter().take_while(|word| word.raw != b"--");
        own.filter(move |word| String::from_utf8_lossy(word.name).replace('-', "_") == wanted)
    };

    // The kernel keeps only the last value of a parameter, whereas dracut adds them up.
    let blacklists = (named("module_blacklist").last().into_iter())
        .chain(named("rd.driver.blacklist"))
        .filter(|word| word.value.is_some_and(lists_us))
        .map(|word| format!("the module is blacklisted by {}", quoted(word.raw)));
    let is_false = |value: &[u8]| {
        let value = value.to_ascii_lowercase();
        matches!(value[..], [b'0' | b'n' | b'f', ..] | [b'o', b'f', ..])
    };
    let no_modules = (named("nomodule").last())
        .filter(|word| !word.value.is_some_and(is_false))
        .map(|word| format!("with {}, the kernel loads no module", quoted(word.raw)));
    blacklists.chain(no_modules).collect()
}

fn lists_us(list: &[u8]) -> bool {
    list.split(|&byte| byte == b',').any(|name| name == MODULE)
}
