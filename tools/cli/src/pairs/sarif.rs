// SPDX-License-Identifier: GPL-2.0

//! Pairs as SARIF 2.1.0, which code-scanning services read.

use std::env;
use std::path::Path;

use percent_encoding::{utf8_percent_encode, AsciiSet, NON_ALPHANUMERIC};
use serde_json::{json, Value};

use super::{Fetch, Pair};
use crate::text;

const RULE: &str = "double-fetch";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'_')
    .remove(b'-');

pub fn document(pairs: &[Pair]) -> String {
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "firstfetch",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": [{
                    "id": RULE,
                    "shortDescription": {"text": "One system call reads the same user memory twice."},
                    "help": {"text": "Another thread can change the bytes between the two reads. \
                        Read them once, or check the second value as the first was checked."},
                    "properties": {"tags": ["security", "external/cwe/cwe-367"]},
                }],
            }},
            "results": pairs.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    text::ascii_json(&format!("{log:#}")) + "\n"
}

fn result(pair: &Pair) -> Value {
    let [first, second] = pair.sites().map(|site| plain(&site.function));
    let message = format!(
        "{second} reads user memory that [{first}](1) has read, in {}. Seen {} times, {} with a change.",
        plain(&pair.syscall.to_string()),
        pair.count,
        pair.changed,
    );
    let mut earlier = location(&pair.first, "The first fetch");
    earlier["id"] = 1.into();
    let names = pair.sites().map(|site| site.stem());
    let mut result = json!({
        "ruleId": RULE,
        "level": if pair.changed > 0 { "error" } else { "warning" },
        "message": {"text": message},
        "locations": [location(&pair.second, "The second fetch")],
        "relatedLocations": [earlier],
        "partialFingerprints": {"functions/v1": names.join("/")},
    });
    if pair.in_baseline {
        result["baselineState"] = "unchanged".into();
    }
    if pair.suppressed || pair.benign.is_some() {
        let why = (pair.benign).map_or("in the suppress knob".into(), |label| label.to_string());
        result["suppressions"] = json!([{"kind": "external", "justification": why}]);
    }
    result
}

fn location(fetch: &Fetch, message: &str) -> Value {
    let mut location = json!({
        "message": {"text": message},
        "logicalLocations": [{
            "kind": "function",
            "name": fetch.site.function,
            "fullyQualifiedName": fetch.site.to_string(),
        }],
    });
    if let Some(source) = &fetch.source {
        location["physicalLocation"] = json!({
            "artifactLocation": {"uri": uri(Path::new(&source.file))},
            "region": {"startLine": source.line.max(1)},
        });
    }
    location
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
