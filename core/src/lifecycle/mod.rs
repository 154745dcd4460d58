//! The [`Record`] that a thread shares with its handle and stop tokens. One atomic [`Word`] in it holds
//! the thread's [`State`]:
//!
//! ```text
//!            claim            init succeeds          run returns           exit returns
//!   Idle ───────────▶ Starting ───────────▶ Running ───────────▶ Stopping ───────────▶ Stopped
//!    ▲                   │                                                              ▲  │
//!    │                   └────────────────────────── init fails ────────────────────────┘  │
//!    └──────────────────────────────────────── join ───────────────────────────────────────┘
//! ```
//!
//! To *claim* a record is to take its slot for a new thread. A spawner whose wait for `init` ends early
//! cancels the start. Whichever of the spawner and the thread changes the word first decides: either the
//! start has succeeded after all, or the thread goes from `init` straight to `exit`.
//!
//! Stop and suspension are flags beside the state. The word also holds the low bits of the thread's
//! id, so a request for one thread cannot reach the next thread in the same slot.
//!
//! A *token* is one call of the port's `unpark`. A thread counts the tokens that wakers owe it, and
//! takes them all before it ends, so a waker that owes a token may still use the record.

mod hook;
#[cfg(feature = "stats")]
mod observe;
mod policy;
mod record;
#[cfg(feature = "stats")]
mod registry;
mod settings;
#[cfg(feature = "stats")]
mod stats;
mod word;

pub(crate) use hook::{Hook, Removal};
#[cfg(feature = "stats")]
pub(crate) use observe::{Reading, describe_overdue_threads, readings};
pub use policy::WaitPolicy;
pub(crate) use record::{Claimant, Record};
pub use settings::{Config, Info};
pub(crate) use settings::{RawPayload, SettingsRef};
pub(crate) use word::Word;
pub use word::{State, ThreadId};
