//! The C library refuses a thread, so that the port's own error path runs.

use std::{
    convert::Infallible,
    ffi::{c_int, c_void},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use threadbare::{
    Context, Runnable,
    thread::{PortError, SpawnCause},
};

use crate::{eventually, kernel_threads, until_stopped};

/// The call that counts this down to zero fails.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(0);

type Pointer = *mut c_void;

unsafe extern "C" {
    fn __real_pthread_create(id: Pointer, attr: Pointer, entry: Pointer, arg: Pointer) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_pthread_create(
    id: Pointer,
    attr: Pointer,
    entry: Pointer,
    arg: Pointer,
) -> c_int {
    if COUNTDOWN.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
        return libc::EAGAIN;
    }
    // SAFETY: the caller has the same contract.
    unsafe { __real_pthread_create(id, attr, entry, arg) }
}

static LOG: Mutex<Vec<(&str, usize)>> = Mutex::new(Vec::new());

struct Part(usize);

impl Part {
    fn log(&self, step: &'static str) {
        LOG.lock().unwrap().push((step, self.0));
    }
}

impl Runnable for Part {
    type Output = ();
    type Error = Infallible;

    fn init(&mut self, _: &Context) -> Result<(), Infallible> {
        self.log("init");
        Ok(())
    }

    fn run(&mut self, cx: &Context) {
        until_stopped(cx);
    }

    fn exit(&mut self, _: &Context) {
        self.log("exit");
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.log("drop");
    }
}

threadbare::layout! {
    struct Threads {
        first: Part { stack: 4096 },
        group: [Part; 3] { stack: 4096 },
        last: Part { stack: 4096 },
    }
}

pub fn a_refusal_at_any_place_of_a_layout_leaves_nothing_running(cx: &Context) {
    let start = || Threads::start(cx, Part(0), [1, 2, 3].map(Part), Part(4));
    drop(start().unwrap());
    let threads = kernel_threads();
    let names = [("first", None), ("group", Some(0)), ("group", Some(1)), ("group", Some(2))];
    for (place, name) in names.into_iter().chain([("last", None)]).enumerate() {
        LOG.lock().unwrap().clear();
        COUNTDOWN.store(place + 1, Relaxed);
        let error = start().unwrap_err();
        assert!(matches!(error.cause, SpawnCause::Port(PortError::Exhausted)), "{error}");
        assert_eq!((error.thread.text(), error.thread.number()), name);

        let inits = (0..place).map(|part| ("init", part));
        let exits = (0..place).rev().map(|part| ("exit", part));
        let log = LOG.lock().unwrap().clone();
        assert_eq!(log, Vec::from_iter(inits.chain(exits)));
        eventually(|| kernel_threads() <= threads);

        let (first, group, last) = error.runnables;
        assert!([&first].into_iter().chain(&group).chain([&last]).map(|part| part.0).eq(0..5));
        Threads::start(cx, first, group, last).unwrap().stop(cx).unwrap();
    }
}
