//! One pointer for each attached thread, for a kernel that has no thread-local storage.
//!
//! A port keeps a [`Local`] in its [`Port::Thread`], and gives each call the kernel's id for the
//! calling thread. A search takes the port's lock for one entry at a time, so the time for which it
//! masks interrupts does not grow with the number of threads.

use core::{
    ptr,
    sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed},
};

use crate::Port;

// The port's lock orders every access in this file.
static FIRST: AtomicPtr<Local> = AtomicPtr::new(ptr::null_mut());
/// Tells a search that the entry at which it paused may be gone. The count wraps.
static REMOVALS: AtomicUsize = AtomicUsize::new(0);

/// A thread's entry in the list of attached threads.
#[derive(Debug, Default)]
pub struct Local {
    next: AtomicPtr<Local>,
    id: AtomicUsize,
    pointer: AtomicPtr<()>,
}

impl Local {
    /// Enters the calling thread in the list. It is for [`Port::attach`].
    ///
    /// # Safety
    ///
    /// The caller does not hold the lock of `P`, which is the bound port. The entry is in no list,
    /// and stays in place until the caller has given [`set`](Self::set) a null pointer.
    pub unsafe fn attach<P: Port>(&self, id: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let state = P::lock();
            self.id.store(id, Relaxed);
            self.next.store(FIRST.load(Relaxed), Relaxed);
            FIRST.store(ptr::from_ref(self).cast_mut(), Relaxed);
            P::unlock(state);
        }
    }

    /// The calling thread's pointer, or null. It is for [`Port::current`].
    ///
    /// # Safety
    ///
    /// The caller does not hold the lock of `P`, which is the bound port.
    pub unsafe fn get<P: Port>(id: usize) -> *const () {
        // SAFETY: the caller's promise.
        unsafe { find::<P, _>(id, |_, entry| entry.pointer.load(Relaxed)) }.unwrap_or_default()
    }

    /// Keeps the calling thread's pointer, or for a null one takes the thread off the list. It is for
    /// [`Port::set_current`].
    ///
    /// # Safety
    ///
    /// As for [`get`](Self::get).
    pub unsafe fn set<P: Port>(id: usize, pointer: *const ()) {
        let change = |link: &AtomicPtr<Self>, entry: &Self| {
            entry.pointer.store(pointer.cast_mut(), Relaxed);
            if pointer.is_null() {
                link.store(entry.next.load(Relaxed), Relaxed);
                REMOVALS.store(REMOVALS.load(Relaxed).wrapping_add(1), Relaxed);
            }
        };
        // SAFETY: the caller's promise.
        unsafe { find::<P, _>(id, change) };
    }
}

/// Calls `visit`, under the lock, with the entry for `id` and the link that leads to it.
///
/// # Safety
///
/// The caller does not hold the lock of `P`, which is the bound port.
unsafe fn find<P: Port, T>(id: usize, visit: impl Fn(&AtomicPtr<Local>, &Local) -> T) -> Option<T> {
    let (mut link, mut removals) = (&raw const FIRST, 0);
    loop {
        // SAFETY: an entry is valid while it is in the list. `link` is `FIRST`, or part of an entry
        // that was in the list when `REMOVALS` had the value that it still has.
        unsafe {
            let state = P::lock();
            if REMOVALS.load(Relaxed) != removals {
                (link, removals) = (&raw const FIRST, REMOVALS.load(Relaxed));
            }
            match (*link).load(Relaxed).as_ref() {
                Some(other) if other.id.load(Relaxed) != id => link = &raw const other.next,
                entry => {
                    let result = entry.map(|entry| visit(&*link, entry));
                    P::unlock(state);
                    return result;
                }
            }
            P::unlock(state);
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use core::{cell::RefCell, ptr::NonNull};
    use std::boxed::Box;

    use super::*;
    use crate::{Capabilities, Instant};

    type Intrusion = Box<dyn FnOnce()>;

    std::thread_local! {
        /// What another thread does when the lock has been released so many more times.
        static INTRUDER: RefCell<Option<(u32, Intrusion)>> = const { RefCell::new(None) };
    }

    struct OneCore;

    // SAFETY: one thread uses it, and only its lock.
    unsafe impl Port for OneCore {
        type Thread = ();

        unsafe fn lock() -> usize {
            0
        }
        unsafe fn unlock(_: usize) {
            match INTRUDER.take() {
                Some((0, intrude)) => intrude(),
                Some((wait, intrude)) => INTRUDER.set(Some((wait - 1, intrude))),
                None => {}
            }
        }

        fn capabilities() -> Capabilities {
            unreachable!()
        }
        unsafe fn attach(_: &()) {}
        unsafe fn current() -> *const () {
            unreachable!()
        }
        unsafe fn set_current(_: *const ()) {}
        unsafe fn park(_: &(), _: Option<Instant>) -> u32 {
            unreachable!()
        }
        unsafe fn unpark(_: NonNull<()>) {}
        fn can_block() -> bool {
            unreachable!()
        }
        fn now() -> Instant {
            unreachable!()
        }
    }

    #[test]
    fn a_search_survives_any_thread_that_leaves_at_any_of_its_steps() {
        static ENTRIES: std::sync::LazyLock<[Local; 4]> = std::sync::LazyLock::new(<_>::default);
        let pointer = |id: usize| ptr::without_provenance(id + 100);
        for (leaver, step) in (1..4).flat_map(|leaver| (0..3).map(move |step| (leaver, step))) {
            // SAFETY: the entries are static, and each leaves the list before it enters again.
            unsafe {
                for (id, entry) in ENTRIES.iter().enumerate() {
                    entry.attach::<OneCore>(id);
                    Local::set::<OneCore>(id, pointer(id));
                }
                let leave = move || {
                    Local::set::<OneCore>(leaver, ptr::null());
                    // The memory is put to another use.
                    ENTRIES[leaver].next.store(ptr::null_mut(), Relaxed);
                };
                INTRUDER.set(Some((step, Box::new(leave))));
                assert_eq!(Local::get::<OneCore>(0), pointer(0));
                assert!(Local::get::<OneCore>(leaver).is_null());
                (0..4).for_each(|id| Local::set::<OneCore>(id, ptr::null()));
            }
            assert!(FIRST.load(Relaxed).is_null());
        }
    }
}
