//! Runs the calls whose cells are all "No" under the realtime sanitizer. With the argument `plant`,
//! each also allocates, for the sanitizer to find.
#![feature(sanitize)]

use std::{env, hint::black_box};

threadbare::port!(threadbare_std::Std);

#[sanitize(realtime = "nonblocking")]
fn nonblocking(call: &mut dyn FnMut()) {
    call();
}

fn main() {
    let plants = env::args().any(|argument| argument == "plant");
    real_time::run_unconditional_rows(&|call| {
        nonblocking(&mut || {
            call();
            if plants {
                black_box(Box::new(0));
            }
        });
    });
}
