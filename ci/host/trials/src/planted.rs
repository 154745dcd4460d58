//! Faults for the sanitizers to find, on threadbare's own threads.

use std::{
    hint::black_box,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use threadbare::{Context, thread::Slot};

use crate::eventually;

static SLOT: Slot<4096> = Slot::new();

pub fn commit(cx: &Context, fault: &str) {
    match fault {
        "race" => race(cx),
        "use-after-free" => use_after_free(cx),
        "leak" => leak(cx),
        _ => panic!("PLANT must be race, use-after-free or leak"),
    }
}

/// Publishes through a relaxed flag.
fn race(cx: &Context) {
    static DATA: AtomicU32 = AtomicU32::new(0);
    static READY: AtomicBool = AtomicBool::new(false);
    static GO: AtomicBool = AtomicBool::new(false);
    let _writer = SLOT.spawn(cx, "writer", |_| {
        // Or it could end before `spawn` returns, which would order the write.
        eventually(|| GO.load(Relaxed));
        // SAFETY: none. This is the fault.
        unsafe { DATA.as_ptr().write_volatile(1) };
        READY.store(true, Relaxed);
    });
    GO.store(true, Relaxed);
    eventually(|| READY.load(Relaxed));
    // SAFETY: none.
    unsafe { DATA.as_ptr().read_volatile() };
}

fn use_after_free(cx: &Context) {
    let item = Box::new(1_u32);
    let stale = &raw const *item;
    SLOT.spawn(cx, "dropper", move |_| drop(item)).unwrap().join(cx).unwrap();
    // SAFETY: none. This is the fault.
    unsafe { stale.read_volatile() };
}

/// Several, as a stale copy of a pointer can hide one.
fn leak(cx: &Context) {
    let forget = |_: &Context| (0..100).for_each(|n| std::mem::forget(black_box(Box::new(n))));
    SLOT.spawn(cx, "forgetter", forget).unwrap().join(cx).unwrap();
}
