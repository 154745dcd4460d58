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
use threadbare::{Context, thread::LocalKey};

/// Eight calls to a turn, since the alignment of the loop would outweigh a call of one load.
#[inline(always)]
fn calls(count: u64, mut call: impl FnMut() -> u64) -> u64 {
    (0..count / 8).map(|_| (0..8).map(|_| call()).sum::<u64>()).sum()
}

fn repeat(count: u64, call: impl FnMut() -> u64) -> Sample {
    Sample::time(|| calls(count, call))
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
    // Each is a function of a user's, whose argument the compiler knows nothing about.
    #[inline(never)]
    fn ours(cx: &Context) -> u64 {
        calls(CALLS, || cx.checkpoint().is_ok().into())
    }
    #[inline(never)]
    fn by_hand(flag: &AtomicBool) -> u64 {
        calls(CALLS, || (!flag.load(Relaxed)).into())
    }
    case.work(CALLS, "call", CALLS)
        .ours(|| attached(|cx| Sample::time(|| ours(black_box(cx)))))
        .peer("a shared flag", || Sample::time(|| by_hand(black_box(&AtomicBool::new(false)))))
        .run();
}

/// Reads a value that an outer call has lent.
fn local(bench: &mut Bench) {
    const CALLS: u64 = 1_000_000;
    static OURS: LocalKey<u64> = LocalKey::new();
    thread_local! {
        static STD: Cell<*const u64> = const { Cell::new(ptr::null()) };
    }

    /// The same behind one call, as anything of a port's is in a build without LTO.
    #[inline(never)]
    fn called() -> *const u64 {
        STD.get()
    }
    fn by_hand(get: impl Fn() -> *const u64) -> Sample {
        STD.set(&1);
        // SAFETY: it points to a constant.
        repeat(CALLS, || black_box(unsafe { get().as_ref() }.map_or(0, |one| *one)))
    }
    if let Some(case) = bench.case("shape.thread.local") {
        let read = || black_box(OURS.with(|one| *one).unwrap_or(0));
        case.work(CALLS, "read", CALLS)
            .ours(|| attached(|cx| OURS.set(cx, &1, || repeat(CALLS, read))))
            .peer("thread_local!", || by_hand(|| STD.get()))
            .reference("floor: one call", || by_hand(called))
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
