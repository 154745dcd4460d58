//! Storage for one thread at a time.

use core::{cell::UnsafeCell, fmt, mem::MaybeUninit, ptr::NonNull};

use threadbare_platform::Stack;

use super::{
    Config, IntoRunnable, JoinHandle, Owned, Runnable, SpawnError, State,
    payload::Payload,
    spawn::{Hand, Refusal, Site, claim, hand_over, spawn},
};
use crate::{
    atomic::const_fn,
    lifecycle::{Claim, Record},
    wait::Context,
};

/// Storage for one thread at a time: `STACK` usable bytes of stack, and `ROOM` bytes for the
/// runnable and its result.
///
/// The default room is 16 words. A runnable that needs more fails the build; [`room_for`] gives the
/// exact size. Under an operating system the slot holds no stack: the system maps a guarded one, of
/// 256 KiB at least.
///
/// ```compile_fail,E0080
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::{Context, thread::Slot};
///
/// static SLOT: Slot<4096> = Slot::new();
/// let table = [0_u8; 1000];
/// threadbare::attach("main", |cx| drop(SLOT.spawn(cx, "big", move |_: &Context| table)));
/// ```
#[repr(C)]
pub struct Slot<const STACK: usize, const ROOM: usize = { 16 * size_of::<usize>() }> {
    // First, because a stack that overflows downwards should not begin with its own record.
    stack: Stack<STACK>,
    room: Room<ROOM>,
    pub(super) record: Record,
}

#[repr(C, align(8))]
struct Room<const BYTES: usize>(UnsafeCell<MaybeUninit<[u8; BYTES]>>);

// SAFETY: only the owner of the record's claim reaches it, and what goes in is `Send`.
unsafe impl<const BYTES: usize> Sync for Room<BYTES> {}

/// The `ROOM` that a [`Slot`] needs for runnables of type `R`: `Slot<4096, { room_for::<Mixer>() }>`.
pub const fn room_for<R: Runnable>() -> usize {
    size_of::<Payload<R>>() + align_of::<Payload<R>>().saturating_sub(align_of::<Room<0>>())
}

/// Fails the build unless `R` fits in `ROOM`. The public functions name it too, so that the
/// compiler points at their caller.
pub(super) struct Fits<R, const ROOM: usize>(R);

impl<R: Runnable, const ROOM: usize> Fits<R, ROOM> {
    pub(super) const CHECKED: () = assert!(
        room_for::<R>() <= ROOM,
        "the runnable and its result do not fit the slot: give it more bytes of room, as in \
         `Slot<STACK, 1024>` or `Slot<STACK, {{ room_for::<R>() }}>`, or capture a reference",
    );
}

impl<const STACK: usize, const ROOM: usize> Slot<STACK, ROOM> {
    const_fn! {
        /// An idle slot. In a `static` it takes no flash.
        pub const fn new() -> Self {
            let room = Room(UnsafeCell::new(MaybeUninit::uninit()));
            Self { stack: Stack::new(), room, record: Record::new() }
        }
    }

    /// The state of the slot's thread, or [`State::Idle`].
    pub fn state(&self) -> State {
        self.record.word().state()
    }

    /// Starts a thread, and returns once its `init` has.
    ///
    /// If `cx` is stopped or times out first, so is the new thread, and this still waits for `init`.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`](super::SpawnCause). The runnable is handed back.
    pub fn spawn<R: Runnable + 'static, K>(
        &'static self,
        cx: &Context,
        config: impl Into<Config>,
        runnable: impl IntoRunnable<K, Runnable = R>,
    ) -> Result<JoinHandle<'static, R>, SpawnError<R>> {
        let () = Fits::<R, ROOM>::CHECKED;
        hand_over(&config.into(), &mut Some(runnable.into_runnable()), |config, hand| {
            self.spawn_from(cx, config, hand)
        })
    }

    /// Starts the runnable in `hand`, or leaves it there.
    pub(crate) fn spawn_from<R: Runnable + 'static>(
        &'static self,
        cx: &Context,
        config: &Config,
        hand: Hand<R>,
    ) -> Result<JoinHandle<'static, R>, Refusal> {
        let site = self.site::<R>(claim(cx, &self.record, Claim::Unscoped)?);
        // SAFETY: the slot and the runnable are `'static`.
        unsafe { spawn(cx, site, config, hand) }
    }

    pub(super) fn site<'a, R: Runnable>(&'a self, owned: Owned<'a>) -> Site<'a> {
        let () = Fits::<R, ROOM>::CHECKED;
        let start = NonNull::from_ref(&self.room).cast::<u8>();
        let align = align_of::<Payload<R>>();
        let padding = if align > align_of::<Room<0>>() { start.align_offset(align) } else { 0 };
        // SAFETY: `room_for` allows for the padding.
        let room = unsafe { start.add(padding) };
        Site { owned, room, stack: STACK, memory: self.stack.memory() }
    }
}

impl<const STACK: usize, const ROOM: usize> Default for Slot<STACK, ROOM> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const STACK: usize, const ROOM: usize> fmt::Debug for Slot<STACK, ROOM> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").field("stack", &STACK).field("state", &self.state()).finish()
    }
}
