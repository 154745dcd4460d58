//! What a running thread calls often, with nobody stopping it.

use std::{
    cell::Cell,
    hint::black_box,
    ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use bench::{Bench, Sample, attached};
use threadbare::thread::LocalKey;

fn repeat(calls: u64, mut call: impl FnMut() -> u64) -> Sample {
    Sample::time(|| (0..calls).map(|_| call()).sum())
}

pub fn cases(bench: &mut Bench) {
    checkpoint(bench);
    local(bench);
    on_stop(bench);
    attach(bench);
}

fn checkpoint(bench: &mut Bench) {
    const CALLS: u64 = 2_000_000;
    let Some(case) = bench.case("shape.thread.checkpoint") else { return };
    let flag = Arc::new(AtomicBool::new(false));
    case.work(CALLS, "call", CALLS)
        .ours(|| attached(|cx| repeat(CALLS, || black_box(cx).checkpoint().is_ok().into())))
        .peer("a shared flag", || repeat(CALLS, || (!black_box(&flag).load(Relaxed)).into()))
        .run();
}

/// Reads a value that an outer call has lent.
fn local(bench: &mut Bench) {
    const CALLS: u64 = 1_000_000;
    static OURS: LocalKey<u64> = LocalKey::new();
    thread_local! {
        static STD: Cell<*const u64> = const { Cell::new(ptr::null()) };
    }

    let std = || {
        STD.set(&1);
        // SAFETY: it points to a constant.
        repeat(CALLS, || black_box(unsafe { STD.get().as_ref() }.map_or(0, |one| *one)))
    };
    if let Some(case) = bench.case("shape.thread.local") {
        let read = || black_box(OURS.with(|one| *one).unwrap_or(0));
        case.work(CALLS, "read", CALLS)
            .ours(|| attached(|cx| OURS.set(cx, &1, || repeat(CALLS, read))))
            .peer("thread_local!", std)
            .run();
    }
}

/// Sets a hook and takes it back.
fn on_stop(bench: &mut Bench) {
    const CALLS: u64 = 100_000;
    let Some(case) = bench.case("shape.thread.on_stop") else { return };
    let (word, hook) = (&0_u8, &Mutex::new((false, None::<Box<dyn FnOnce() + Send>>)));
    let by_hand = || {
        match &mut *black_box(hook).lock().unwrap() {
            (true, _) => return 0,
            (false, hook) => *hook = Some(Box::new(move || _ = black_box(word))),
        }
        let output = black_box(1);
        hook.lock().unwrap().1 = None;
        output
    };
    case.work(CALLS, "call", CALLS)
        .ours(|| {
            attached(|cx| repeat(CALLS, || cx.on_stop(|| _ = black_box(word), || black_box(1))))
        })
        .peer("a closure in a mutex", || repeat(CALLS, by_hand))
        .run();
}

/// Gives a thread what others need to wake it and to stop it, and takes that away again.
fn attach(bench: &mut Bench) {
    const CALLS: u64 = 20_000;
    let Some(case) = bench.case("shape.thread.attach") else { return };
    let by_hand = || {
        let token = black_box(Arc::new((thread::current(), AtomicBool::new(false))));
        (!token.1.load(Relaxed)).into()
    };
    case.work(CALLS, "call", CALLS)
        .ours(|| repeat(CALLS, || attached(|cx| (!black_box(cx).is_stopped()).into())))
        .peer("a handle and a flag", || repeat(CALLS, by_hand))
        .run();
}
