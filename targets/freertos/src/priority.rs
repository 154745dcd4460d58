//! Maps priorities onto the kernel's.

use threadbare_platform::{Error, Priority};

use crate::settings::{NORMAL_PRIORITY, PRIORITIES, PRIORITY_STEP, TIME_SLICING};

const NORMAL: i32 = NORMAL_PRIORITY as i32;
/// How far each named priority lies from the next.
const STEP: i32 = PRIORITY_STEP as i32;
const MAX: u8 = (PRIORITIES - 1) as u8;

/// Whether each named priority has a task priority of its own.
pub const NAMES_ARE_DISTINCT: bool = NORMAL >= 2 * STEP && NORMAL + 2 * STEP <= MAX as i32;

/// How a thread's priority was asked for. The kernel keeps only the number.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Kind {
    Named,
    Fifo,
    RoundRobin,
}

/// The task priority for `priority`.
#[inline]
pub fn to_kernel(priority: Priority) -> Result<(Kind, u32), Error> {
    let (kind, level) = match priority {
        Priority::RoundRobin(_) if TIME_SLICING == 0 => return Err(Error::Unsupported),
        Priority::RoundRobin(level) => (Kind::RoundRobin, level),
        Priority::Fifo(level) => (Kind::Fifo, level),
        wish => {
            let level = NORMAL + wish.offset(STEP as u8).unwrap_or(0);
            return Ok((Kind::Named, level.clamp(0, MAX.into()) as u32));
        }
    };
    if u32::from(level) >= PRIORITIES {
        return Err(Error::PriorityOutOfRange { min: 0, max: MAX });
    }
    Ok((kind, level.into()))
}

/// The priority of a task at `level`, whose `Kind` is `kind`.
#[inline]
pub fn from_kernel(kind: u8, level: u32) -> Priority {
    let offset = level as i32 - NORMAL;
    match Priority::from_offset(offset, STEP as u8) {
        // No wish leads to a task priority between two named ones.
        wish if kind == Kind::Named as u8 && wish.offset(STEP as u8) == Some(offset) => wish,
        _ if kind == Kind::RoundRobin as u8 => Priority::RoundRobin(level as u8),
        _ => Priority::Fifo(level as u8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priorities_read_back_as_they_were_set() {
        let demands = [Priority::Fifo(0), Priority::Fifo(4), Priority::RoundRobin(MAX)];
        for priority in
            Priority::NAMED.into_iter().chain(demands).chain([-4, 3].map(Priority::Level))
        {
            let (kind, level) = to_kernel(priority).unwrap();
            assert_eq!(from_kernel(kind as u8, level), priority);
        }
        let refused = to_kernel(Priority::Fifo(MAX + 1)).err();
        assert_eq!(refused, Some(Error::PriorityOutOfRange { min: 0, max: MAX }));
    }
}
