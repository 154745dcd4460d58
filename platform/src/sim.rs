//! How the core tells the simulator what it does between its calls of the port.
//!
//! Without the feature `sim`, which only `threadbare-sim` turns on, all of it compiles to nothing.
//! With it, a program on another port still works, and pays a load for each event.

use crate::Name;

/// Whether events are reported.
pub const ENABLED: bool = cfg!(feature = "sim");

/// Something that the calling thread does.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// It is about to use an atomic.
    Step,
    /// It has used the atomic at this address.
    Access { address: usize, is_write: bool },
    /// It spins for one hint.
    Spin,
    /// It is about to sleep on an object at an address, on a thread, or on neither.
    Wait { kind: &'static str, address: usize, thread: Option<Name> },
    /// It has taken the mutex at this address.
    Lock(usize),
    /// It is about to release the mutex at this address.
    Unlock(usize),
}

cfg_select! {
    feature = "sim" => {
        extern crate std;

        use core::{
            cell::Cell,
            sync::atomic::{AtomicUsize, Ordering::Relaxed},
        };

        std::thread_local!(static OBSERVER: Cell<Option<fn(&Event)>> = const { Cell::new(None) });

        /// How many more of `Step` and `Access` the observer need not hear. Only its thread writes this.
        pub static QUIET_STEPS: AtomicUsize = AtomicUsize::new(0);

        /// Has `observer` called with each later event of the calling thread.
        ///
        /// # Safety
        ///
        /// The observer does no more than a kernel may between two instructions of the caller.
        pub unsafe fn set_observer(observer: Option<fn(&Event)>) {
            OBSERVER.set(observer);
        }

        /// Tells the observer, and returns whether there is one.
        #[inline(always)]
        pub fn report(event: Event) -> bool {
            OBSERVER.get().inspect(|observer| observer(&event)).is_some()
        }

        /// Reports the `Step` and the `Access` around an operation on an atomic.
        #[inline(always)]
        pub fn access<R>(address: usize, is_write: bool, operation: impl FnOnce() -> R) -> R {
            let Some(observer) = OBSERVER.get() else { return operation() };
            if let Some(left) = QUIET_STEPS.load(Relaxed).checked_sub(2) {
                QUIET_STEPS.store(left, Relaxed);
                return operation();
            }
            core::hint::cold_path();
            observer(&Event::Step);
            let result = operation();
            observer(&Event::Access { address, is_write });
            result
        }

        /// Expands to its items only if events are reported, and to those after `else` otherwise.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __if_simulated { ({ $($then:tt)* } else { $($otherwise:tt)* }) => { $($then)* }; }
    }
    _ => {
        /// Does nothing.
        #[inline(always)]
        pub fn report(_: Event) -> bool {
            false
        }

        #[doc(hidden)]
        #[macro_export]
        macro_rules! __if_simulated { ({ $($then:tt)* } else { $($otherwise:tt)* }) => { $($otherwise)* }; }
    }
}
