//! Threads that borrow.

use core::{cell::Cell, fmt, iter, marker::PhantomData, ptr};

use threadbare_platform::bound;

use super::{
    Closure, Config, JoinHandle, Runnable, Slot, SpawnError, State, StopToken,
    slot::Fits,
    spawn::{ErasedCause, claim, launch, spawn_with},
};
use crate::{
    atomic::Ordering,
    lifecycle::{Claimant, Record, Word},
    port::must_block,
    wait::Context,
};

/// Spawns threads that may borrow from outside the [`scope`]. It stays on the scope's thread.
pub struct Scope<'scope, 'env: 'scope> {
    /// The slots that the scope holds, newest first.
    newest: Cell<*const Record>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Runs `body`, and then stops and joins whichever of its threads are left, even if their handles
/// were forgotten. Neither stop nor a deadline ends that wait.
///
/// ```
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::thread::{self, Slot};
///
/// let mut samples = [1, 2, 3, 4];
/// let slot: Slot<4096> = Slot::new();
/// threadbare::attach("main", |cx| {
///     thread::scope(|scope| {
///         let mut reverser = scope.spawn(cx, &slot, "reverser", |_| samples.reverse());
///         reverser.as_mut().unwrap().join(cx).unwrap();
///     })
/// });
/// assert_eq!(samples, [4, 3, 2, 1]);
/// ```
///
/// A thread cannot borrow what dies before the scope ends:
///
/// ```compile_fail,E0373
/// use threadbare::{Context, thread::{self, Slot}};
///
/// fn dangle(cx: &Context, slot: &Slot<4096>) {
///     thread::scope(|scope| {
///         let short = 1;
///         core::mem::forget(scope.spawn(cx, slot, "reader", |_| short + 1));
///     })
/// }
/// ```
pub fn scope<'env, T>(body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T) -> T {
    struct EndOnDrop<'a>(&'a Cell<*const Record>);
    impl Drop for EndOnDrop<'_> {
        fn drop(&mut self) {
            // SAFETY: the scope's body is over, and it borrowed its slots for longer than this.
            unsafe { end(self.0.get()) }
        }
    }

    let scope = Scope { newest: Cell::new(ptr::null()), invariant: PhantomData };
    let _end = EndOnDrop(&scope.newest);
    body(&scope)
}

/// The records of the slots that a scope holds.
///
/// # Safety
///
/// `newest` starts a scope's list, whose slots live for `'a`.
unsafe fn records<'a>(newest: *const Record) -> impl Iterator<Item = &'a Record> {
    // SAFETY: the caller's promise. Only the scope's own thread touches the links.
    let follow = |record: *const Record| unsafe { record.as_ref() };
    iter::successors(follow(newest), move |record| follow(record.next.load(Ordering::Relaxed)))
}

/// Stops and joins the scope's threads, and gives up its slots.
///
/// # Safety
///
/// As for `records`, and the scope spawns no more.
unsafe fn end(newest: *const Record) {
    // SAFETY: the caller's promise.
    let all = || unsafe { records(newest) };
    let occupied = || all().filter(|record| !record.word().is_in(State::Idle));
    for record in occupied() {
        if !bound::can_block() {
            must_block();
        }
        StopToken::new(record).stop();
    }
    // A forgotten handle can have been lent to a sibling, so join all before releasing any.
    // SAFETY: nothing else can join them now, and blocking is legal.
    occupied().for_each(|record| unsafe {
        #[cfg(feature = "stats")]
        let _asleep = crate::wait::Local::joining(record);
        bound::join(&record.native)
    });
    // SAFETY: they have been joined.
    occupied().for_each(|record| unsafe { record.release() });
    // The iterator has read a record's link by the time that it yields the record.
    for record in all() {
        record.scope.first().inspect(|scope| scope.store(0, Ordering::Relaxed));
        record.change_flags(Word::SCOPED, 0);
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread that calls `body`, as [`start`](Self::start) does a runnable.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`](super::SpawnCause). The closure is handed back.
    pub fn spawn<
        F: FnOnce(&Context) -> T + Send + 'scope,
        T: Send + 'scope,
        const STACK: usize,
        const ROOM: usize,
    >(
        &'scope self,
        cx: &Context,
        slot: &'scope Slot<STACK, ROOM>,
        config: impl Into<Config>,
        body: F,
    ) -> Result<JoinHandle<'scope, Closure<F>>, SpawnError<Closure<F>>> {
        let () = Fits::<Closure<F>, ROOM>::CHECKED;
        self.start(cx, slot, config, Closure::new(body))
    }

    /// Starts a thread in `slot`, as [`Slot::start`] does.
    ///
    /// The scope holds the slot from now until it ends, and may use it again after a join.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`](super::SpawnCause). The runnable is handed back.
    pub fn start<R: Runnable + 'scope, const STACK: usize, const ROOM: usize>(
        &'scope self,
        cx: &Context,
        slot: &'scope Slot<STACK, ROOM>,
        config: impl Into<Config>,
        runnable: R,
    ) -> Result<JoinHandle<'scope, R>, SpawnError<R>> {
        let () = Fits::<R, ROOM>::CHECKED;
        let spec = &slot.spec::<R>(config.into());
        // SAFETY: the spec is for `R`. The slot is in the list, so the scope's end joins the thread
        // within `'scope`.
        unsafe {
            spawn_with(&spec.config, runnable, |args| {
                (args.check(self.claim(cx, spec.record)) && launch(cx, spec, args))
                    .then_some(spec.record)
            })
        }
    }

    /// Claims a slot, and adds it to the scope's list unless it is there already.
    fn claim(&self, cx: &Context, record: &'scope Record) -> Result<(), ErasedCause> {
        if self.holds(record) {
            return claim(cx, record, Claimant::OwningScope);
        }
        claim(cx, record, Claimant::NewScope)?;
        record.scope.first().inspect(|it| it.store(ptr::from_ref(self).addr(), Ordering::Relaxed));
        record.next.store(self.newest.replace(record).cast_mut(), Ordering::Relaxed);
        Ok(())
    }

    fn holds(&self, record: &Record) -> bool {
        match record.scope.first() {
            // Relaxed: only this scope stores this address. An earlier scope at the same address
            // cleared the field as it ended.
            Some(scope) => scope.load(Ordering::Relaxed) == ptr::from_ref(self).addr(),
            None => {
                // SAFETY: each slot in the list is borrowed for `'scope`.
                let mut held = unsafe { records(self.newest.get()) };
                record.has_flag_relaxed(Word::SCOPED) && held.any(|held| ptr::eq(held, record))
            }
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
