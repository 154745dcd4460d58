//! This machine: its programs, its packages, its compiler, and the checkout.

pub mod linux;
pub mod musl;
pub mod packages;
pub mod process;
pub mod sysroot;
pub mod wine;
pub mod workspace;
