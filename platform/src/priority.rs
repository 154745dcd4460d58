//! How urgent a thread is.

use core::fmt;

/// How urgent a thread is.
///
/// The five named priorities are portable wishes, met as nearly as the target and the user's
/// privileges allow. The real-time ones are demands: they are met exactly, or fail.
#[doc(alias = "EThreadPriority")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
}

impl Priority {
    /// The named priorities, least urgent first.
    pub const NAMED: [Self; 5] = [Self::Lowest, Self::Low, Self::Normal, Self::High, Self::Highest];

    /// Whether it must be met exactly.
    pub const fn is_demand(self) -> bool {
        self.step().is_none()
    }

    /// How many steps a named priority is above normal, from -2 to 2.
    pub const fn step(self) -> Option<i8> {
        match self {
            Self::Lowest => Some(-2),
            Self::Low => Some(-1),
            Self::Normal => Some(0),
            Self::High => Some(1),
            Self::Highest => Some(2),
            Self::Fifo(_) | Self::RoundRobin(_) => None,
        }
    }

    /// The named priority nearest to `step` steps above normal.
    pub fn from_step(step: i32) -> Self {
        Self::NAMED[(step.clamp(-2, 2) + 2) as usize]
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
            Self::Fifo(level) => write!(f, "fifo {level}"),
            Self::RoundRobin(level) => write!(f, "round-robin {level}"),
        }
    }
}
