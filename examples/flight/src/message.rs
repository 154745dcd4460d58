//! What the radio link carries: a letter, its arguments, and a byte that makes the sum of all zero.

use crate::uart::MAX_FRAME;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message {
    /// To the craft: fly at this altitude. It must keep coming, or the failsafe lands the craft.
    Hold { centimetres: i16 },
    /// To the craft: read a parameter, after setting it if there is a value.
    Parameter { id: u8, value: Option<i16> },
    /// To the craft: take a picture of this number.
    Shoot(u8),
    /// To the ground: the parameter's value, or `None` if the request was refused.
    Value(Option<i16>),
    /// To the ground, fifty times a second.
    Status { centimetres: i16, is_link_lost: bool },
}

pub type Frame = heapless::Vec<u8, MAX_FRAME>;

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}

impl Message {
    pub fn encode(self) -> Frame {
        let (letter, byte, number) = match self {
            Self::Hold { centimetres } => (b'H', None, Some(centimetres)),
            Self::Parameter { id, value } => (b'P', Some(id), value),
            Self::Shoot(number) => (b'C', Some(number), None),
            Self::Value(value) => (b'V', None, value),
            Self::Status { centimetres, is_link_lost } => {
                (b'S', Some(is_link_lost.into()), Some(centimetres))
            }
        };
        let number = number.into_iter().flat_map(i16::to_le_bytes);
        let mut frame: Frame = [letter].into_iter().chain(byte).chain(number).collect();
        frame.extend([sum(&frame).wrapping_neg()]);
        frame
    }

    /// `None` if the frame is damaged, or is no message.
    pub fn decode(frame: &[u8]) -> Option<Self> {
        let number = |low, high| i16::from_le_bytes([low, high]);
        Some(match *frame {
            _ if sum(frame) != 0 => return None,
            [b'H', low, high, _] => Self::Hold { centimetres: number(low, high) },
            [b'P', id, _] => Self::Parameter { id, value: None },
            [b'P', id, low, high, _] => Self::Parameter { id, value: Some(number(low, high)) },
            [b'C', number, _] => Self::Shoot(number),
            [b'V', _] => Self::Value(None),
            [b'V', low, high, _] => Self::Value(Some(number(low, high))),
            [b'S', lost, low, high, _] => {
                Self::Status { centimetres: number(low, high), is_link_lost: lost != 0 }
            }
            _ => return None,
        })
    }
}
