//! Parts for ports on an operating system.

mod spins;
mod tokens;

pub use spins::spins;
pub use tokens::{Futex, Tokens};

/// The least stack that a thread gets under an operating system, whose libraries expect far more
/// than firmware does.
pub const MIN_STACK: usize = 256 * 1024;
