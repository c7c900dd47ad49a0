// SPDX-License-Identifier: GPL-2.0

//! A call site, as the kernel prints it with `%pS`.

use std::fmt;

use firstfetch_settings::words;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Site {
    /// A bare address if the kernel has no symbol for it.
    pub function: String,
    /// Where in the function the fetch returns to.
    pub offset: Option<u64>,
    #[serde(skip)]
    pub size: Option<u64>,
    pub module: Option<String>,
    /// The build ID of that module, if that build is no longer loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unloaded: Option<String>,
}

impl Site {
    /// Parses `function+0x1/0x2 [module BUILD]`, or any leading part of it.
    pub fn parse(text: &str) -> Option<Self> {
        let (symbol, owner) = match text.split_once(" [") {
            Some((symbol, rest)) => (symbol, rest.strip_suffix(']')?),
            None => (text, ""),
        };
        let mut owner = owner.split_whitespace().map(String::from);
        let (function, offset, size) = match symbol.split_once('+') {
            Some((function, rest)) => {
                let (offset, size) = rest.split_once('/')?;
                (
                    function,
                    Some(words::number(offset)?),
                    Some(words::number(size)?),
                )
            }
            None => (symbol, None, None),
        };
        (!function.is_empty()).then(|| Self {
            function: function.into(),
            offset,
            size,
            module: owner.next(),
            unloaded: owner.next(),
        })
    }

    /// The function as its source names it. Compilers call their clones of `f` `f.isra.0` and so on.
    pub fn stem(&self) -> &str {
        self.function.split('.').next().unwrap_or_default()
    }

    /// As the `suppress` and `provoke` files take it.
    pub fn place(&self) -> String {
        match self.offset {
            Some(offset) => format!("{}+{offset:#x}", self.function),
            None => self.function.clone(),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        if let (Some(offset), Some(size)) = (self.offset, self.size) {
            write!(f, "+{offset:#x}/{size:#x}")?;
        }
        match &self.module {
            Some(module) if self.unloaded.is_some() => write!(f, " [{module}, unloaded]"),
            Some(module) => write!(f, " [{module}]"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_it_was_read() {
        for text in ["f+0x1/0x20", "f.cold+0x0/0x2 [m]", "0xffffffffc0001000"] {
            assert_eq!(Site::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed() {
        for text in ["", "f+1", "f+0xg/0x1", "f+0x1/0x2 [m"] {
            assert_eq!(Site::parse(text), None, "{text}");
        }
    }
}
