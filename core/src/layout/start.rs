//! Starting a layout, all or nothing.
#![allow(missing_debug_implementations, reason = "only the macro names these types")]

use core::{
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
    ptr::{self, NonNull},
    slice,
};

use super::{Group, Layout, Options, StartError};
use crate::{
    atomic::{const_array, const_fn},
    port::catch,
    thread::{self, Closure, Config, Info, JoinHandle, Runnable, SpawnArgs, ThreadSpec, TypedSlot},
    wait::Context,
};

/// The slots of an entry that is declared as a `D`.
pub struct Slots<D: Declared, const STACK: usize, const N: usize>(
    [TypedSlot<STACK, D::Runnable>; N],
);

impl<D: Declared, const STACK: usize, const N: usize> Slots<D, STACK, N> {
    const_fn! {
        /// Idle slots.
        #[allow(clippy::new_without_default, reason = "it is for statics")]
        pub const fn new() -> Self {
            Self(const_array![TypedSlot::new(); N])
        }
    }

    /// A spec for each slot.
    pub const fn specs(&'static self, options: &Options) -> [Spec<D>; N] {
        let mut specs = [const { MaybeUninit::uninit() }; N];
        let mut number = 0;
        while number < N {
            let config = options.config();
            let config = if D::NUMBERED { config.numbered(number as u16) } else { config };
            specs[number].write(Spec::<D>(self.0[number].spec(config), PhantomData));
            number += 1;
        }
        // SAFETY: each element has been written.
        unsafe { (&raw const specs).cast::<[Spec<D>; N]>().read() }
    }
}

/// The `ThreadSpec` of one thread of an entry that is declared as a `D`. It is a constant.
pub struct Spec<D>(ThreadSpec<'static>, PhantomData<fn(D) -> D>);

/// Starts the threads of one layout, until one fails.
pub struct Starter(SpawnArgs);

/// The thread that did not start, and the error of its `init` if that is why.
pub type Failure<E> = (&'static Config, Option<E>);

impl Starter {
    /// A starter that has started nothing.
    #[inline(always)]
    #[allow(clippy::new_without_default, reason = "only the macro calls it")]
    pub fn new() -> Self {
        Self(SpawnArgs::empty())
    }

    /// # Safety
    ///
    /// No start has failed yet. After `Ok` the runnable has been moved out, so it must not be dropped.
    #[inline(always)]
    unsafe fn start<D: Declared<Runnable = R>, R: Runnable>(
        &mut self,
        cx: &Context,
        Spec(spec, _): &'static Spec<D>,
        runnable: &mut R,
    ) -> Result<JoinHandle<'static, R>, Failure<R::Error>> {
        let mut error = None;
        // SAFETY: the spec is for this type of runnable, which is `'static`.
        unsafe {
            match thread::start(cx, spec, self.0.set(runnable, &mut error)) {
                true => Ok(JoinHandle::new(spec.record)),
                false => Err((&spec.config, error)),
            }
        }
    }

    /// The layout's error.
    ///
    /// # Safety
    ///
    /// The failure came from this starter. Every runnable is back in `runnables`, which the caller
    /// does not use again.
    #[inline(always)]
    pub unsafe fn error<L: Layout>(
        &self,
        (config, error): Failure<L::InitError>,
        runnables: &ManuallyDrop<L::Runnables>,
    ) -> StartError<L> {
        // SAFETY: the caller's promise.
        let (cause, runnables) = unsafe { (self.0.cause(error), thread::take(runnables)) };
        StartError { thread: config.name, cause, runnables }
    }
}

/// An entry's threads, while a later entry may still fail. Dropping it stops and joins them, last
/// first, and puts their runnables back.
pub struct Started<'r, D: Declared> {
    handles: ManuallyDrop<D::Handles>,
    runnables: &'r mut D::Runnables,
    /// Whether the runnables that were moved to the slots are still valid here: see [`Copied`].
    are_copied: bool,
}

impl<D: Declared> Started<'_, D> {
    /// The handles, once every entry has started.
    #[inline(always)]
    pub fn keep(self) -> D::Handles {
        // SAFETY: the original is never dropped.
        unsafe { ptr::read(&*ManuallyDrop::new(self).handles) }
    }
}

impl<D: Declared> Drop for Started<'_, D> {
    #[inline(always)]
    fn drop(&mut self) {
        let (handles, runnables) =
            (D::handles_mut(&mut self.handles), D::runnables(self.runnables));
        for (handle, runnable) in handles.iter_mut().zip(runnables).rev() {
            let to = (!self.are_copied).then_some(NonNull::from_mut(runnable).cast());
            // A result's destructor may panic, and nothing else would end the threads that are left.
            // SAFETY: this is where the thread's runnable came from.
            catch(|| unsafe { handle.raw.stop_and_join(to) });
        }
    }
}

/// `Copied::<R>::VALUE` says whether `R` is a closure that can be copied, as a function can. Running
/// uses a closure up, so a layout that fails to start hands back the original of such a closure.
pub struct Copied<R>(PhantomData<R>);

impl<F: Copy> Copied<Closure<F>> {
    /// Where this `impl` applies, its constant hides the constant of [`NotCopied`].
    pub const VALUE: bool = true;
}

/// What [`Copied`] says of any other runnable.
pub trait NotCopied {
    /// The runnable is moved back from its slot.
    const VALUE: bool = false;
}

impl<R> NotCopied for Copied<R> {}

/// The type that an entry is declared with.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a thread of a layout",
    note = "an entry is a type that implements `Runnable`, or an array of one"
)]
pub trait Declared: Sized + Sealed + 'static {
    /// What each thread runs.
    type Runnable: Runnable + 'static;
    /// The argument of `start`.
    type Runnables;
    /// The field of the layout.
    type Handles;
    /// The most threads that it has.
    const SLOTS: usize;
    /// Whether its threads' names have numbers.
    const NUMBERED: bool;

    /// Starts the threads in order, all or nothing.
    ///
    /// # Safety
    ///
    /// `starter` has not failed. After `Ok`, `runnables` is used or dropped only once the result has
    /// been dropped. `are_copied` is what [`Copied`] says of the runnable.
    unsafe fn start<'r>(
        starter: &mut Starter,
        cx: &Context,
        specs: &'static [Spec<Self>],
        runnables: &'r mut Self::Runnables,
        are_copied: bool,
    ) -> Result<Started<'r, Self>, Failure<<Self::Runnable as Runnable>::Error>>;

    /// The runnables in an argument.
    fn runnables(runnables: &mut Self::Runnables) -> &mut [Self::Runnable];
    /// The handles in a field.
    fn handles(handles: &Self::Handles) -> &[JoinHandle<'static, Self::Runnable>];
    /// The handles in a field, mutably.
    fn handles_mut(handles: &mut Self::Handles) -> &mut [JoinHandle<'static, Self::Runnable>];

    /// Does what dropping the handles would, last first.
    #[inline(always)]
    fn end(handles: &mut Self::Handles) {
        Self::handles_mut(handles).iter_mut().rev().for_each(JoinHandle::end);
    }

    /// The settings of the threads that have not been joined.
    fn infos(handles: &Self::Handles) -> impl Iterator<Item = Info> {
        Self::handles(handles).iter().filter_map(JoinHandle::info)
    }
}

/// Starting relies on what [`Declared`] says, so no other crate may implement it.
pub trait Sealed {}

impl<R: Runnable> Sealed for R {}
impl<R: Runnable, const N: usize> Sealed for [R; N] {}

impl<R: Runnable + 'static> Declared for R {
    type Runnable = R;
    type Runnables = R;
    type Handles = JoinHandle<'static, R>;
    const SLOTS: usize = 1;
    const NUMBERED: bool = false;

    #[inline(always)]
    unsafe fn start<'r>(
        starter: &mut Starter,
        cx: &Context,
        specs: &'static [Spec<R>],
        runnables: &'r mut R,
        are_copied: bool,
    ) -> Result<Started<'r, R>, Failure<R::Error>> {
        // SAFETY: the caller's promise.
        let handle = unsafe { starter.start(cx, &specs[0], runnables) }?;
        Ok(Started { handles: ManuallyDrop::new(handle), runnables, are_copied })
    }

    #[inline(always)]
    fn runnables(runnable: &mut R) -> &mut [R] {
        slice::from_mut(runnable)
    }

    fn handles(handle: &Self::Handles) -> &[Self::Handles] {
        slice::from_ref(handle)
    }

    #[inline(always)]
    fn handles_mut(handle: &mut Self::Handles) -> &mut [Self::Handles] {
        slice::from_mut(handle)
    }
}

impl<R: Runnable + 'static, const N: usize> Declared for [R; N] {
    type Runnable = R;
    type Runnables = Group<R, N>;
    type Handles = Group<JoinHandle<'static, R>, N>;
    const SLOTS: usize = {
        assert!(N <= u16::MAX as usize, "a group has at most 65,535 threads");
        N
    };
    const NUMBERED: bool = true;

    unsafe fn start<'r>(
        starter: &mut Starter,
        cx: &Context,
        specs: &'static [Spec<Self>],
        runnables: &'r mut Group<R, N>,
        are_copied: bool,
    ) -> Result<Started<'r, Self>, Failure<R::Error>> {
        let mut started =
            Started::<Self> { handles: ManuallyDrop::default(), runnables, are_copied };
        for (runnable, spec) in started.runnables.iter_mut().zip(specs) {
            // SAFETY: the caller's promise. There is room for as many handles as runnables.
            unsafe { started.handles.push_unchecked(starter.start(cx, spec, runnable)?) }
        }
        Ok(started)
    }

    fn runnables(runnables: &mut Group<R, N>) -> &mut [R] {
        runnables
    }

    fn handles(handles: &Self::Handles) -> &[JoinHandle<'static, R>] {
        handles
    }

    fn handles_mut(handles: &mut Self::Handles) -> &mut [JoinHandle<'static, R>] {
        handles
    }
}
