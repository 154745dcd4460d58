//! Telling an outside profiler of each task.

use core::{ptr, sync::atomic::Ordering};

use crate::atomic::GlobalPtr;

/// What an outside profiler, such as Tracy, is told of each task, graph node, fork and poll of a coroutine. Both are called
/// on the thread that runs it, and pairs nest. Neither may panic.
#[derive(Clone, Copy, Debug)]
pub struct Profiler {
    /// It begins, and has this name.
    pub begin: fn(&'static str),
    /// The innermost ends.
    pub end: fn(),
}

static PROFILER: GlobalPtr<Profiler> = GlobalPtr::new(ptr::null_mut());

/// Sets the program's profiler, whether or not a trace is being recorded. A task that has begun ends with the profiler that
/// it began with.
///
/// ```
/// use threadbare::trace::{self, Profiler};
///
/// trace::set_profiler(Some(&Profiler { begin: |name| println!("begin {name}"), end: || println!("end") }));
/// ```
pub fn set_profiler(profiler: Option<&'static Profiler>) {
    // UNMODELLED Release: models do not see a `static`. It pairs with `current`.
    PROFILER.store(profiler.map_or(ptr::null(), ptr::from_ref).cast_mut(), Ordering::Release);
}

#[inline]
pub(crate) fn current() -> Option<&'static Profiler> {
    // SAFETY: only `'static` references are stored.
    // UNMODELLED Acquire: as in `set_profiler`.
    unsafe { PROFILER.load(Ordering::Acquire).as_ref() }
}
