//! Starting a thread, and the life that it leads.

use core::{mem::MaybeUninit, ptr::NonNull};

use threadbare_platform::{Spawn, bound};

use super::{Config, JoinHandle, Owned, PortError, Runnable, SpawnCause, SpawnError, State};
use crate::{
    lifecycle::{Claim, Record},
    port::{catch, must_block},
    wait::{Context, Local, WaitError},
};

/// What a thread keeps in its slot. It is the thread's until `Stopped`, and then the handle's.
pub(super) struct Payload<R: Runnable> {
    pub(super) runnable: R,
    /// Still `None` at the end if user code panicked.
    pub(super) output: Option<R::Output>,
}

impl<R: Runnable> Payload<R> {
    /// Moves the runnable to `hand` or drops it in place, frees the slot, and returns the result.
    ///
    /// # Safety
    ///
    /// The payload is that of the owned thread, which has been joined or was never made.
    pub(super) unsafe fn vacate(
        payload: NonNull<Self>,
        owned: Owned<'_>,
        hand: Option<&mut Option<R>>,
    ) -> Option<R::Output> {
        /// Frees the slot even if the runnable's destructor panics.
        struct Vacating<'a>(Owned<'a>);
        impl Drop for Vacating<'_> {
            fn drop(&mut self) {
                // SAFETY: the caller's promise, and the payload has been moved out or dropped.
                unsafe { self.0.release() }
            }
        }

        let _vacating = Vacating(owned);
        // SAFETY: the caller's promise. Each field is taken once.
        unsafe {
            let runnable = &raw mut (*payload.as_ptr()).runnable;
            let output = (&raw const (*payload.as_ptr()).output).read();
            match hand {
                Some(hand) => *hand = Some(runnable.read()),
                None => runnable.drop_in_place(),
            }
            output
        }
    }
}

/// A claimed slot, whatever its kind.
pub(super) struct Site<'a> {
    pub(super) owned: Owned<'a>,
    /// Large and aligned enough for the `Payload`.
    pub(super) room: NonNull<u8>,
    pub(super) stack: usize,
    pub(super) memory: NonNull<[MaybeUninit<u8>]>,
}

/// Claims a record for a thread that `cx` is about to spawn.
pub(super) fn claim<'a, E>(
    cx: &Context,
    record: &'a Record,
    claim: Claim,
) -> Result<Owned<'a>, SpawnCause<E>> {
    cx.checkpoint().map_err(SpawnCause::Wait)?;
    if !bound::can_block() {
        return Err(SpawnCause::Wait(WaitError::CannotBlock));
    }
    // SAFETY: blocking is legal. Each kind of slot keeps its record until it is released: a static
    // and a heap slot's for ever, and a scope's until the scope ends.
    unsafe { record.claim(claim).then(|| Owned::new(record)) }.ok_or(SpawnCause::SlotInUse)
}

/// What the spawner lends to the new thread until it leaves `Starting`.
struct Launch<'a, R: Runnable> {
    record: &'a Record,
    config: *const Config,
    payload: NonNull<Payload<R>>,
    failure: *mut Option<SpawnCause<R::Error>>,
}

/// Gives the public shape to a spawn that takes its runnable from an `Option`.
pub(super) fn hand_over<'a, R: Runnable>(
    config: Config,
    runnable: R,
    spawn: impl FnOnce(&Config, &mut Option<R>) -> Result<JoinHandle<'a, R>, SpawnCause<R::Error>>,
) -> Result<JoinHandle<'a, R>, SpawnError<R>> {
    let mut hand = Some(runnable);
    spawn(&config, &mut hand).map_err(|cause| SpawnError {
        thread: config.name,
        cause,
        runnable: hand.take().unwrap(),
    })
}

/// Starts the runnable in `hand` at a site, or puts it back. Passing it by value, and back in an
/// error, would put several copies of it on the spawner's stack.
///
/// # Safety
///
/// The site's memory, and all that `R` borrows, stay valid until the thread has been joined.
pub(super) unsafe fn spawn<'a, R: Runnable>(
    cx: &Context,
    mut site: Site<'a>,
    config: &Config,
    hand: &mut Option<R>,
) -> Result<JoinHandle<'a, R>, SpawnCause<R::Error>> {
    let payload = site.room.cast::<Payload<R>>();
    let mut failure = None;
    let launch = Launch { record: site.owned.record, config, payload, failure: &raw mut failure };
    // SAFETY: the claim makes the room ours. `start` returns after the thread is done with `launch`.
    let started = unsafe {
        payload.write(Payload { runnable: hand.take().unwrap(), output: None });
        start(cx, &mut site, config, live::<R>, (&raw const launch).cast())
    };
    let cause = match (started, failure) {
        // SAFETY: the thread runs on this payload.
        (Ok(Ok(())), None) => return Ok(unsafe { JoinHandle::new(site.owned, payload) }),
        (Err(error), _) => SpawnCause::Port(error),
        (Ok(Err(error)), _) => SpawnCause::Wait(error),
        (Ok(Ok(())), Some(cause)) => cause,
    };
    // SAFETY: any thread has been stopped or has failed, and once it is joined the payload is ours.
    unsafe {
        if started.is_ok() {
            site.owned.join();
        }
        Payload::vacate(payload, site.owned, Some(hand));
    }
    Err(cause)
}

/// Creates the thread and waits for its `init`. If that wait ends early, it stops the thread and
/// waits on, since `init` holds the runnable that the caller must get back.
///
/// # Safety
///
/// As for `spawn`, and `argument` suits `entry`.
#[inline(never)]
unsafe fn start(
    cx: &Context,
    site: &mut Site<'_>,
    config: &Config,
    entry: unsafe fn(*const ()),
    argument: *const (),
) -> Result<Result<(), WaitError>, PortError> {
    /// A stop hook that panics while we wait must not unwind past what the thread borrows.
    struct Lent;
    impl Drop for Lent {
        fn drop(&mut self) {
            must_block();
        }
    }

    let (&mut Site { stack, memory, .. }, &Config { name, priority, affinity }) =
        (&mut *site, config);
    let owned = &mut site.owned;
    owned.record.describe(config, stack);
    let request = Spawn { name, stack, memory, priority, affinity, entry, argument };
    // SAFETY: `claim` checked that blocking is legal, and we stay until the entry has been called.
    unsafe { bound::spawn(&owned.record.native, &request) }?;
    let lent = Lent;
    let waited = owned.wait(cx);
    if waited.is_err() {
        owned.token().stop();
        owned.wait(&cx.uninterruptible()).unwrap_or_else(|_| must_block());
    }
    core::mem::forget(lent);
    Ok(waited)
}

/// Puts the calling thread's affinity and priority in force.
///
/// # Safety
///
/// The caller is attached as the record's thread.
#[inline(never)]
unsafe fn configure(record: &Record, config: &Config) -> Result<(), PortError> {
    // SAFETY: the caller's promise.
    unsafe {
        bound::set_affinity(&record.native, &config.affinity)?;
        bound::set_priority(&record.native, config.priority)
    }
}

/// A thread's whole life.
///
/// # Safety
///
/// Called once, on a new thread, with a `Launch<R>`.
unsafe fn live<R: Runnable>(launch: *const ()) {
    // SAFETY: the spawner waits until we leave `Starting`.
    let Launch { record, config, payload, failure } = unsafe { launch.cast::<Launch<R>>().read() };
    let life = |local: &Local<'_>| {
        let cx = &Context::new(local);
        // SAFETY: the payload is ours until `Stopped`.
        let Payload { runnable, output } = unsafe { &mut *payload.as_ptr() };
        // SAFETY: `Local::run` has attached us, and the spawner still waits.
        let ready =
            unsafe { configure(record, &*config) }.map_err(SpawnCause::Port).and_then(|()| {
                catch(|| runnable.init(cx)).ok_or(SpawnCause::Panicked)?.map_err(SpawnCause::Init)
            });
        if let Err(cause) = ready {
            // SAFETY: we are still `Starting`, and the spawner does not look until we are not.
            return unsafe { failure.write(Some(cause)) };
        }
        record.enter(State::Running);
        record.joiner.wake();
        *output = catch(|| runnable.run(cx));
        record.enter(State::Stopping);
        if catch(|| runnable.exit(&cx.shielded())).is_none() {
            catch(|| drop(output.take()));
        }
    };
    // SAFETY: this is the record's new thread. A detached payload has no other owner.
    unsafe {
        Local::run(record, life);
        if !record.finish(false) {
            catch(|| payload.drop_in_place());
            record.finish(true);
        }
    }
}
