//! Starting a thread: the spawner's side in [`launch`], and the new thread's in [`thread_main`].

use core::{
    cell::Cell,
    mem::{ManuallyDrop, MaybeUninit},
    ptr::{self, NonNull},
};

use threadbare_platform::{Spawn, bound};

use super::{
    Config, JoinHandle, Runnable, SpawnCause, SpawnError, State,
    payload::{ErasedPayload, drop_payload_ref, empty_slot},
    raw_handle::{is_exiting_caller, stop_and_join, wait_beyond},
};
use crate::{
    lifecycle::{Claimant, Record},
    port::catch,
    wait::{Context, Local, WaitError},
};

/// A thread's configuration and storage, whatever the kind of its slot.
#[derive(Clone, Copy)]
pub(crate) struct ThreadSpec<'a> {
    pub(crate) config: Config,
    pub(crate) record: &'a Record,
    pub(super) payload: ErasedPayload,
    pub(super) stack: usize,
    pub(super) memory: NonNull<[MaybeUninit<u8>]>,
}

// SAFETY: only the spawner that has claimed the record, and its thread, follow the pointers.
unsafe impl Sync for ThreadSpec<'_> {}

/// Why a spawn failed. The error of an `init` goes separately, through [`SpawnArgs`].
pub(crate) type ErasedCause = SpawnCause<()>;

/// The runnable that goes into a spawn and the errors that come out, without their types.
///
/// The runnable is moved straight from the spawner's variable to its slot, and back if the spawn
/// fails. Passing it by value would leave several copies on the spawner's stack.
pub(crate) struct SpawnArgs {
    runnable: NonNull<()>,
    /// Points to an `Option<R::Error>`, which a failing `init` fills.
    error: *mut (),
    /// Set by a spawn that fails.
    failure: Cell<Option<ErasedCause>>,
}

impl SpawnArgs {
    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Self { runnable: NonNull::dangling(), error: ptr::null_mut(), failure: Cell::new(None) }
    }

    /// Points the arguments at the next runnable to spawn.
    #[inline(always)]
    pub(crate) fn set<R: Runnable>(
        &mut self,
        runnable: &mut R,
        error: &mut Option<R::Error>,
    ) -> &Self {
        self.runnable = NonNull::from_mut(runnable).cast();
        self.error = ptr::from_mut(error).cast();
        self
    }

    /// Returns whether a step of the spawn succeeded, and records the failure if it did not.
    #[inline(always)]
    pub(crate) fn check(&self, step: Result<(), ErasedCause>) -> bool {
        step.map_err(|failure| self.failure.set(Some(failure))).is_ok()
    }

    /// Why the spawn failed.
    ///
    /// # Safety
    ///
    /// The spawn has failed, and `error` is the value of the variable that was passed to `set`.
    #[inline(always)]
    pub(crate) unsafe fn cause<E>(&self, error: Option<E>) -> SpawnCause<E> {
        // SAFETY: the caller's promise. An `init` that fails has stored its error.
        unsafe { self.failure.get().unwrap_unchecked().map_init(|()| error.unwrap_unchecked()) }
    }
}

/// Passes `runnable` to an untyped `spawn`, and turns the outcome into the typed, public result.
///
/// # Safety
///
/// `spawn` either returns the record at which it has [launched](launch) the runnable, or leaves the
/// runnable where it was and records a failure.
#[inline(always)]
pub(super) unsafe fn spawn_with<'a, R: Runnable>(
    config: &Config,
    runnable: R,
    spawn: impl FnOnce(&SpawnArgs) -> Option<&'a Record>,
) -> Result<JoinHandle<'a, R>, SpawnError<R>> {
    let (mut runnable, mut error, mut args) =
        (ManuallyDrop::new(runnable), None, SpawnArgs::empty());
    // SAFETY: the caller's promise.
    unsafe {
        match spawn(args.set(&mut *runnable, &mut error)) {
            Some(record) => Ok(JoinHandle::new(record)),
            None => Err(SpawnError {
                thread: config.name,
                cause: args.cause(error),
                runnable: ManuallyDrop::into_inner(runnable),
            }),
        }
    }
}

/// Claims a record for a thread that `cx` is about to spawn.
pub(super) fn claim(cx: &Context, record: &Record, claimant: Claimant) -> Result<(), ErasedCause> {
    cx.checkpoint().map_err(SpawnCause::Wait)?;
    if !bound::can_block() {
        return Err(SpawnCause::Wait(WaitError::CannotBlock));
    }
    let mut failure = SpawnCause::SlotInUse;
    // SAFETY: blocking is legal, and the claim gives the right to join the slot's detached thread.
    let join = || unsafe {
        if is_exiting_caller(record) {
            return false;
        }
        failure = SpawnCause::Wait(WaitError::TimedOut);
        cx.join(&record.native)
    };
    // SAFETY: blocking is legal. Each kind of slot keeps its record until it is released: a static
    // and a heap slot for ever, and a scope's slot until the scope ends.
    if unsafe { record.claim(claimant, join) } { Ok(()) } else { Err(failure) }
}

/// Claims a static slot, and [launches](launch) a thread in it.
///
/// # Safety
///
/// `spec` is for the type of the runnable in `args`, which is `'static`.
#[inline(never)]
pub(crate) unsafe fn start(cx: &Context, spec: &ThreadSpec<'static>, args: &SpawnArgs) -> bool {
    // SAFETY: the launch follows the claim, and the caller promises the rest.
    args.check(claim(cx, spec.record, Claimant::Unscoped)) && unsafe { launch(cx, spec, args) }
}

/// The argument of [`thread_main`]. It is on the spawner's stack until the thread leaves `Starting`.
struct MainArgs<'a> {
    spec: &'a ThreadSpec<'a>,
    args: &'a SpawnArgs,
}

/// Moves the runnable to its slot, creates the thread and waits for its `init`. After `false` no thread
/// is left, the slot is free, the runnable is back where it was, and `args` holds the failure.
///
/// If the wait ends before `init` does, this cancels the start, stops the thread and goes on waiting,
/// since `init` still borrows the runnable.
///
/// # Safety
///
/// `cx` has just [claimed](claim) the slot. `spec` is for the type of the runnable, and `args` holds no
/// failure. The slot, and all that the runnable borrows, stay valid until the thread is joined.
pub(super) unsafe fn launch(cx: &Context, spec: &ThreadSpec<'_>, args: &SpawnArgs) -> bool {
    let (record, main_args) = (spec.record, MainArgs { spec, args });
    // SAFETY: the claim makes the slot ours, and has checked that blocking is legal. This frame stays
    // until the thread has left `Starting`: nothing unwinds meanwhile, since hooks catch their panics.
    unsafe {
        record.init_settings(&spec.config, spec.stack, Some(spec.payload.into_raw()));
        #[cfg(feature = "stats")]
        record.note_memory(spec.memory);
        spec.payload.move_runnable(args.runnable, spec.payload.address);
        let &ThreadSpec { config: Config { name, priority, affinity, .. }, stack, memory, .. } =
            spec;
        let argument = (&raw const main_args).cast();
        let request =
            Spawn { name, priority, affinity, stack, memory, entry: thread_main, argument };
        if !args.check(bound::spawn(&record.native, &request).map_err(SpawnCause::Port)) {
            empty_slot(record, Some(args.runnable));
            return false;
        }
        let waited = wait_beyond(record, cx, State::Starting);
        let has_left_init = waited.is_ok() || !record.cancel_start();
        if has_left_init && args.failure.get().is_none() {
            return true;
        }
        catch(|| stop_and_join(record, Some(args.runnable), true));
        args.check(waited.map_err(SpawnCause::Wait));
        false
    }
}

/// The entry point of every spawned thread: `init`, `run` and `exit`.
///
/// # Safety
///
/// Called once, on a new thread, with a pointer to [`MainArgs`].
unsafe fn thread_main(main_args: *const ()) {
    let main_args = main_args.cast::<MainArgs<'_>>();
    // SAFETY: the spawner waits until this thread leaves `Starting`.
    let record = unsafe { (*main_args).spec.record };
    let body = |local: &Local<'_>| {
        let cx = &Context::new(local);
        #[cfg(feature = "trace")]
        local.trace_phase("init");
        // SAFETY: `Local::run` has attached this thread, which owns the payload until it drops its
        // reference. The spawner does not look at `args` until the thread has left `Starting`, and the
        // thread does not look at them afterwards.
        unsafe {
            let MainArgs { spec, args } = *main_args;
            if !args.check(configure_and_init(cx, spec, args.error)) {
                return;
            }
            let runs = record.confirm_start();
            record.wake_joiner();
            if runs {
                #[cfg(feature = "trace")]
                local.trace_phase("run");
                let ErasedPayload { address, vtable } = ErasedPayload::of(record);
                (vtable.run)(address, cx);
            }
            record.set_state(State::Stopping);
            #[cfg(feature = "trace")]
            local.trace_phase("exit");
            let ErasedPayload { address, vtable } = ErasedPayload::of(record);
            (vtable.exit)(address, cx, runs);
            // After a cancelled start there is no output, and the spawner takes the runnable back.
            if runs {
                drop_payload_ref(record);
            }
        }
    };
    // SAFETY: this is the record's new thread.
    unsafe {
        Local::run(record, body);
        record.finish();
    }
}

/// Puts the calling thread's wait policy, affinity and priority in force, and calls `init`.
///
/// # Safety
///
/// The caller is attached as the thread of `spec`, and is `Starting`. `error` is from its [`SpawnArgs`].
unsafe fn configure_and_init(
    cx: &Context,
    spec: &ThreadSpec<'_>,
    error: *mut (),
) -> Result<(), ErasedCause> {
    let ThreadSpec { config, record, payload, .. } = spec;
    cx.local.policy.set(config.wait);
    // SAFETY: the caller's promise.
    unsafe {
        bound::configure(&record.native, config.priority, &config.affinity)
            .map_err(SpawnCause::Port)?;
        match catch(|| (payload.vtable.init)(payload.address, cx, error)) {
            Some(true) => Ok(()),
            Some(false) => Err(SpawnCause::Init(())),
            None => Err(SpawnCause::Panicked),
        }
    }
}
