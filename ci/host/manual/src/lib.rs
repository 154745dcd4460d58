//! Runs each page's code as documentation tests: `cargo xtask test manual`.
#![cfg(all(doctest, feature = "pages"))]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
