//! A thread's name.

use core::{cell::Cell, fmt};

/// A thread's name: any text, and a number if it is one of several alike, as in `worker-3`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    text: &'static str,
    number: Option<u16>,
}

impl Name {
    /// A name without a number.
    pub const fn new(text: &'static str) -> Self {
        Self { text, number: None }
    }

    /// The same text with a number.
    #[must_use]
    pub const fn numbered(self, number: u16) -> Self {
        Self { number: Some(number), ..self }
    }

    /// The text, without the number.
    pub const fn text(&self) -> &'static str {
        self.text
    }

    /// The number, if it has one.
    pub const fn number(&self) -> Option<u16> {
        self.number
    }

    /// Writes the name for a kernel that limits its length, and returns how many bytes that is.
    ///
    /// A NUL follows it in `buffer`, unless that is empty. A long name is cut on a character
    /// boundary and keeps the digits that it ends in. A NUL inside it becomes `?`.
    pub fn shorten(&self, buffer: &mut [u8]) -> usize {
        let buffer = Cell::from_mut(buffer).as_slice_of_cells();
        // The NUL and the digits go at the end first, which shows how much room is left.
        let mut room = buffer.len();
        let mut prepend = |byte| {
            if let Some(last) = buffer.get(room.wrapping_sub(1)) {
                last.set(byte);
                room -= 1;
            }
        };
        prepend(0);
        let mut head = self.text.as_bytes();
        if let Some(mut number) = self.number {
            // By hand, since firmware may not want to link `core::fmt`.
            loop {
                prepend(b'0' + (number % 10) as u8);
                number /= 10;
                if number == 0 {
                    break prepend(b'-');
                }
            }
        } else {
            while let &[ref rest @ .., digit @ b'0'..=b'9'] = head {
                prepend(digit);
                head = rest;
            }
        }

        let mut kept = room.min(head.len());
        let is_inside_character = |&byte: &u8| byte & 0xc0 == 0x80;
        while head.get(kept).is_some_and(is_inside_character) {
            kept -= 1;
        }
        let gap = room - kept;
        for (index, to) in buffer.iter().enumerate() {
            let Some(moved) = buffer.get(index + gap) else { break };
            to.set(match head.get(index).filter(|_| index < kept) {
                Some(0) => b'?',
                Some(&byte) => byte,
                None => moved.get(),
            });
        }
        (buffer.len() - gap).saturating_sub(1)
    }
}

impl From<&'static str> for Name {
    fn from(text: &'static str) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}", self.text.escape_debug())?;
        self.number.map_or(Ok(()), |number| write!(f, "-{number}"))?;
        f.write_str("\"")
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)?;
        self.number.map_or(Ok(()), |number| write!(f, "-{number}"))
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Name {
    fn format(&self, f: defmt::Formatter<'_>) {
        match self.number {
            Some(number) => defmt::write!(f, "{=str}-{=u16}", self.text, number),
            None => defmt::write!(f, "{=str}", self.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_the_kernel() {
        for (name, expected) in [
            (Name::new(""), ""),
            (Name::new("mixer"), "mixer"),
            (Name::new("exactly-15-long"), "exactly-15-long"),
            (Name::new("background-loader"), "background-load"),
            (Name::new("background-loader-12"), "background-lo12"),
            (Name::new("background-loader").numbered(12), "background-l-12"),
            (Name::new("w").numbered(0), "w-0"),
            (Name::new("w").numbered(65535), "w-65535"),
            (Name::new("ääääääääää"), "äääääää"),
            (Name::new("a\0b"), "a?b"),
            (Name::new("01234567890123456789"), "567890123456789"),
        ] {
            let mut buffer = [0xff; 16];
            let length = name.shorten(&mut buffer);
            assert_eq!((str::from_utf8(&buffer[..length]), buffer[length]), (Ok(expected), 0));
        }
        assert_eq!(Name::new("mixer").numbered(1).shorten(&mut []), 0);
    }
}
