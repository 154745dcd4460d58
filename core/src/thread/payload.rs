//! A thread's payload: the runnable and its output, as they lie in a slot.
//!
//! The code that starts and ends threads reaches a payload through a vtable, so that firmware has one
//! copy of that code for all types of runnable.

use core::{
    mem::{ManuallyDrop, MaybeUninit},
    ptr::NonNull,
    sync::atomic::{Ordering, compiler_fence},
};

use threadbare_platform::HOSTED;

use super::Runnable;
use crate::{
    lifecycle::{RawPayload, Record, Word},
    port::catch,
    wait::Context,
};

/// What a thread keeps in its slot. The thread owns it until `Stopped`, and then the handle does.
#[repr(C)]
pub(super) struct Payload<R: Runnable> {
    pub(super) runnable: R,
    /// Written by the time that the thread stops, if it entered `run`. `None` if user code panicked.
    pub(super) output: Option<R::Output>,
}

/// Stands between a thread and its runnable, so that a layout can supervise it.
///
/// # Safety
///
/// `run` never unwinds. It returns `None` only after a panic, or for a thread whose output nobody takes.
pub(crate) unsafe trait Driver<R: Runnable> {
    fn init(runnable: &mut R, cx: &Context) -> Result<(), R::Error>;
    /// A reference for a parameter would make the optimiser spend flash on the runnable's loops.
    ///
    /// # Safety
    ///
    /// The caller has the runnable to itself.
    unsafe fn run(runnable: NonNull<R>, cx: &Context) -> Option<R::Output>;
    fn exit(runnable: &mut R, cx: &Context);
}

/// Calls each method of the runnable once.
pub(crate) struct Direct;

// SAFETY: `catch` never unwinds, and returns `None` only after a panic.
unsafe impl<R: Runnable> Driver<R> for Direct {
    #[inline(always)]
    fn init(runnable: &mut R, cx: &Context) -> Result<(), R::Error> {
        runnable.init(cx)
    }

    #[inline(always)]
    unsafe fn run(mut runnable: NonNull<R>, cx: &Context) -> Option<R::Output> {
        // SAFETY: the caller's promise.
        catch(|| unsafe { runnable.as_mut() }.run(cx))
    }

    #[inline(always)]
    fn exit(runnable: &mut R, cx: &Context) {
        runnable.exit(cx);
    }
}

/// The functions for one type of [`Payload`].
#[derive(Debug)]
pub(super) struct Vtable {
    pub(super) size_of_runnable: usize,
    /// Returns whether `init` succeeded. If not, `error`, an `Option<R::Error>`, holds the reason.
    pub(super) init: unsafe fn(NonNull<()>, &Context, error: *mut ()) -> bool,
    /// Calls `run`, and writes the output.
    pub(super) run: unsafe fn(NonNull<()>, &Context),
    /// If `exit` panics and the thread `has_run`, the output is replaced with `None`.
    pub(super) exit: unsafe fn(NonNull<()>, &Context, has_run: bool),
    pub(super) drop_runnable: unsafe fn(NonNull<()>),
    pub(super) drop_output: unsafe fn(NonNull<()>),
    /// `None` unless the slot is on the heap.
    #[cfg(feature = "alloc")]
    pub(super) pool: Option<&'static PoolVtable>,
}

/// How a heap slot's record goes back to its pool.
#[cfg(feature = "alloc")]
#[derive(Debug)]
pub(super) struct PoolVtable {
    /// Called in place of `Record::release`. It also frees the slot's memory.
    pub(super) release: unsafe fn(&Record),
    /// Called once `DETACHED` is set, so that a later spawn finds and joins the thread.
    pub(super) queue_detached: unsafe fn(&Record),
}

/// Each `unsafe` function here needs a `payload` of this type that nobody but the caller is using.
impl<R: Runnable> Payload<R> {
    pub(super) const fn vtable<D: Driver<R>>() -> Vtable {
        Vtable {
            size_of_runnable: size_of::<R>(),
            init: Self::init::<D>,
            run: Self::run::<D>,
            exit: Self::exit::<D>,
            // SAFETY: `repr(C)` puts the runnable first.
            drop_runnable: |payload| unsafe { payload.cast::<R>().drop_in_place() },
            // SAFETY: the caller knows that the output has been written.
            drop_output: |payload| unsafe { Self::output(payload).drop_in_place() },
            #[cfg(feature = "alloc")]
            pool: None,
        }
    }

    /// # Safety
    ///
    /// See the `impl`.
    pub(super) unsafe fn output(payload: NonNull<()>) -> *mut Option<R::Output> {
        // SAFETY: the caller's promise.
        unsafe { &raw mut (*payload.cast::<Self>().as_ptr()).output }
    }

    unsafe fn init<D: Driver<R>>(payload: NonNull<()>, cx: &Context, error: *mut ()) -> bool {
        // SAFETY: the caller's promise, and `error` points to an `Option<R::Error>`.
        unsafe {
            let Err(why) = D::init(payload.cast().as_mut(), cx) else { return true };
            error.cast::<Option<R::Error>>().write(Some(why));
        }
        false
    }

    unsafe fn run<D: Driver<R>>(payload: NonNull<()>, cx: &Context) {
        // SAFETY: the caller's promise.
        unsafe { Self::output(payload).write(D::run(payload.cast(), cx)) }
    }

    unsafe fn exit<D: Driver<R>>(payload: NonNull<()>, cx: &Context, has_run: bool) {
        // SAFETY: the caller's promise, and `run` has written the output.
        unsafe {
            if catch(|| D::exit(payload.cast().as_mut(), &cx.shielded())).is_none() && has_run {
                catch(|| drop(Self::output(payload).replace(None)));
            }
        }
    }
}

/// A pointer to the room for a [`Payload`] of any type.
#[derive(Clone, Copy, Debug)]
pub(super) struct ErasedPayload {
    pub(super) address: NonNull<()>,
    pub(super) vtable: &'static Vtable,
}

/// Each `unsafe` method here needs a payload that nobody but the caller is using, and in which the
/// runnable or output that the method touches is initialised.
impl ErasedPayload {
    pub(super) const fn at<R: Runnable, D: Driver<R>>(room: NonNull<()>) -> Self {
        Self { address: room, vtable: const { &Payload::<R>::vtable::<D>() } }
    }

    #[inline(always)]
    pub(super) fn into_raw(self) -> RawPayload {
        [self.address, NonNull::from_ref(self.vtable).cast()]
    }

    /// The payload in a record's slot.
    ///
    /// # Safety
    ///
    /// `launch` has been called for the record, and the slot has not been freed since.
    #[inline(always)]
    pub(super) unsafe fn of(record: &Record) -> Self {
        // SAFETY: `launch` stored the result of `into_raw`.
        unsafe {
            let [address, vtable] = record.payload();
            Self { address, vtable: vtable.cast().as_ref() }
        }
    }

    #[inline]
    unsafe fn drop_runnable(self) {
        // SAFETY: the caller's promise.
        unsafe { (self.vtable.drop_runnable)(self.address) }
    }

    #[inline]
    pub(super) unsafe fn drop_output(self) {
        // SAFETY: the caller's promise.
        unsafe { (self.vtable.drop_output)(self.address) }
    }

    /// Moves a runnable of this type.
    ///
    /// # Safety
    ///
    /// As for `ptr::copy_nonoverlapping`.
    #[inline]
    pub(super) unsafe fn move_runnable(self, from: NonNull<()>, to: NonNull<()>) {
        // SAFETY: the caller's promise.
        unsafe { copy(from.cast(), to.cast(), self.vtable.size_of_runnable) }
    }
}

/// Drops one of the payload's two references. The thread has one, which it drops after `run` and `exit`,
/// and the handle has the other, which it drops by detaching. Whichever comes second drops the payload.
///
/// # Safety
///
/// The thread and its handle each call this at most once, and then leave the payload alone.
#[inline(never)]
pub(super) unsafe fn drop_payload_ref(record: &Record) {
    if !record.change_flags(0, Word::PAYLOAD_REF_DROPPED).has(Word::PAYLOAD_REF_DROPPED) {
        return;
    }
    // SAFETY: the thread has written its output, and nobody can claim the slot until `DETACHED` is set.
    unsafe {
        let payload = ErasedPayload::of(record);
        // Nobody is left to report a panic to.
        catch(|| payload.drop_output());
        catch(|| payload.drop_runnable());
        record.change_flags(0, Word::DETACHED);
        #[cfg(feature = "alloc")]
        payload.vtable.pool.inspect(|pool| (pool.queue_detached)(record));
    }
}

/// Moves the runnable `to` a place, or else drops it, and frees the slot.
///
/// # Safety
///
/// As for [`free_slot`]. The runnable is still in the slot, and `to`, if given, is room for it.
#[inline(never)]
pub(crate) unsafe fn empty_slot(record: &Record, to: Option<NonNull<()>>) {
    /// Frees the slot even if the runnable's destructor panics.
    struct FreeOnDrop<'a>(&'a Record);
    impl Drop for FreeOnDrop<'_> {
        fn drop(&mut self) {
            // SAFETY: the caller's promise.
            unsafe { free_slot(self.0) }
        }
    }

    // SAFETY: the caller's promise.
    unsafe {
        let (payload, _guard) = (ErasedPayload::of(record), FreeOnDrop(record));
        match to {
            Some(to) => payload.move_runnable(payload.address, to),
            None => payload.drop_runnable(),
        }
    }
}

/// Makes the slot idle, without dropping its payload.
///
/// # Safety
///
/// The thread has been joined, or `launch` failed to create it. The caller does not use the slot again.
#[inline]
pub(super) unsafe fn free_slot(record: &Record) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(feature = "alloc")]
        if let Some(pool) = ErasedPayload::of(record).vtable.pool {
            return (pool.release)(record);
        }
        record.release();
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
            // Without the fence the loop becomes a call of `memcpy`, which is 750 bytes of flash.
            // UNMODELLED SeqCst: it is for the optimiser, and orders nothing between threads.
            compiler_fence(Ordering::SeqCst);
        }
    }
}

/// Like `ptr::read`, but the compiler puts the value straight where it is wanted, with no temporary.
///
/// # Safety
///
/// As for `ptr::read`.
#[inline(always)]
pub(crate) unsafe fn take<T>(from: &ManuallyDrop<T>) -> T {
    let mut to = MaybeUninit::<T>::uninit();
    // SAFETY: the caller's promise.
    unsafe {
        copy(NonNull::from_ref(from).cast(), NonNull::from_mut(&mut to).cast(), size_of::<T>());
        to.assume_init()
    }
}
