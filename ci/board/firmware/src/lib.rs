//! What the programs share.
#![no_std]

#[cfg(any(feature = "counts", feature = "size-freertos"))]
pub mod freertos;

/// Runs each of these `fn(&Context)` as a test, under a watchdog. A failing one panics.
#[macro_export]
macro_rules! run_tests {
    ($cx:expr, $watchdog:expr, [$($test:ident,)*]) => {{
        let tests = [$((stringify!($test), $test as fn(&threadbare::Context))),*];
        for (name, test) in tests {
            board::print!("{name} ... ");
            test(&$cx.timeout($watchdog));
            board::println!("ok");
        }
        board::println!("{} passed, 0 failed, 0 skipped", tests.len());
    }};
}
