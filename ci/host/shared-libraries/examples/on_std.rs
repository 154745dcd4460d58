//! The library, on the std port.

#[path = "../src/library.rs"]
mod library;

threadbare::port!(threadbare_std::Std);
