// SPDX-License-Identifier: GPL-2.0

//! A call site, as the kernel prints it with `%pS`.

use std::fmt;

use firstfetch_settings::words;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Site {
    /// As its source names it. A bare address if the kernel has no symbol for it.
    pub function: String,
    /// Its symbol, if that is another name, as in Rust.
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<String>,
    /// Where in the function the fetch returns to.
    pub offset: Option<u64>,
    #[serde(skip)]
    pub size: Option<u64>,
    pub module: Option<String>,
    /// The build ID of that module, if that build is no longer loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unloaded: Option<String>,
}

/// Demangles a symbol of Rust's, and leaves any other alone.
pub fn readable(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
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
        let name = readable(function);
        (!function.is_empty()).then(|| Self {
            symbol: (name != function).then(|| function.into()),
            function: name,
            offset,
            size,
            module: owner.next(),
            unloaded: owner.next(),
        })
    }

    pub fn symbol(&self) -> &str {
        self.symbol.as_ref().unwrap_or(&self.function)
    }

    /// The function itself. Compilers call their clones of `f` `f.isra.0` and so on.
    pub fn stem(&self) -> &str {
        self.function.split('.').next().unwrap_or_default()
    }

    /// As the `suppress` and `provoke` files take it.
    pub fn place(&self) -> String {
        match self.offset {
            Some(offset) => format!("{}+{offset:#x}", self.symbol()),
            None => self.symbol().into(),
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
    fn rust_is_shown_by_name_and_chosen_by_symbol() {
        let place = "_RNvCs1EKtwoKEMO2_7in_rust5store+0x1";
        let site = Site::parse(&format!("{place}/0x20 [in_rust]")).unwrap();
        assert_eq!(site.to_string(), "in_rust::store+0x1/0x20 [in_rust]");
        assert_eq!(site.place(), place);
    }

    #[test]
    fn malformed() {
        for text in ["", "f+1", "f+0xg/0x1", "f+0x1/0x2 [m"] {
            assert_eq!(Site::parse(text), None, "{text}");
        }
    }
}
