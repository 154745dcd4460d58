//! Putting users' text into other languages' strings.

use core::fmt::{self, Display, Formatter, Write};

/// Writes one character of a string.
type Escape = fn(char, &mut Formatter<'_>) -> fmt::Result;

/// Prints a value between double quotes.
pub(crate) struct Quoted<T>(pub(crate) T, pub(crate) Escape);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        struct Escaping<'a, 'f>(&'a mut Formatter<'f>, Escape);
        impl Write for Escaping<'_, '_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                text.chars().try_for_each(|character| self.1(character, self.0))
            }
        }

        f.write_char('"')?;
        write!(Escaping(f, self.1), "{}", self.0)?;
        f.write_char('"')
    }
}

#[cfg(feature = "trace")]
pub(crate) fn json(character: char, f: &mut Formatter<'_>) -> fmt::Result {
    match character {
        '"' | '\\' => write!(f, "\\{character}"),
        ..' ' => write!(f, "\\u{:04x}", u32::from(character)),
        _ => f.write_char(character),
    }
}

/// Graphviz reads HTML's entities in a label too, and has no way to show a control character.
pub(crate) fn dot(character: char, f: &mut Formatter<'_>) -> fmt::Result {
    match character {
        '"' | '\\' => write!(f, "\\{character}"),
        '\n' => f.write_str("\\n"),
        '&' => f.write_str("&amp;"),
        _ if character.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
        _ => f.write_char(character),
    }
}
