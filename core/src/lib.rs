//! Threads for embedded and console programs: one layout that runs unchanged from a desktop to a
//! microcontroller, needs no heap, and always stops.
//!
//! ```
//! use threadbare::{Context, sync::Event, thread::Slot};
//!
//! threadbare::port!(threadbare_std::Std); // The one line that differs between targets.
//!
//! static SLOT: Slot<4096> = Slot::new();
//! static BUTTON: Event = Event::auto_reset();
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     threadbare::attach("main", |cx| {
//!         let mut listener = SLOT.spawn(cx, "listener", |cx| {
//!             while BUTTON.wait(cx).is_ok() {
//!                 println!("pressed");
//!             }
//!         })?;
//!         listener.stop(); // Ends its wait. Nothing polls.
//!         Ok(listener.join(cx)?.output)
//!     })
//! }
//! ```
//!
//! # The one rule
//!
//! Every call that can block takes a [`Context`], and ends early when its thread is asked to stop or
//! the context's deadline passes. A wait that ends so has consumed nothing, and hands back what it
//! was given. Nothing is ever cancelled by force. Calls that take no context do not wait for another
//! thread, except that the end of a scope and the drop of a handle stop a thread and then join it.
//!
//! A `try_` call never waits. Where the only refusal is "not now", it gives `Some` of what the waiting
//! form would, or a `bool` if that is nothing. The errors of waits, queues, channels and locks all convert
//! to [`Error`].
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `alloc` | Heap-backed slots, run-time capacities and closures of any size |
//! | `async` | The `future` module, an `_async` form of each wait, and coroutines |
//! | `stream` | `async`, and `futures_core::Stream` for receivers |
//! | `stats` | Snapshots of threads, a watchdog, working counters and timers, and queues' high-water marks: see [`stats`] |
//! | `trace` | `stats`, and the `trace` module: a timeline that Perfetto opens |
//! | `defmt` | `defmt::Format` for reports, errors and plain data |
//! | `embedded-hal` | `Context::delay`, for drivers that take a `DelayNs` |
//! | `embedded-io` | `Read` and `Write` on channels of bytes, through `reader` and `writer` |
//! | `atomic-polyfill` | Atomics from that crate instead of `portable-atomic`. It is unmaintained (RUSTSEC-2023-0089) |
#![no_std]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "alloc")]
extern crate alloc;

// Each module uses only those in earlier groups.
mod atomic;
mod cpu;
mod tuning;

mod escape;
pub mod queue;
#[cfg(feature = "async")]
mod waker;

mod park;
mod port;

mod probe;

mod lifecycle;

mod wait;

#[cfg(feature = "async")]
pub mod future;

pub mod barrier;
pub mod channel;
pub mod sync;
pub mod thread;

pub mod timer;

pub mod layout;

pub mod task;

mod error;

#[cfg(feature = "defmt")]
mod format;
pub mod graphviz;
pub mod stats;
#[cfg(feature = "trace")]
pub mod trace;

pub use error::Error;
pub use lifecycle::WaitPolicy;
pub use thread::{Runnable, attach};
pub use threadbare_platform::{Affinity, CoreSet, Instant, Name, Priority, port};
#[cfg(feature = "embedded-hal")]
pub use wait::Delay;
pub use wait::{Context, Selected, WaitError, Waitable};
