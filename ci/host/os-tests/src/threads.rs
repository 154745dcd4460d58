//! Names and stacks.

use std::{cell::Cell, fs, hint::black_box, mem, panic};

use threadbare::{
    Context,
    sync::Event,
    thread::{self, Config, PortError, Slot, SpawnCause},
};

use crate::{idle_slot, kernel, launch::cases, on_thread};

cases! {
    names_are_shortened_and_never_dropped [],
    the_stack_asked_for_is_usable_beside_large_thread_locals [],
    a_guard_lies_below_the_stack [],
    a_stack_that_cannot_be_mapped_is_an_error [],
    joining_frees_what_spawning_took [],
    no_panic_unwinds_past_a_thread_that_borrows [],
}

const KIB: usize = 1024;

thread_local! {
    static LARGE: [Cell<u8>; 300 * KIB] = const { [const { Cell::new(0) }; _] };
}

fn names_are_shortened_and_never_dropped(cx: &Context) {
    for (config, shown) in [
        (Config::new("mixer"), "mixer"),
        (Config::new(""), ""),
        (Config::new("exactly-15-long"), "exactly-15-long"),
        (Config::new("sixteen-is-long!"), "sixteen-is-long"),
        (Config::new("background-loader-12"), "background-lo12"),
        (Config::new("background-loader").numbered(7), "background-lo-7"),
        (Config::new("ääääääääää"), "äääääää"),
        (Config::new("音声処理のスレッド3"), "音声処理3"),
        (Config::new("nul\0inside"), "nul?inside"),
    ] {
        let names = |cx: &Context| (kernel::read(kernel::thread_id(), "comm"), cx.name());
        assert_eq!(on_thread(cx, config, names), (shown.into(), config.name));
    }
}

/// Fills frames until they reach `bytes` below `top`.
fn descend(top: usize, bytes: usize) {
    let frame = black_box([1_u8; KIB]);
    if top - frame.as_ptr().addr() < bytes {
        descend(top, bytes);
    }
    black_box(&frame);
}

fn the_stack_asked_for_is_usable_beside_large_thread_locals(cx: &Context) {
    fn fill<const STACK: usize>(cx: &Context) {
        let body = |_: &Context| {
            LARGE.with(|large| large.iter().for_each(|byte| byte.set(7)));
            let top = 0_u8;
            descend((&raw const top).addr(), STACK.max(256 * KIB));
            LARGE.with(|large| black_box(large).iter().all(|byte| byte.get() == 7))
        };
        let slot: &Slot<STACK> = Box::leak(Box::default());
        assert!(slot.spawn(cx, "deep", body).unwrap().join(cx).unwrap().output);
    }
    // In ascending order, so that libc has no larger stack to use again.
    fill::<0>(cx);
    fill::<KIB>(cx);
    fill::<{ 16 * KIB }>(cx);
    fill::<{ 512 * KIB }>(cx);
    fill::<{ 16 * KIB * KIB + 1 }>(cx);
}

/// Each mapping's start, end and permissions.
fn mappings() -> Vec<(usize, usize, String)> {
    let parse = |line: &str| {
        let mut fields = line.split([' ', '-']).map(|hex| usize::from_str_radix(hex, 16));
        let mut address = || fields.next().unwrap().unwrap();
        (address(), address(), line.split(' ').nth(1).unwrap().into())
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

fn a_guard_lies_below_the_stack(cx: &Context) {
    on_thread(cx, "guarded", |_: &Context| {
        let mappings = mappings();
        let here = (&raw const mappings).addr();
        let stack = mappings.iter().position(|&(_, end, _)| here < end).unwrap();
        let (_, end, permissions) = &mappings[stack - 1];
        assert_eq!((*end, permissions.as_str()), (mappings[stack].0, "---p"));
    });
}

fn a_stack_that_cannot_be_mapped_is_an_error(cx: &Context) {
    const GIB: usize = 1 << 30;
    static SLOT: Slot<GIB> = Slot::new();
    let limit = libc::rlimit { rlim_cur: GIB as _, rlim_max: GIB as _ };
    // SAFETY: the limit outlives the call.
    kernel::checked(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }).unwrap();
    // The second attempt shows that the first left the slot free.
    for _ in 0..2 {
        let error = SLOT.spawn(cx, "huge", |_| ()).unwrap_err();
        assert_eq!(error.cause, SpawnCause::Port(PortError::Exhausted));
    }
}

fn joining_frees_what_spawning_took(cx: &Context) {
    let mapped_after = |threads| {
        (0..threads).for_each(|_| on_thread(cx, "brief", |_: &Context| ()));
        mappings().iter().map(|(start, end, _)| end - start).sum::<usize>()
    };
    let before = mapped_after(10);
    assert!(mapped_after(300) < before + 256 * KIB);
}

/// A port that does not catch lets the hook's panic out. One that does lets out the payload's.
fn no_panic_unwinds_past_a_thread_that_borrows(cx: &Context) {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }

    let inside = Event::auto_reset();
    let borrower = |cx: &Context| {
        let stuck = || {
            inside.set();
            loop {
                std::thread::park();
            }
        };
        cx.on_stop::<()>(|| panic::panic_any(Payload), stuck);
    };
    let scope = panic::AssertUnwindSafe(|| {
        thread::scope(|scope| {
            mem::forget(scope.spawn(cx, idle_slot(), "borrower", borrower).unwrap());
            inside.wait(cx).unwrap();
        });
    });
    let mut status = 0;
    // SAFETY: this process has one thread, so its copy may do anything. `status` can be written.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::_exit(panic::catch_unwind(scope).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(libc::WTERMSIG(status), libc::SIGABRT, "the scope ended before its thread");
}
