//! A test, and what it needs of the port and the board.

use threadbare::{
    Context, Priority,
    thread::{self, Config, PortError, Slot, SpawnCause},
};

use crate::Board;

pub(crate) struct Test {
    pub(crate) name: &'static str,
    pub(crate) needs: &'static [Need],
    pub(crate) body: fn(&Context, &Board),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Need {
    /// Up to three threads beside the caller.
    Threads,
    Priorities,
    /// The most urgent ready thread runs, and no other: so there is one core.
    StrictPriorities,
    /// The same on one core, of any number. The caller stays on the first core during the test, and so
    /// do the threads that the fixture starts.
    StrictCore,
    /// Each of several cores runs the most urgent ready thread that may use it.
    #[cfg_attr(not(target_has_atomic = "ptr"), allow(dead_code, reason = "its tests are left out"))]
    StrictCores,
    /// The port has real-time priorities, and the user may have them.
    RealTime,
    /// A new thread can be given one core as a demand.
    Pinning,
    Migration,
    Unwinding,
    Interrupts,
    NoThreads,
    #[cfg(feature = "trace")]
    StackUse,
    #[cfg(feature = "trace")]
    CpuTime,
}

impl Need {
    pub(crate) fn is_met<const N: usize>(
        &self,
        cx: &Context,
        board: &Board,
        slot: &'static Slot<N>,
    ) -> bool {
        let port = thread::capabilities();
        match self {
            Self::Threads => port.threads,
            Self::Priorities => port.priorities,
            Self::StrictPriorities => port.strict_priorities && thread::cores().len() == 1,
            Self::StrictCore => {
                port.strict_priorities && (port.migration || thread::cores().len() == 1)
            }
            Self::StrictCores => {
                port.strict_priorities && port.migration && thread::cores().len() > 1
            }
            Self::RealTime => {
                let config = Config::new("probe").priority(Priority::Fifo(4));
                let refused = || slot.spawn(cx, config, |_| ()).err();
                let denied = SpawnCause::Port(PortError::PriorityDenied);
                port.real_time && refused().is_none_or(|error| error.cause != denied)
            }
            Self::Pinning => port.migration || !port.shared_cores || thread::cores().len() == 1,
            Self::Migration => port.migration,
            Self::Unwinding => port.unwinding,
            Self::Interrupts => board.interrupts.is_some(),
            Self::NoThreads => !port.threads,
            #[cfg(feature = "trace")]
            Self::StackUse => threadbare::stats::threads().any(|thread| thread.stack.is_some()),
            #[cfg(feature = "trace")]
            Self::CpuTime => threadbare::stats::threads().any(|thread| thread.cpu_time.is_some()),
        }
    }
}

/// Declares a module's `TESTS`, each a function of this module with the `Need`s in brackets.
macro_rules! tests {
    ($($(#[$attribute:meta])* $name:ident [$($need:ident),*],)*) => {
        pub(super) const TESTS: &[$crate::needs::Test] = &[$(
            $(#[$attribute])*
            $crate::needs::Test {
                name: concat!(module_path!(), "::", stringify!($name)),
                needs: &[$($crate::needs::Need::$need),*],
                body: $name,
            },
        )*];
    };
}
pub(crate) use tests;
