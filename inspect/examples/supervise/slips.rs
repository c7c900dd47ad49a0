// SPDX-License-Identifier: GPL-2.0

//! Paths that are valid, but were probably meant as something else.

use std::path::Path;

/// What is odd about a word of a rule. A file that really has that name needs no warning.
pub fn in_word(word: &str) -> Option<String> {
    let cause = if word.ends_with([',', ';']) {
        "its last character is part of the name; separate values with spaces alone"
    } else if word.contains(['$', '`']) {
        "variables and commands are not expanded"
    } else if word.contains(['{', '}']) {
        "braces are not expanded; write each name out"
    } else if word.contains(['?', '[']) && word.starts_with('/') {
        "patterns are not expanded"
    } else if word.contains(",/") {
        "a comma is part of the name; separate values with spaces"
    } else {
        return None;
    };
    (Path::new(word).symlink_metadata().is_err())
        .then(|| format!("{word:?} is taken literally: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slip_is_named() {
        for (word, cause) in [
            ("/etc/hosts,", "last character"),
            ("/etc/hosts;", "last character"),
            ("/etc/hosts,/etc/passwd", "comma"),
            ("/home/$USER/a", "variables"),
            ("/home/${USER}/a", "variables"),
            ("@bus-$UID", "variables"),
            ("/etc/{a,b}", "braces"),
            ("/dev/tty?", "patterns"),
        ] {
            assert!(in_word(word).is_some_and(|it| it.contains(cause)), "{word}");
        }
    }

    #[test]
    fn real_names_pass() {
        for word in ["/no/such,file", "[::1]:80", "/usr/bin/[", "*"] {
            assert_eq!(in_word(word), None);
        }
    }
}
