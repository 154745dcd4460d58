//! How urgent a thread is.

use core::fmt;

/// How urgent a thread is.
///
/// The five named priorities and the [levels](Self::Level) are portable wishes, met as nearly as the
/// target and the user's privileges allow. The real-time ones are demands: they are met exactly, or fail.
///
/// ```
/// use threadbare_platform::Priority;
///
/// const MOTORS: Priority = Priority::Level(4);
/// assert_eq!((MOTORS.level(), MOTORS.step()), (Some(4), Some(2)));
/// assert_eq!(Priority::from_level(1), Priority::High);
/// ```
#[doc(alias = "EThreadPriority")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(u8)] // `level` reads the discriminant.
pub enum Priority {
    /// Runs when little else wants to.
    Lowest,
    /// Below normal.
    Low,
    /// The usual priority. On Linux it is that of the process, as `nice` and `renice` set it.
    #[default]
    Normal,
    /// Above normal.
    High,
    /// The most urgent named priority.
    Highest,
    /// The kernel's real-time priority of this number: `SCHED_FIFO` on Linux, the task priority on
    /// FreeRTOS.
    Fifo(u8),
    /// As [`Fifo`](Self::Fifo), but threads of equal priority take turns.
    RoundRobin(u8),
    /// A wish for this many levels above normal, or below it if negative, for a program that needs more
    /// than five. Levels -2 to 2 are the named priorities, and read back by those names.
    ///
    /// A target that runs out of levels gives several of them its last one. It never reverses two.
    Level(i8),
}

impl Priority {
    /// The named priorities, least urgent first.
    pub const NAMED: [Self; 5] = [Self::Lowest, Self::Low, Self::Normal, Self::High, Self::Highest];

    /// Whether it must be met exactly.
    pub const fn is_demand(self) -> bool {
        self.level().is_none()
    }

    /// How many levels a wish is above normal.
    pub const fn level(self) -> Option<i8> {
        match self {
            Self::Fifo(_) | Self::RoundRobin(_) => None,
            Self::Level(level) => Some(level),
            // An arm for each name would put a jump table in every firmware.
            // SAFETY: a `repr(u8)` enum begins with its discriminant, which is 0 to 4 for the names.
            _ => Some(unsafe { *(&raw const self).cast::<i8>() } - 2),
        }
    }

    /// The wish nearest to `level` levels above normal, by its name if it has one.
    pub fn from_level(level: i32) -> Self {
        match level {
            -2..=2 => Self::from_step(level),
            _ => Self::Level(level.clamp(i8::MIN.into(), i8::MAX.into()) as i8),
        }
    }

    /// The [`level`](Self::level) of the named priority nearest to a wish, from -2 to 2. It is for a
    /// port that has only five.
    pub const fn step(self) -> Option<i8> {
        match self.level() {
            Some(level @ -2..=2) => Some(level),
            Some(level) => Some(if level < 0 { -2 } else { 2 }),
            None => None,
        }
    }

    /// The named priority nearest to `step` steps above normal.
    pub fn from_step(step: i32) -> Self {
        Self::NAMED[(step.clamp(-2, 2) + 2) as usize]
    }

    /// How many of a kernel's priorities a wish is above the normal one, where the named priorities are
    /// `spacing` apart. Each level beyond those adds one. The port clamps the result to its kernel's range.
    #[inline]
    pub const fn offset(self, spacing: u8) -> Option<i32> {
        match (self.level(), self.step()) {
            (Some(level), Some(step)) => Some(level as i32 + step as i32 * (spacing as i32 - 1)),
            _ => None,
        }
    }

    /// The wish whose [`offset`](Self::offset) is nearest to `offset`.
    ///
    /// # Panics
    ///
    /// If `spacing` is zero.
    #[inline]
    pub fn from_offset(offset: i32, spacing: u8) -> Self {
        let spacing = i32::from(spacing);
        let named = offset.clamp(-2 * spacing, 2 * spacing);
        let step = (named + named.signum() * (spacing / 2)) / spacing;
        Self::from_level(step + (offset - named))
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lowest => f.write_str("lowest"),
            Self::Low => f.write_str("low"),
            Self::Normal => f.write_str("normal"),
            Self::High => f.write_str("high"),
            Self::Highest => f.write_str("highest"),
            Self::Level(level) => write!(f, "level {level}"),
            Self::Fifo(level) => write!(f, "fifo {level}"),
            Self::RoundRobin(level) => write!(f, "round-robin {level}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_keep_their_order_and_read_back() {
        for spacing in [1, 5, 8] {
            let offset = |level| Priority::Level(level).offset(spacing).unwrap();
            assert!((i8::MIN..=i8::MAX).map(offset).is_sorted_by(|low, high| low < high));
            for level in i8::MIN..=i8::MAX {
                assert_eq!(Priority::from_offset(offset(level), spacing).level(), Some(level));
            }
        }
        assert_eq!(
            [-3, -2, 1, 4].map(|it| Priority::Level(it).offset(5)),
            [-11, -10, 5, 12].map(Some)
        );
        assert_eq!(Priority::Fifo(1).offset(1), None);
    }

    #[test]
    fn a_port_with_five_priorities_sees_the_nearest() {
        let steps = [i8::MIN, -3, -1, 2, 3, i8::MAX].map(|level| Priority::Level(level).step());
        assert_eq!(steps, [-2, -2, -1, 2, 2, 2].map(Some));
    }
}
