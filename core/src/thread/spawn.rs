//! Starting a thread, and the life that it leads.

use core::{
    cell::Cell,
    mem::{ManuallyDrop, MaybeUninit},
    ptr::{self, NonNull},
};

use threadbare_platform::{Spawn, bound};

use super::{Config, JoinHandle, Runnable, SpawnCause, SpawnError, Spawned, State, payload::Work};
use crate::{
    lifecycle::{Claim, Record},
    port::catch,
    wait::{Context, Local, WaitError},
};

/// All that it takes to start a thread, whatever the kind of its slot.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) config: Config,
    pub(crate) record: &'a Record,
    pub(super) work: Work,
    pub(super) stack: usize,
    pub(super) memory: NonNull<[MaybeUninit<u8>]>,
}

// SAFETY: only the owner of the record's claim follows the pointers.
unsafe impl Sync for Plan<'_> {}

/// Why a spawn failed. An error of `init` is in the [`Hand`].
pub(super) type Refusal = SpawnCause<()>;

/// What a spawner holds out. The runnable goes straight from there to its slot, and back if it is
/// refused: passing it by value would leave several copies on the spawner's stack.
pub(crate) struct Hand {
    runnable: NonNull<()>,
    /// An `Option` for the error of `init`.
    error: *mut (),
    /// Set by a spawn that fails.
    refusal: Cell<Option<Refusal>>,
}

impl Hand {
    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Self { runnable: NonNull::dangling(), error: ptr::null_mut(), refusal: Cell::new(None) }
    }

    /// Holds out the next runnable.
    #[inline(always)]
    pub(crate) fn hold<R: Runnable>(
        &mut self,
        runnable: &mut R,
        error: &mut Option<R::Error>,
    ) -> &Self {
        (self.runnable, self.error) =
            (NonNull::from_mut(runnable).cast(), ptr::from_mut(error).cast());
        self
    }

    /// Keeps the refusal in `result`, and returns whether there was none.
    #[inline(always)]
    pub(super) fn accepts(&self, result: Result<(), Refusal>) -> bool {
        result.map_err(|refusal| self.refusal.set(Some(refusal))).is_ok()
    }

    /// Why the spawn failed.
    ///
    /// # Safety
    ///
    /// It has failed, and `error` is what it left.
    #[inline(always)]
    pub(crate) unsafe fn cause<E>(&self, error: Option<E>) -> SpawnCause<E> {
        // SAFETY: the caller's promise. An `init` that fails leaves its error.
        unsafe { self.refusal.get().unwrap_unchecked().map_init(|()| error.unwrap_unchecked()) }
    }
}

/// Gives the public shape to a spawn that takes its runnable from a [`Hand`].
///
/// # Safety
///
/// `spawn` returns the record at which it has [launched](launch) the runnable. Or else it leaves
/// that in the hand, with a refusal.
#[inline(always)]
pub(super) unsafe fn hand_over<'a, R: Runnable>(
    config: &Config,
    runnable: R,
    spawn: impl FnOnce(&Hand) -> Option<&'a Record>,
) -> Result<JoinHandle<'a, R>, SpawnError<R>> {
    let (mut runnable, mut error, mut hand) = (ManuallyDrop::new(runnable), None, Hand::empty());
    // SAFETY: the caller's promise.
    unsafe {
        match spawn(hand.hold(&mut *runnable, &mut error)) {
            Some(record) => Ok(JoinHandle::new(record)),
            None => Err(SpawnError {
                thread: config.name,
                cause: hand.cause(error),
                runnable: ManuallyDrop::into_inner(runnable),
            }),
        }
    }
}

/// Claims a record for a thread that `cx` is about to spawn.
pub(super) fn claim(cx: &Context, record: &Record, claim: Claim) -> Result<(), Refusal> {
    cx.checkpoint().map_err(SpawnCause::Wait)?;
    if !bound::can_block() {
        return Err(SpawnCause::Wait(WaitError::CannotBlock));
    }
    let mut refusal = SpawnCause::SlotInUse;
    // SAFETY: blocking is legal, and the claim gives the right to join.
    let join = || unsafe {
        if Spawned(record).is_caller_that_has_left() {
            return false;
        }
        refusal = SpawnCause::Wait(WaitError::TimedOut);
        cx.join(&record.native)
    };
    // SAFETY: blocking is legal. Each kind of slot keeps its record until it is released: a static
    // and a heap slot's for ever, and a scope's until the scope ends.
    if unsafe { record.claim(claim, join) } { Ok(()) } else { Err(refusal) }
}

/// Claims a static slot, and [launches](launch) a thread in it.
///
/// # Safety
///
/// The plan is for the type of the runnable in `hand`, which is `'static`.
#[inline(never)]
pub(crate) unsafe fn start(cx: &Context, plan: &Plan<'static>, hand: &Hand) -> bool {
    // SAFETY: it follows the claim, and the caller promises the rest.
    hand.accepts(claim(cx, plan.record, Claim::Unscoped)) && unsafe { launch(cx, plan, hand) }
}

/// What the spawner lends to the new thread until it leaves `Starting`.
struct Launch<'a> {
    plan: &'a Plan<'a>,
    hand: &'a Hand,
}

/// Moves the runnable from `hand` to its slot, creates the thread and waits for its `init`. After
/// `false` no thread is left, the slot is free, and the runnable is back in `hand` with a refusal.
///
/// If the wait ends before `init` has, it cancels the start, stops the thread and waits on, since
/// `init` holds the runnable.
///
/// # Safety
///
/// `cx` has just [claimed](claim) the slot. The plan is for the type of the runnable, and the hand has
/// no refusal. The slot, and all that the runnable borrows, stay valid until the thread is joined.
pub(super) unsafe fn launch(cx: &Context, plan: &Plan<'_>, hand: &Hand) -> bool {
    let (thread, launch) = (Spawned(plan.record), Launch { plan, hand });
    // SAFETY: the claim makes the slot ours, and has checked that blocking is legal. We stay until the
    // thread has left `Starting`: nothing unwinds meanwhile, since hooks catch their panics.
    unsafe {
        thread.0.describe(&plan.config, plan.stack, Some(plan.work.into_raw()));
        #[cfg(feature = "stats")]
        thread.0.note_memory(plan.memory);
        plan.work.relocate(hand.runnable, plan.work.payload);
        let &Plan { config: Config { name, priority, affinity, .. }, stack, memory, .. } = plan;
        let argument = (&raw const launch).cast();
        let request = Spawn { name, priority, affinity, stack, memory, entry: live, argument };
        if !hand.accepts(bound::spawn(&thread.0.native, &request).map_err(SpawnCause::Port)) {
            thread.vacate(Some(hand.runnable));
            return false;
        }
        let waited = thread.wait(cx, State::Starting);
        let has_left_init = waited.is_ok() || !thread.0.cancel_start();
        if has_left_init && hand.refusal.get().is_none() {
            return true;
        }
        catch(|| thread.recall(Some(hand.runnable), true));
        hand.accepts(waited.map_err(SpawnCause::Wait));
        false
    }
}

/// A thread's whole life.
///
/// # Safety
///
/// Called once, on a new thread, with a `Launch`.
unsafe fn live(launch: *const ()) {
    let launch = launch.cast::<Launch<'_>>();
    // SAFETY: the spawner waits until we leave `Starting`.
    let thread @ Spawned(record) = Spawned(unsafe { (*launch).plan.record });
    let life = |local: &Local<'_>| {
        let cx = &Context::new(local);
        #[cfg(feature = "trace")]
        local.trace_phase("init");
        // SAFETY: `Local::run` has attached us, and the work is ours until we let go. We are still
        // `Starting`, and the spawner does not look at its hand until we are not.
        unsafe {
            let Launch { plan, hand } = *launch;
            if !hand.accepts(prepare(cx, plan, hand.error)) {
                return;
            }
            let runs = record.confirm_start();
            record.wake_joiner();
            if runs {
                #[cfg(feature = "trace")]
                local.trace_phase("run");
                thread.work().run(cx);
            }
            record.enter(State::Stopping);
            #[cfg(feature = "trace")]
            local.trace_phase("exit");
            thread.work().exit(cx, runs);
            // After a cancelled start there is no output, and the spawner takes the runnable back.
            if runs {
                thread.let_go();
            }
        }
    };
    // SAFETY: this is the record's new thread.
    unsafe {
        Local::run(record, life);
        record.finish();
    }
}

/// Puts the calling thread's affinity and priority in force, and calls `init`.
///
/// # Safety
///
/// The caller is attached as the plan's thread, and is `Starting`. `error` is its spawner's.
unsafe fn prepare(cx: &Context, plan: &Plan<'_>, error: *mut ()) -> Result<(), Refusal> {
    let Plan { config, record, work, .. } = plan;
    cx.local.policy.set(config.wait);
    // SAFETY: the caller's promise.
    unsafe {
        bound::configure(&record.native, config.priority, &config.affinity)
            .map_err(SpawnCause::Port)?;
        match catch(|| work.init(cx, error)) {
            Some(true) => Ok(()),
            Some(false) => Err(SpawnCause::Init(())),
            None => Err(SpawnCause::Panicked),
        }
    }
}
