//! The library, on the pthread port.

#[path = "../src/library.rs"]
mod library;

threadbare::port!(threadbare_pthread::Pthread);
