//! What the probes in other modules write to. `stats` and `trace` build their reports on it.

#[cfg(feature = "stats")]
mod activity;
#[cfg(feature = "trace")]
pub(crate) mod profiler;
#[cfg(feature = "trace")]
pub(crate) mod ring;
#[cfg(feature = "trace")]
pub(crate) mod session;
mod wait;

#[cfg(feature = "stats")]
pub use activity::Activity;
pub use wait::Wait;

/// Says, inside an `impl Operation`, what a thread that sleeps in it waits on: a variant of `Wait`.
macro_rules! waits_on {
    ($kind:ident) => {
        $crate::probe::waits_on!(|_this| $crate::probe::Wait::$kind);
    };
    (|$this:ident| $kind:ident at $object:expr) => {
        $crate::probe::waits_on!(|$this| {
            $crate::probe::Wait::$kind(core::ptr::from_ref($object).addr())
        });
    };
    (|$this:ident| $wait:expr) => {
        fn subject(&self) -> $crate::probe::Wait {
            let $this = self;
            $wait
        }
    };
}
pub(crate) use waits_on;
