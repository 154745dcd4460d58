//! What each shared library exports.

use threadbare::{
    Context,
    thread::{self, Slot},
};

/// Attaches, runs a thread, and calls `inner` while still attached. Returns the number of cores.
#[unsafe(no_mangle)]
extern "C" fn run(inner: extern "C" fn()) -> usize {
    static SLOT: Slot<4096> = Slot::new();
    threadbare::attach(env!("CARGO_CRATE_NAME"), |cx| {
        // A library that shared the other's port would find that one's thread attached here.
        assert_eq!(cx.name().to_string(), env!("CARGO_CRATE_NAME"));
        // Only the std port makes threads that std has a name for.
        let has_name = |_: &Context| std::thread::current().name().is_some();
        let has_name = SLOT.spawn(cx, "worker", has_name).unwrap().join(cx).unwrap().output;
        assert_eq!(has_name, env!("CARGO_CRATE_NAME") == "on_std");
        inner();
        thread::cores().len()
    })
}
