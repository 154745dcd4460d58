//! A thread's name.

use core::{ffi::CStr, fmt};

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

    /// Fits the name and a NUL into `buffer`, for a kernel that limits its length.
    ///
    /// A long name is cut on a character boundary and keeps the digits that it ends in. A NUL inside
    /// it becomes `?`.
    #[inline]
    pub fn shorten<'b, const N: usize>(&self, buffer: &'b mut [u8; N]) -> &'b CStr {
        // It is written backwards from the end, so that the digits come first.
        let mut room = const { N.checked_sub(1).expect("the buffer needs room for a NUL") };
        buffer[room] = 0;
        let mut text = self.text.as_bytes();
        let mut prepend = |room: &mut usize, byte| {
            if *room != 0 {
                *room -= 1;
                // SAFETY: it only ever falls, from an index of the buffer.
                unsafe { *buffer.get_unchecked_mut(*room) = byte };
            }
        };
        if let Some(mut number) = self.number.map(u32::from) {
            // By hand, since firmware may not want to link `core::fmt`.
            loop {
                prepend(&mut room, b'0' + (number % 10) as u8);
                number /= 10;
                if number == 0 {
                    break prepend(&mut room, b'-');
                }
            }
        } else {
            while let &[ref rest @ .., digit @ b'0'..=b'9'] = text {
                prepend(&mut room, digit);
                text = rest;
            }
        }
        let mut next = 0;
        while let &[ref rest @ .., byte] = text {
            let is_inside_character = next & 0xc0 == 0x80;
            if text.len() > room || is_inside_character {
                next = byte;
            } else {
                prepend(&mut room, if byte == 0 { b'?' } else { byte });
            }
            text = rest;
        }
        // SAFETY: `room` is an index of the buffer, whose only NUL from there on is its last byte.
        unsafe { CStr::from_bytes_with_nul_unchecked(buffer.get_unchecked(room..)) }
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
            (Name::new("abc€€€€€-7"), "abc€€€7"),
            (Name::new("a\0b"), "a?b"),
            (Name::new("01234567890123456789"), "567890123456789"),
        ] {
            assert_eq!(name.shorten(&mut [0xff; 16]).to_str(), Ok(expected));
        }
        assert_eq!(Name::new("mixer").numbered(1).shorten(&mut [0xff]), c"");
    }
}
