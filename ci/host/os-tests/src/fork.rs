//! The child of a `fork`, in which the thread that forked has a new id and the others are gone.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::mpsc,
    thread,
    time::Duration,
};

use threadbare::{Affinity, Context, CoreSet, Priority, thread::PortError};
use threadbare_platform::bound;

use crate::{
    NEVER,
    kernel::{
        self,
        Schedule::{self, Nice},
    },
    launch::{Start, WATCHDOG_SECONDS, cases},
    on_thread, sleeper,
};

cases! {
    the_childs_settings_are_its_own [Start::SeveralCores, Start::Nice(3)],
    the_child_cannot_change_the_parents_other_threads [Start::SeveralCores, Start::Nice(3)],
    the_childs_defaults_are_not_the_forkers_settings [Start::SeveralCores, Start::Privileged, Start::Nice(3)],
    the_child_never_finds_the_lock_held [],
}

/// Runs `body` in a child, and fails if it panics or hangs there.
fn in_child(body: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: glibc lets the child allocate and spawn, and the child never returns from here.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(WATCHDOG_SECONDS / 2);
            libc::_exit(panic::catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "the child failed");
}

fn own() -> (Schedule, CoreSet) {
    (Schedule::own(), kernel::cores(0))
}

fn the_childs_settings_are_its_own(cx: &Context) {
    let check = |cx: &Context| {
        let before = own();
        let core = before.1.iter().next().unwrap();
        let change = || {
            cx.set_priority(Priority::Lowest).unwrap();
            cx.set_affinity(Affinity::only(core)).unwrap();
            assert_eq!(own(), (Nice(13), CoreSet::one(core)));
            assert_eq!((cx.info().priority, cx.info().cores), (Priority::Lowest, own().1));
        };
        in_child(|| {
            in_child(change);
            assert_eq!(own(), before);
            change();
        });
        assert_eq!(own(), before);
    };
    check(cx);
    on_thread(cx, "forker", check);
}

fn the_child_cannot_change_the_parents_other_threads(cx: &Context) {
    let (thread, id) = sleeper(cx, NEVER);
    in_child(|| {
        assert_eq!(thread.set_priority(Priority::Lowest), Err(PortError::Ended));
        assert_eq!(thread.set_affinity(Affinity::prefer(0)), Err(PortError::Ended));
    });
    assert_eq!((Schedule::of(id), kernel::cores(id)), own());
}

fn the_childs_defaults_are_not_the_forkers_settings(cx: &Context) {
    let defaults = own();
    on_thread(cx, "forker", move |cx: &Context| {
        cx.set_priority(Priority::Low).unwrap();
        cx.set_affinity(Affinity::only(defaults.1.iter().next().unwrap())).unwrap();
        in_child(|| assert_eq!(on_thread(cx, "new", |_: &Context| own()), defaults));
    });
}

fn the_child_never_finds_the_lock_held(cx: &Context) {
    let (held, is_held) = mpsc::channel();
    // SAFETY: the thread releases the lock, and calls the port for nothing else meanwhile.
    let holder = thread::spawn(move || unsafe {
        let state = bound::lock();
        held.send(()).unwrap();
        thread::sleep(Duration::from_millis(200));
        bound::unlock(state);
    });
    is_held.recv().unwrap();
    in_child(|| cx.set_priority(Priority::Low).unwrap());
    holder.join().unwrap();
}
