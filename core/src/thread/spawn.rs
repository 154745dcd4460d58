//! Starting a thread, and the life that it leads.

use core::{
    cell::Cell,
    mem::MaybeUninit,
    ptr::{self, NonNull},
};

use threadbare_platform::{Spawn, bound};

use super::{
    Config, JoinHandle, Owned, Runnable, SpawnCause, SpawnError, State,
    payload::{Payload, Work},
};
use crate::{
    lifecycle::{Claim, Record},
    port::catch,
    wait::{Context, Local, WaitError},
};

/// A claimed slot, whatever its kind.
pub(super) struct Site<'a> {
    pub(super) owned: Owned<'a>,
    /// Large and aligned enough for the `Payload`.
    pub(super) room: NonNull<u8>,
    pub(super) stack: usize,
    pub(super) memory: NonNull<[MaybeUninit<u8>]>,
}

/// Why a spawn failed. An error of `init` is in the [`Hand`].
pub(crate) type Refusal = SpawnCause<()>;

/// What a spawner holds. Passing the runnable by value, and back in an error, would put several
/// copies of it on the spawner's stack.
pub(crate) struct Hand<'h, R: Runnable> {
    /// The spawn takes it, or leaves it here.
    pub(crate) runnable: &'h mut Option<R>,
    pub(crate) error: &'h mut Option<R::Error>,
}

/// `take().unwrap()` as one copy. That would copy a tag inside the value apart from the rest.
#[inline(always)]
pub(super) fn take_whole<T>(place: &mut Option<T>) -> T {
    // SAFETY: the original is overwritten without being dropped.
    unsafe {
        let value = ptr::read(place.as_ref().unwrap());
        ptr::write(place, None);
        value
    }
}

/// Claims a record for a thread that `cx` is about to spawn.
pub(super) fn claim<'a>(
    cx: &Context,
    record: &'a Record,
    claim: Claim,
) -> Result<Owned<'a>, Refusal> {
    cx.checkpoint().map_err(SpawnCause::Wait)?;
    if !bound::can_block() {
        return Err(SpawnCause::Wait(WaitError::CannotBlock));
    }
    // SAFETY: blocking is legal. Each kind of slot keeps its record until it is released: a static
    // and a heap slot's for ever, and a scope's until the scope ends.
    unsafe { record.claim(claim).then(|| Owned::new(record)) }.ok_or(SpawnCause::SlotInUse)
}

/// What the spawner lends to the new thread until it leaves `Starting`.
struct Launch<'a> {
    record: &'a Record,
    config: &'a Config,
    work: NonNull<dyn Work + 'a>,
    /// An `Option` for the error of `init`.
    error: *mut (),
    outcome: Cell<Result<(), Refusal>>,
}

/// Gives the public shape to a spawn that takes its runnable from a [`Hand`].
#[inline(never)]
pub(super) fn hand_over<'a, R: Runnable>(
    config: &Config,
    runnable: &mut Option<R>,
    spawn: impl FnOnce(&Config, Hand<R>) -> Result<JoinHandle<'a, R>, Refusal>,
) -> Result<JoinHandle<'a, R>, SpawnError<R>> {
    let mut error = None;
    spawn(config, Hand { runnable, error: &mut error }).map_err(|refusal| SpawnError {
        thread: config.name,
        cause: refusal.map_init(|()| error.unwrap()),
        runnable: take_whole(runnable),
    })
}

/// Starts the runnable in `hand` at a site, or puts it back.
///
/// # Safety
///
/// The site's memory, and all that `R` borrows, stay valid until the thread has been joined.
pub(super) unsafe fn spawn<'a, R: Runnable>(
    cx: &Context,
    mut site: Site<'a>,
    config: &Config,
    hand: Hand<R>,
) -> Result<JoinHandle<'a, R>, Refusal> {
    let payload = site.room.cast::<Payload<R>>();
    // SAFETY: the claim makes the room ours, and after a failure the payload is ours again.
    unsafe {
        // Straight from one place to the other, with no copy on the stack.
        (&raw mut (*payload.as_ptr()).runnable)
            .copy_from_nonoverlapping(hand.runnable.as_ref().unwrap(), 1);
        ptr::write(hand.runnable, None);
        (&raw mut (*payload.as_ptr()).output).write(None);
        match start(cx, &mut site, config, payload, ptr::from_mut(hand.error).cast()) {
            Ok(()) => Ok(JoinHandle::new(site.owned, payload)),
            Err(refusal) => {
                Payload::vacate(payload, site.owned, Some(hand.runnable));
                Err(refusal)
            }
        }
    }
}

/// Creates the thread and waits for its `init`. After an error, no thread is left.
///
/// If that wait ends early, it stops the thread and waits on, since `init` holds the runnable that
/// the caller must get back.
///
/// # Safety
///
/// As for `spawn`, and `error` suits `work`.
#[inline(never)]
unsafe fn start(
    cx: &Context,
    site: &mut Site<'_>,
    config: &Config,
    work: NonNull<dyn Work + '_>,
    error: *mut (),
) -> Result<(), Refusal> {
    let (&mut Site { stack, memory, ref mut owned, .. }, &Config { name, priority, affinity }) =
        (site, config);
    let record = owned.record;
    record.describe(config, stack);
    let launch = Launch { record, config, work, error, outcome: Cell::new(Ok(())) };
    let argument = (&raw const launch).cast();
    let request = Spawn { name, stack, memory, priority, affinity, entry: live, argument };
    // SAFETY: `claim` checked that blocking is legal, and we stay until the entry has been called.
    unsafe {
        #[cfg(feature = "stats")]
        record.note_memory(memory);
        bound::spawn(&record.native, &request)
    }
    .map_err(SpawnCause::Port)?;
    // Nothing unwinds from here on, while the thread borrows `launch`: hooks catch their panics.
    let waited = owned.wait(cx);
    if waited.is_err() {
        owned.token().stop();
    } else if launch.outcome.get().is_ok() {
        return Ok(());
    }
    // SAFETY: the thread has failed or been stopped, and blocking is legal.
    unsafe { owned.join() };
    waited.map_err(SpawnCause::Wait).and(launch.outcome.get())
}

/// A thread's whole life.
///
/// # Safety
///
/// Called once, on a new thread, with a `Launch`.
unsafe fn live(launch: *const ()) {
    let launch = launch.cast::<Launch<'_>>();
    // SAFETY: the spawner waits until we leave `Starting`.
    let (record, mut work) = unsafe { ((*launch).record, (*launch).work) };
    let life = |local: &Local<'_>| {
        let cx = &Context::new(local);
        #[cfg(feature = "trace")]
        local.trace_phase("init");
        // SAFETY: `Local::run` has attached us, and the work is ours until `Stopped`. We are still
        // `Starting`, and the spawner does not look at the launch until we are not.
        unsafe {
            if let Err(cause) = prepare(cx, &*launch) {
                return (*launch).outcome.set(Err(cause));
            }
            record.enter(State::Running);
            record.joiner.wake();
            #[cfg(feature = "trace")]
            local.trace_phase("run");
            work.as_mut().run(cx);
        }
    };
    // SAFETY: this is the record's new thread. A detached payload has no other owner.
    unsafe {
        Local::run(record, life);
        if !record.finish(false) {
            catch(|| work.drop_in_place());
            record.finish(true);
        }
    }
}

/// Puts the calling thread's affinity and priority in force, and calls `init`.
///
/// # Safety
///
/// The caller is attached as the launched thread, and is `Starting`.
unsafe fn prepare(cx: &Context, launch: &Launch<'_>) -> Result<(), Refusal> {
    let &Launch { record, config, mut work, error, .. } = launch;
    // SAFETY: the caller's promise, and the spawner's that `error` suits `work`.
    unsafe {
        bound::configure(&record.native, config.priority, &config.affinity)
            .map_err(SpawnCause::Port)?;
        match catch(|| work.as_mut().init(cx, error)) {
            Some(true) => Ok(()),
            Some(false) => Err(SpawnCause::Init(())),
            None => Err(SpawnCause::Panicked),
        }
    }
}
