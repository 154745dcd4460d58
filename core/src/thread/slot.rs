//! Storage for one thread at a time.

use core::{cell::UnsafeCell, fmt, mem::MaybeUninit, ptr::NonNull};

use threadbare_platform::Stack;

use super::{
    Closure, Config, JoinHandle, Runnable, SpawnError, State,
    payload::{Direct, Driver, ErasedPayload, Payload},
    spawn::{ThreadSpec, spawn_with, start},
};
use crate::{atomic::const_fn, lifecycle::Record, wait::Context};

/// Storage for one thread at a time: `STACK` usable bytes of stack, and `ROOM` bytes for the
/// runnable and its result.
///
/// The default room is 32 words, enough for an end of each of two SPSC channels. A runnable that needs
/// more fails the build; [`room_for`] gives the exact size. Under an operating system the slot holds no
/// stack: the system maps a guarded one, of 256 KiB at least.
///
/// ```compile_fail,E0080
/// # threadbare::port!(threadbare_std::Std);
/// use threadbare::thread::Slot;
///
/// static SLOT: Slot<4096> = Slot::new();
/// let table = [0_u8; 1000];
/// threadbare::attach("main", |cx| drop(SLOT.spawn(cx, "big", move |_| table)));
/// ```
#[repr(transparent)]
pub struct Slot<const STACK: usize, const ROOM: usize = { 32 * size_of::<usize>() }>(
    Storage<STACK, Room<ROOM>>,
);

#[repr(C, align(8))]
struct Room<const BYTES: usize>([u8; BYTES]);

#[repr(C)]
struct Storage<const STACK: usize, T> {
    // First, because a stack that overflows downwards should not overwrite its own record.
    stack: Stack<STACK>,
    room: UnsafeCell<MaybeUninit<T>>,
    record: Record,
}

// SAFETY: only whoever has claimed the record, and its thread, reach the room. A payload is `Send`.
unsafe impl<const STACK: usize, T> Sync for Storage<STACK, T> {}
// SAFETY: as above.
unsafe impl<const STACK: usize, T> Send for Storage<STACK, T> {}

impl<const STACK: usize, T> Storage<STACK, T> {
    const_fn! {
        const fn new() -> Self {
            let room = UnsafeCell::new(MaybeUninit::uninit());
            Self { stack: Stack::new(), room, record: Record::new() }
        }
    }

    /// # Safety
    ///
    /// There is room for an aligned `Payload<R>` after `padding` bytes.
    const unsafe fn spec<R: Runnable, D: Driver<R>>(
        &self,
        config: Config,
        padding: usize,
    ) -> ThreadSpec<'_> {
        // SAFETY: the caller's promise.
        let room = unsafe { NonNull::from_ref(&self.room).byte_add(padding) };
        ThreadSpec {
            config,
            record: &self.record,
            payload: ErasedPayload::at::<R, D>(room.cast()),
            stack: STACK,
            memory: self.stack.memory(),
        }
    }
}

/// A slot for one type of runnable, so that its [`ThreadSpec`] can be a constant.
pub(crate) struct TypedSlot<const STACK: usize, R: Runnable>(Storage<STACK, Payload<R>>);

impl<const STACK: usize, R: Runnable> TypedSlot<STACK, R> {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self(Storage::new())
        }
    }

    pub(crate) const fn spec<D: Driver<R>>(&self, config: Config) -> ThreadSpec<'_> {
        // SAFETY: the room has the type `Payload<R>`.
        unsafe { self.0.spec::<R, D>(config, 0) }
    }
}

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
            Self(Storage::new())
        }
    }

    /// The state of the slot's thread, or [`State::Idle`].
    pub fn state(&self) -> State {
        self.0.record.word().state()
    }

    /// Starts a thread that calls `body`, as [`start`](Self::start) does a runnable.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`](super::SpawnCause). The closure is handed back.
    pub fn spawn<F: FnOnce(&Context) -> T + Send + 'static, T: Send + 'static>(
        &'static self,
        cx: &Context,
        config: impl Into<Config>,
        body: F,
    ) -> Result<JoinHandle<'static, Closure<F>>, SpawnError<Closure<F>>> {
        let () = Fits::<Closure<F>, ROOM>::CHECKED;
        self.start(cx, config, Closure::new(body))
    }

    /// Starts a thread, and returns once its runnable's `init` has.
    ///
    /// If `cx` is stopped or times out first, the new thread is stopped and never enters `run`. This
    /// then waits only for `init`, and for `exit` if `init` succeeds.
    ///
    /// # Errors
    ///
    /// See [`SpawnCause`](super::SpawnCause). The runnable is handed back.
    pub fn start<R: Runnable + 'static>(
        &'static self,
        cx: &Context,
        config: impl Into<Config>,
        runnable: R,
    ) -> Result<JoinHandle<'static, R>, SpawnError<R>> {
        let () = Fits::<R, ROOM>::CHECKED;
        let spec = &self.spec::<R>(config.into());
        // SAFETY: the spec is for `R`, which is `'static`.
        unsafe {
            spawn_with(&spec.config, runnable, |args| start(cx, spec, args).then_some(spec.record))
        }
    }

    pub(super) fn spec<R: Runnable>(&self, config: Config) -> ThreadSpec<'_> {
        let () = Fits::<R, ROOM>::CHECKED;
        let (start, align) = (self.0.room.get().cast::<u8>(), align_of::<Payload<R>>());
        let padding = if align > align_of::<Room<0>>() { start.align_offset(align) } else { 0 };
        // SAFETY: `room_for` allows for the padding.
        unsafe { self.0.spec::<R, Direct>(config, padding) }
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
