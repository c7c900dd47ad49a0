// SPDX-License-Identifier: GPL-2.0

//! Pairs as SARIF 2.1.0, which code-scanning services read. Section numbers are the standard's.

use std::env;
use std::path::Path;

use percent_encoding::{utf8_percent_encode, AsciiSet, NON_ALPHANUMERIC};
use serde_json::{json, Value};

use super::{shared_read, Fetch, Pair};
use crate::text;

/// Through a user address, and from a shared page.
const RULES: [&str; 2] = ["double-fetch", "mapped-double-fetch"];
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'_')
    .remove(b'-');

/// What came of provoking a pair.
pub struct Outcome {
    pub text: String,
    pub is_harmful: bool,
}

/// The pairs were `compared` with a baseline, or none of them was.
pub fn document<'a>(
    pairs: impl Iterator<Item = (&'a Pair, Option<Outcome>)>,
    compared: bool,
) -> String {
    let results = pairs.map(|(pair, outcome)| result(pair, outcome, compared));
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "firstfetch",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": [{
                    "id": RULES[0],
                    "name": "DoubleFetch",
                    "shortDescription": {"text": "One system call reads the same user memory twice."},
                    "fullDescription": {"text": "One system call reads the same user memory twice. \
                        If it checks the first value and uses the second, a program can get past the check."},
                    "help": {"text": "Another thread can change the bytes between the two reads. \
                        Read them once, or check the second value as the first was checked."},
                    "properties": {"tags": ["security", "external/cwe/cwe-367"]},
                }, {
                    "id": RULES[1],
                    "name": "MappedDoubleFetch",
                    "shortDescription": {"text": "One operation reads a field of a shared page twice."},
                    "fullDescription": {"text": "One operation reads the same field twice, in a page that \
                        user space has mapped. If it checks the first value and uses the second, a program \
                        can get past the check."},
                    "help": {"text": "User space can change the field between the two reads. \
                        Copy it once, with READ_ONCE() or memcpy(), and check and use the copy."},
                    "properties": {"tags": ["security", "external/cwe/cwe-367"]},
                }],
            }},
            // 3.14.27 requires it of a run with results, although no result has a column.
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
        }],
    });
    text::ascii_json(&format!("{log:#}")) + "\n"
}

fn result(pair: &Pair, outcome: Option<Outcome>, compared: bool) -> Value {
    let mut locations = [
        location(&pair.first, "The first fetch"),
        location(&pair.second, "The second fetch"),
    ];
    let mut names = pair.fetches().map(|it| plain(it.function()));
    // The result is put where the driver's author can act on it.
    let rank = |fetch: &Fetch| (fetch.site.module.is_some(), fetch.source.is_some());
    let related = usize::from(rank(&pair.first) > rank(&pair.second));
    locations[related]["id"] = 1.into();
    names[related] = format!("[{}](1)", names[related]);

    let [first, second] = names;
    let (what, changes) = match pair.field.as_deref() {
        None => (
            "user memory".into(),
            format!(", {} with a change", pair.changed),
        ),
        Some(shared_read::UNNAMED) => ("mapped memory".into(), String::new()),
        Some(field) => (format!("{} in mapped memory", plain(field)), String::new()),
    };
    let (call, count) = (plain(&pair.call()), pair.count);
    let mut message = format!(
        "{second} reads {what} that {first} has read, in {call}. Seen {count} times{changes}."
    );
    if let Some(Outcome { text, .. }) = &outcome {
        message += &format!(" Given another second value: {}.", plain(text));
    }
    let is_error = pair.changed > 0 || outcome.is_some_and(|it| it.is_harmful);
    let why = (pair.benign.map(|label| label.to_string()))
        .or(pair.suppressed.then(|| "in the suppress knob".into()))
        .or(pair.reason.clone());
    let suppression = why.map(|why| json!({"kind": "external", "justification": why}));
    let others = pair
        .also
        .iter()
        .map(|it| location(it, "Another read of the field"));
    let functions = pair.sites().map(|site| site.stem()).into_iter();
    let rule = usize::from(pair.field.is_some());
    let mut result = json!({
        "ruleId": RULES[rule],
        "ruleIndex": rule,
        "level": if is_error { "error" } else { "warning" },
        "message": {"text": message},
        "locations": [locations[1 - related]],
        "relatedLocations": Vec::from_iter([locations[related].clone()].into_iter().chain(others)),
        "partialFingerprints": {"functions/v1": Vec::from_iter(functions.chain(pair.field.as_deref())).join("/")},
        // By 3.27.23 and 3.27.24, this and the next are on every result or on none.
        "suppressions": Vec::from_iter(suppression),
    });
    if compared {
        result["baselineState"] = if pair.in_baseline { "unchanged" } else { "new" }.into();
    }
    result
}

/// GitHub refuses a whole log for one location without a file. So a site with no line is put at
/// the start of its binary.
fn location(fetch: &Fetch, message: &str) -> Value {
    let (file, line) = match (&fetch.source, &fetch.site.module) {
        (Some(source), _) => (source.file.clone(), source.line.max(1)),
        (None, Some(module)) => (format!("{module}.ko"), 1),
        (None, None) => ("vmlinux".into(), 1),
    };
    json!({
        "message": {"text": message},
        "physicalLocation": {
            "artifactLocation": {"uri": uri(Path::new(&file))},
            "region": {"startLine": line},
        },
        "logicalLocations": [{
            "kind": "function",
            "name": fetch.function(),
            "fullyQualifiedName": fetch.site.to_string(),
        }],
    })
}

/// Relative if the file is under the current directory, which in CI is the checkout.
fn uri(file: &Path) -> String {
    let relative = env::current_dir()
        .ok()
        .and_then(|here| file.strip_prefix(here).ok());
    let file = relative.unwrap_or(file);
    let scheme = if file.is_absolute() { "file://" } else { "" };
    format!(
        "{scheme}{}",
        utf8_percent_encode(&file.to_string_lossy(), ENCODED)
    )
}

/// In a message, brackets make a link and braces a placeholder.
fn plain(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    escaped.replace('{', "{{").replace('}', "}}")
}
