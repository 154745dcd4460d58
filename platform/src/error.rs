//! Why a port refused.

use core::fmt;

/// Why the target refused a thread, a priority or an affinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u32)] // Firmware then moves one as two words, and does not take it apart byte by byte.
pub enum Error {
    /// The target has no such thing.
    Unsupported,
    /// The user lacks the privilege for a real-time priority.
    PriorityDenied,
    /// The kernel has no real-time priority of that number.
    PriorityOutOfRange {
        /// The least that it has.
        min: u8,
        /// The greatest that it has.
        max: u8,
    },
    /// A demanded set of cores is empty, or names one that the program may not use.
    NoSuchCore,
    /// The target runs one thread on each core, and the cores in question are taken.
    NoFreeCore,
    /// The kernel cannot run a thread on a stack of that size.
    StackSize,
    /// The system is out of memory or threads.
    Exhausted,
    /// The thread has ended.
    Ended,
    /// Another failure, with the kernel's code for it.
    Kernel(i32),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsupported => "unsupported on this target",
            Self::PriorityDenied => {
                "real-time priority denied: raise RLIMIT_RTPRIO (`ulimit -r`), grant CAP_SYS_NICE, \
                 or use a named priority"
            }
            Self::PriorityOutOfRange { min, max } => {
                return write!(f, "no such real-time priority: use {min} to {max}");
            }
            Self::NoSuchCore => {
                "the demanded cores are none, or not all usable: choose among `cores()`, or use \
                 `Affinity::prefer`"
            }
            Self::NoFreeCore => {
                "no free core: this target runs one thread on each, so join a thread or use fewer"
            }
            Self::StackSize => "the kernel cannot use a stack of this size: choose another",
            Self::Exhausted => {
                "out of memory or threads: use fewer or smaller threads, or raise the system's limit"
            }
            Self::Ended => "the thread has ended",
            Self::Kernel(code) => return write!(f, "the kernel refused with error {code}"),
        })
    }
}

impl core::error::Error for Error {}
