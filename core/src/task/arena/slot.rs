//! One task's storage.
//!
//! Slots are `'static` and all that threads share in them is atomic, so a stale pointer is safe to read.
//! What it shows is certain only to a thread that has a reference to the slot, or has claimed it.

use core::{fmt, ptr};

use super::{
    inline::Inline,
    refs::Refs,
    state::{AtomicState, EDGES, Phase, State},
};
use crate::{
    atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::*, UnsafeCell, const_array, const_fn},
    wait::Context,
};

/// Runs the closure in a slot, with the state that a named thread lends, or drops it given `None`.
///
/// Its contract: the caller has claimed the slot, which holds what was stored with this call. The state is
/// the caller's alone, and of the type that the slot's target and kind call for. The call takes the closure
/// out, so it is the last, unless a coroutine's poll is pending or panics.
pub(crate) type Call = unsafe fn(&'static Slot, Option<(&Context, *mut ())>);

/// An atomic `Option<&Slot>`.
pub(crate) struct SlotPtr(AtomicPtr<Slot>);

impl SlotPtr {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()))
        }
    }

    #[inline]
    fn raw(slot: Option<&'static Slot>) -> *mut Slot {
        slot.map_or(ptr::null_mut(), |slot| ptr::from_ref(slot).cast_mut())
    }

    /// Acquire: pairs with each write, so that the slot is seen as its writer left it.
    #[inline]
    pub(crate) fn get(&self) -> Option<&'static Slot> {
        // SAFETY: only `'static` slots are stored.
        // UNMODELLED Acquire: each reader in a model also acquires by a reference, a claim or a fence.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub(crate) fn is(&self, slot: &Slot) -> bool {
        self.get().is_some_and(|own| ptr::eq(own, slot))
    }

    #[inline]
    pub(crate) fn set(&self, slot: Option<&'static Slot>) {
        // UNMODELLED Release: as in `get`, which it pairs with.
        self.0.store(Self::raw(slot), Release);
    }

    /// Swaps in a slot. Whoever finds that here also finds the old one in `copy`.
    #[inline]
    pub(crate) fn swap_noting(&self, slot: &'static Slot, copy: &Self) -> Option<&'static Slot> {
        let note = |old| {
            copy.0.store(old, Relaxed);
            Some(Self::raw(Some(slot)))
        };
        // SAFETY: as in `get`.
        // UNMODELLED Acquire, Release: a spawn fences just after it, and loom's fence orders more than it must.
        unsafe { self.0.fetch_update(AcqRel, Relaxed, note).ok()?.as_ref() }
    }

    /// Empties it if it has this slot, which the caller holds.
    #[inline]
    pub(crate) fn clear_if(&self, slot: &'static Slot) -> bool {
        // Release: pairs with `swap_noting`.
        // UNMODELLED Release: the task's completion has fenced just before.
        self.0.compare_exchange(Self::raw(Some(slot)), ptr::null_mut(), Release, Relaxed).is_ok()
    }
}

struct Work {
    call: Option<Call>,
    /// The closure, and then the result.
    value: Inline,
    #[cfg(feature = "trace")]
    name: Option<&'static str>,
}

/// Storage for one task of a [`Scheduler`](crate::task::Scheduler).
#[repr(C)]
#[cfg_attr(all(target_has_atomic = "64", target_pointer_width = "64"), repr(align(64)))]
pub struct Slot {
    pub(crate) state: AtomicState,
    /// The serial number of the task that it belongs to, or 0 if it belongs directly to its thread.
    pub(crate) parent: AtomicU32,
    pub(crate) refs: Refs,
    /// Where it runs: see `Target`.
    pub(crate) target: AtomicPtr<()>,
    /// The id of the thread that it belongs to, or 0 if it was spawned by no attached thread.
    pub(crate) owner: AtomicUsize,
    /// The `Fork` of forked work, and otherwise the task's `TaskGroup` or null.
    pub(crate) group: AtomicPtr<()>,
    /// For forked work, the slot that its forker was running. Otherwise the link of any list that has it.
    pub(crate) next: SlotPtr,
    /// The spawner's until the task is launched, then its claimant's, and then its handle's.
    work: UnsafeCell<Work>,
    /// Its prerequisites. Each is cleared before that slot can be reused.
    pub(crate) edges: [SlotPtr; EDGES],
    /// For each edge, the number of the next in the prerequisite's list, or 0.
    pub(super) next_edges: [AtomicU32; EDGES],
    /// The number that its last claimant gave it.
    pub(super) serial: AtomicU32,
    /// The link of the list that `RAISING` puts it in.
    pub(crate) next_raised: SlotPtr,
    /// The last search to pass it, and the slot from which that came. Both are under the waits' mutex.
    pub(crate) search: AtomicUsize,
    pub(crate) reached_from: SlotPtr,
    /// Those that await or select on its completion.
    #[cfg(feature = "async")]
    pub(crate) awaiters: crate::wait::WaitList,
    /// How a trace knows a spawned closure, and otherwise 0.
    #[cfg(feature = "trace")]
    pub(crate) trace_id: AtomicUsize,
    /// A word of the arena's bit sets, which has nothing to do with this task.
    pub(super) bits: AtomicUsize,
}

// SAFETY: `work` has one owner at a time, and holds only what is `Send`. It changes hands with a Release
// and an Acquire of `state` or of `refs`.
unsafe impl Sync for Slot {}

/// The right to a slot's closure.
#[must_use = "a claimed task has to be run, dropped or put back"]
pub(crate) struct Claim {
    pub(crate) slot: &'static Slot,
    /// The state in which it was claimed.
    pub(crate) state: State,
}

impl Slot {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self {
                state: AtomicState::new(),
                serial: AtomicU32::new(0),
                refs: Refs::new(),
                target: AtomicPtr::new(ptr::null_mut()),
                owner: AtomicUsize::new(0),
                group: AtomicPtr::new(ptr::null_mut()),
                next: SlotPtr::new(),
                work: UnsafeCell::new(Work {
                    call: None,
                    value: Inline::EMPTY,
                    #[cfg(feature = "trace")]
                    name: None,
                }),
                edges: const_array![SlotPtr::new(); EDGES],
                next_edges: const_array![AtomicU32::new(0); EDGES],
                parent: AtomicU32::new(0),
                next_raised: SlotPtr::new(),
                search: AtomicUsize::new(0),
                reached_from: SlotPtr::new(),
                #[cfg(feature = "async")]
                awaiters: crate::wait::WaitList::new(),
                #[cfg(feature = "trace")]
                trace_id: AtomicUsize::new(0),
                bits: AtomicUsize::new(0),
            }
        }
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        self.refs.outcome().is_some()
    }

    /// Claims it, if it is ready in a state that `suits`.
    #[inline(always)]
    pub(crate) fn claim(&'static self, suits: impl Fn(State) -> bool) -> Option<Claim> {
        let start = |state: State| {
            let running = state.with_phase(Phase::Running).with(State::STARTED);
            (state.is_in(Phase::Ready) && suits(state)).then_some(running.without(State::WOKEN))
        };
        self.state.update(start).map(|(state, _)| Claim { slot: self, state })
    }

    /// Gives it a closure.
    ///
    /// # Safety
    ///
    /// The slot is new, and the caller's.
    #[inline]
    pub(crate) unsafe fn fill<F>(&self, closure: F, call: Call) {
        self.work.with_mut(|work| {
            // SAFETY: the caller's promise.
            let work = unsafe { &mut *work };
            work.call = Some(call);
            work.value.put(closure);
        });
    }

    /// Calls the closure, or drops it given `None`.
    ///
    /// # Safety
    ///
    /// The contract of a [`Call`].
    #[inline]
    pub(crate) unsafe fn call(&'static self, with: Option<(&Context, *mut ())>) {
        // SAFETY: the caller's promise.
        unsafe { self.work.with(|work| (*work).call).inspect(|call| call(self, with)) };
    }

    /// Takes the closure, and leaves for the handle whatever `invoke` makes of it.
    ///
    /// # Safety
    ///
    /// The caller has claimed the slot, which holds an `F`.
    #[inline]
    pub(crate) unsafe fn consume<F, T>(&self, invoke: impl FnOnce(F) -> Option<T>) {
        // SAFETY: the caller's promise. The storage is ours until a handle is offered the value, or the
        // task is complete.
        unsafe {
            let Some(value) = invoke(self.take()) else { return };
            self.work.with_mut(|work| (*work).value.put(value));
            if Inline::must_drop::<T>() && self.state.set(State::HAS_VALUE).has(State::DETACHED) {
                drop(self.take::<T>());
            }
        }
    }

    /// # Safety
    ///
    /// The storage is the caller's, and holds a `T`, which is not used again.
    #[inline(always)]
    pub(crate) unsafe fn take<T>(&self) -> T {
        // SAFETY: the caller's promise.
        self.work.with_mut(|work| unsafe { (*work).value.take() })
    }

    /// # Safety
    ///
    /// The storage holds a `T`, and nobody writes it meanwhile.
    #[cfg(feature = "async")]
    #[inline(always)]
    pub(crate) unsafe fn peek<T: Copy>(&self) -> T {
        const { assert!(!Inline::must_drop::<T>()) };
        // SAFETY: the caller's promise, and a `T` is stored in place.
        self.work.with(|work| unsafe { (&raw const (*work).value).cast::<T>().read() })
    }
}

#[cfg(feature = "trace")]
impl Slot {
    /// Names a task in traces.
    ///
    /// # Safety
    ///
    /// The slot is new, and the caller's.
    pub(crate) unsafe fn set_name(&self, name: &'static str) {
        self.trace_id.store(crate::probe::session::task_ids(1), Relaxed);
        // SAFETY: the caller's promise.
        self.work.with_mut(|work| unsafe { (*work).name = Some(name) });
    }

    /// Records that this task needs another. The caller holds both.
    pub(crate) fn trace_need(&self, prerequisite: &Self) {
        use crate::probe::ring::{Kind, Subject};
        let [task, prerequisite] = [self, prerequisite].map(|slot| slot.trace_id.load(Relaxed));
        if prerequisite != 0 {
            crate::wait::Local::trace_here(Kind::Dependency, Subject::Task(prerequisite), task);
        }
    }
}

#[cfg(feature = "stats")]
impl Claim {
    /// Shows the caller as running the task, until the result is dropped.
    #[inline]
    pub(crate) fn span<'a>(&self, cx: &'a Context) -> crate::wait::Span<'a> {
        #[cfg(feature = "trace")]
        if let id @ 1.. = self.slot.trace_id.load(Relaxed) {
            // SAFETY: the claim makes the work ours.
            let name = self.slot.work.with(|work| unsafe { (*work).name });
            return cx.local.task(name.unwrap_or(""), id);
        }
        cx.local.task("fork", 0)
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}
