//! The part of a thread that depends on the runnable's type, and the means to handle it without
//! that type, so that firmware has one copy of the code that starts and ends threads.

use core::{
    mem::{ManuallyDrop, MaybeUninit},
    ptr::NonNull,
    sync::atomic::{Ordering, compiler_fence},
};

use threadbare_platform::HOSTED;

use super::Runnable;
#[cfg(feature = "alloc")]
use crate::lifecycle::Record;
use crate::{lifecycle::RawWork, port::catch, wait::Context};

/// What a thread keeps in its slot. It is the thread's until `Stopped`, and then the handle's.
#[repr(C)]
pub(super) struct Payload<R: Runnable> {
    pub(super) runnable: R,
    /// Written by the time that the thread stops, if it entered `run`. `None` if user code panicked.
    pub(super) output: Option<R::Output>,
}

/// The code for one type of [`Payload`].
#[derive(Debug)]
pub(super) struct Code {
    size_of_runnable: usize,
    init: unsafe fn(NonNull<()>, &Context, error: *mut ()) -> bool,
    run: unsafe fn(NonNull<()>, &Context),
    exit: unsafe fn(NonNull<()>, &Context, has_run: bool),
    drop_runnable: unsafe fn(NonNull<()>),
    drop_output: unsafe fn(NonNull<()>),
    /// Only a heap slot has one.
    #[cfg(feature = "alloc")]
    pub(super) pool: Option<&'static Pool>,
}

/// How a heap slot's record goes back to its pool.
#[cfg(feature = "alloc")]
#[derive(Debug)]
pub(super) struct Pool {
    /// Stands for `Record::release`, and also frees the slot's memory.
    pub(super) release: unsafe fn(&Record),
    /// Follows the setting of `DETACHED`.
    pub(super) take_detached: unsafe fn(&Record),
}

#[cfg(feature = "alloc")]
impl Code {
    pub(super) const fn pooled_in(self, pool: &'static Pool) -> Self {
        Self { pool: Some(pool), ..self }
    }
}

/// Each function here needs a `payload` of this type that is the caller's alone.
impl<R: Runnable> Payload<R> {
    pub(super) const CODE: Code = Code {
        size_of_runnable: size_of::<R>(),
        init: Self::init,
        run: Self::run,
        exit: Self::exit,
        // SAFETY: the runnable comes first.
        drop_runnable: |payload| unsafe { payload.cast::<R>().drop_in_place() },
        // SAFETY: the caller knows that it has been written.
        drop_output: |payload| unsafe { Self::output(payload).drop_in_place() },
        #[cfg(feature = "alloc")]
        pool: None,
    };

    /// # Safety
    ///
    /// See the `impl`.
    pub(super) unsafe fn output(payload: NonNull<()>) -> *mut Option<R::Output> {
        // SAFETY: the caller's promise.
        unsafe { &raw mut (*payload.cast::<Self>().as_ptr()).output }
    }

    unsafe fn init(payload: NonNull<()>, cx: &Context, error: *mut ()) -> bool {
        // SAFETY: the caller's promise, and `error` is that of a `Hand` for this type.
        unsafe {
            let Err(why) = payload.cast::<R>().as_mut().init(cx) else { return true };
            error.cast::<Option<R::Error>>().write(Some(why));
        }
        false
    }

    unsafe fn run(payload: NonNull<()>, cx: &Context) {
        // SAFETY: the caller's promise.
        unsafe { Self::output(payload).write(catch(|| payload.cast::<R>().as_mut().run(cx))) }
    }

    unsafe fn exit(payload: NonNull<()>, cx: &Context, has_run: bool) {
        // SAFETY: the caller's promise, and `run` has written the output.
        unsafe {
            if catch(|| payload.cast::<R>().as_mut().exit(&cx.shielded())).is_none() && has_run {
                catch(|| drop(Self::output(payload).replace(None)));
            }
        }
    }
}

/// Room for a [`Payload`] of any type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) payload: NonNull<()>,
    pub(super) code: &'static Code,
}

/// Each `unsafe` method here needs a payload that is the caller's alone, and that holds what the
/// method uses.
impl Work {
    pub(super) const fn at<R: Runnable>(room: NonNull<()>) -> Self {
        Self { payload: room, code: &Payload::<R>::CODE }
    }

    #[inline(always)]
    pub(super) fn into_raw(self) -> RawWork {
        [self.payload, NonNull::from_ref(self.code).cast()]
    }

    /// # Safety
    ///
    /// It came from `into_raw`.
    #[inline(always)]
    pub(super) unsafe fn from_raw([payload, code]: RawWork) -> Self {
        // SAFETY: the caller's promise.
        Self { payload, code: unsafe { code.cast().as_ref() } }
    }

    /// Calls `init`, and returns whether it succeeded. If not, it has filled in the `error`.
    ///
    /// # Safety
    ///
    /// See the `impl`. `error` is that of a spawner of this type.
    #[inline]
    pub(super) unsafe fn init(self, cx: &Context, error: *mut ()) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (self.code.init)(self.payload, cx, error) }
    }

    /// Calls `run`, and writes the output.
    #[inline]
    pub(super) unsafe fn run(self, cx: &Context) {
        // SAFETY: the caller's promise.
        unsafe { (self.code.run)(self.payload, cx) }
    }

    /// Calls `exit`. If that panics and the thread `has_run`, it takes the output away.
    #[inline]
    pub(super) unsafe fn exit(self, cx: &Context, has_run: bool) {
        // SAFETY: the caller's promise.
        unsafe { (self.code.exit)(self.payload, cx, has_run) }
    }

    #[inline]
    pub(super) unsafe fn drop_runnable(self) {
        // SAFETY: the caller's promise.
        unsafe { (self.code.drop_runnable)(self.payload) }
    }

    #[inline]
    pub(super) unsafe fn drop_output(self) {
        // SAFETY: the caller's promise.
        unsafe { (self.code.drop_output)(self.payload) }
    }

    /// Drops both, with nobody to report a panic to.
    #[inline]
    pub(super) unsafe fn discard(self) {
        // SAFETY: the caller's promise.
        unsafe {
            catch(|| self.drop_output());
            catch(|| self.drop_runnable());
        }
    }

    /// Moves a runnable of this type.
    ///
    /// # Safety
    ///
    /// As for `ptr::copy_nonoverlapping`.
    #[inline]
    pub(super) unsafe fn relocate(self, from: NonNull<()>, to: NonNull<()>) {
        // SAFETY: the caller's promise.
        unsafe { copy(from.cast(), to.cast(), self.code.size_of_runnable) }
    }
}

/// # Safety
///
/// As for `ptr::copy_nonoverlapping`.
#[inline(never)]
unsafe fn copy(from: NonNull<MaybeUninit<u8>>, to: NonNull<MaybeUninit<u8>>, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if HOSTED {
            return to.copy_from_nonoverlapping(from, bytes);
        }
        for index in 0..bytes {
            to.add(index).write(from.add(index).read());
            // Or the loop becomes a call of `memcpy`, which is 750 bytes of flash.
            // UNMODELLED SeqCst: it is for the optimiser, and orders nothing between threads.
            compiler_fence(Ordering::SeqCst);
        }
    }
}

/// `ptr::read`, with which the compiler puts the value straight where it is wanted.
///
/// # Safety
///
/// As for that.
#[inline(always)]
pub(crate) unsafe fn take<T>(from: &ManuallyDrop<T>) -> T {
    let mut to = MaybeUninit::<T>::uninit();
    // SAFETY: the caller's promise.
    unsafe {
        copy(NonNull::from_ref(from).cast(), NonNull::from_mut(&mut to).cast(), size_of::<T>());
        to.assume_init()
    }
}
