//! A test, and what it needs of the port and the board.

use threadbare::{Context, thread};

use crate::Board;

pub(crate) struct Test {
    pub(crate) name: &'static str,
    pub(crate) needs: &'static [Need],
    pub(crate) body: fn(&Context, &Board),
}

#[derive(Debug)]
pub(crate) enum Need {
    /// Up to three threads beside the caller.
    Threads,
    Priorities,
    StrictPriorities,
    Migration,
    Unwinding,
    Interrupts,
    NoThreads,
}

impl Need {
    pub(crate) fn is_met(&self, board: &Board) -> bool {
        let port = thread::capabilities();
        match self {
            Self::Threads => port.threads,
            Self::Priorities => port.priorities,
            Self::StrictPriorities => port.strict_priorities,
            Self::Migration => port.migration,
            Self::Unwinding => port.unwinding,
            Self::Interrupts => board.interrupts.is_some(),
            Self::NoThreads => !port.threads,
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
