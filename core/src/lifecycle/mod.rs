//! What a thread shares with those who control it: one [`Record`], ruled by one atomic word.
//!
//! ```text
//!            claim            init succeeds          run returns           exit returns
//!   Idle ───────────▶ Starting ───────────▶ Running ───────────▶ Stopping ───────────▶ Stopped
//!    ▲                   │                                                              ▲  │
//!    │                   └────────────────────────── init fails ────────────────────────┘  │
//!    └──────────────────────────────────────── join ───────────────────────────────────────┘
//! ```
//!
//! A spawner that gives up cancels the start. Whichever of it and the thread changes the word first
//! decides: either the start has succeeded after all, or the thread goes from `init` straight to `exit`.
//!
//! Stop and suspension are flags beside the phase. The word also holds the low bits of the thread's
//! id, so a request for one thread cannot land on the slot's next.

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
pub(crate) use record::{Claim, Record};
pub(crate) use settings::RawWork;
pub use settings::{Config, Info};
pub(crate) use word::Word;
pub use word::{State, ThreadId};
