//! Starting a layout, all or nothing.
#![allow(missing_debug_implementations, reason = "only the macro names these types")]

use core::{
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
    ptr::{self, NonNull},
    slice,
};

use threadbare_platform::{Affinity, Priority};

use super::{
    Group, Layout, Placement, StartError, declaration::Declaration, supervise::Supervised,
};
use crate::{
    atomic::{const_array, const_fn},
    port::catch,
    thread::{
        self, Config, Direct, Info, JoinHandle, PortError, Runnable, SpawnArgs, SpawnCause,
        ThreadSpec, TypedSlot,
    },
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

    /// A spec for each slot, for the entry `E`.
    pub const fn specs<E: Declaration<Type = D>>(&'static self) -> [Spec<D>; N] {
        let mut specs = [const { MaybeUninit::uninit() }; N];
        let mut number = 0;
        while number < N {
            let config = E::OPTIONS.config();
            let config = if D::NUMBERED { config.numbered(number as u16) } else { config };
            let spec = match E::OPTIONS.is_supervised() {
                true => self.0[number].spec::<Supervised<E>>(config),
                false => self.0[number].spec::<Direct>(config),
            };
            specs[number].write(Spec::<D>(spec, PhantomData));
            number += 1;
        }
        // SAFETY: each element has been written.
        unsafe { (&raw const specs).cast::<[Spec<D>; N]>().read() }
    }
}

/// The `ThreadSpec` of one thread of an entry that is declared as a `D`. It is a constant.
#[repr(transparent)]
pub struct Spec<D>(ThreadSpec<'static>, PhantomData<fn(D) -> D>);

impl<D> Spec<D> {
    #[inline(always)]
    pub(super) fn erase(specs: &[Self]) -> &[ThreadSpec<'static>] {
        // SAFETY: a `Spec` is a transparent `ThreadSpec`.
        unsafe { slice::from_raw_parts(specs.as_ptr().cast(), specs.len()) }
    }
}

/// A priority and an affinity for one thread, in place of its spec's.
type Placed = (Priority, Result<Affinity, PortError>);

/// Returns what places each thread of `E` in turn. It gives `None` where their specs say it all, which
/// is known as the program is built.
#[inline(always)]
fn placer<E: Declaration>(chosen: Option<&Placement>) -> impl FnMut() -> Option<Placed> {
    let placement = chosen.copied().or(E::OPTIONS.spread.then_some(E::OPTIONS.placement()));
    let mut placed = placement.map(|it| (it.priority, it.affinities(E::Type::SLOTS)));
    #[inline(always)]
    move || placed.as_mut().map(|(priority, next_affinity)| (*priority, next_affinity()))
}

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
        placed: Option<Placed>,
    ) -> Result<JoinHandle<'static, R>, Failure<R::Error>> {
        let mut error = None;
        let args = self.0.set(runnable, &mut error);
        // SAFETY: the spec is for this type of runnable, which is `'static`.
        unsafe {
            let has_started = match placed {
                None => thread::start(cx, spec, args),
                Some((priority, Ok(affinity))) => {
                    let mut spec = *spec;
                    spec.config = spec.config.priority(priority).affinity(affinity);
                    thread::start(cx, &spec, args)
                }
                Some((_, Err(refusal))) => args.check(Err(SpawnCause::Port(refusal))),
            };
            if has_started { Ok(JoinHandle::new(spec.record)) } else { Err((&spec.config, error)) }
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
pub struct Started<'r, E: Declaration> {
    handles: ManuallyDrop<<E::Type as Declared>::Handles>,
    runnables: &'r mut <E::Type as Declared>::Runnables,
}

impl<E: Declaration> Started<'_, E> {
    /// The handles, once every entry has started.
    #[inline(always)]
    pub fn keep(self) -> <E::Type as Declared>::Handles {
        for number in 0..E::Type::handles(&self.handles).len() {
            // SAFETY: the layout has started.
            unsafe { Self::release(number, true) };
        }
        // SAFETY: the original is never dropped.
        unsafe { ptr::read(&*ManuallyDrop::new(self).handles) }
    }

    /// Sends a thread on to `run` or to `exit`, if it is held.
    ///
    /// # Safety
    ///
    /// Unless the layout `has_started`, nobody takes the thread's output.
    #[inline(always)]
    unsafe fn release(number: usize, has_started: bool) {
        if E::OPTIONS.hold {
            // SAFETY: the caller's promise.
            unsafe { E::supervisors()[number].release(has_started.then_some(E::OPTIONS.progress)) }
        }
    }
}

impl<E: Declaration> Drop for Started<'_, E> {
    #[inline(always)]
    fn drop(&mut self) {
        let (handles, runnables) =
            (E::Type::handles_mut(&mut self.handles), E::Type::runnables(self.runnables));
        for (number, (handle, runnable)) in handles.iter_mut().zip(runnables).enumerate().rev() {
            // SAFETY: `stop_and_join` only drops an output.
            unsafe { Self::release(number, false) };
            // The original of a runnable that can be copied is still valid.
            let to = (!E::IS_COPIED).then_some(NonNull::from_mut(runnable).cast());
            // A result's destructor may panic, and nothing else would end the threads that are left.
            // SAFETY: this is where the thread's runnable came from.
            catch(|| unsafe { handle.raw.stop_and_join(to) });
        }
    }
}

/// The type that an entry is declared with.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a thread of a layout",
    note = "an entry is a type that implements `Runnable`, `Function` for a closure, or an array of either"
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
    /// been dropped. `E` is as the macro implements it, with specs and supervisors of its own.
    unsafe fn start<'r, E: Declaration<Type = Self>>(
        starter: &mut Starter,
        cx: &Context,
        runnables: &'r mut Self::Runnables,
        placement: Option<&Placement>,
    ) -> Result<Started<'r, E>, Failure<<Self::Runnable as Runnable>::Error>>;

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
    unsafe fn start<'r, E: Declaration<Type = R>>(
        starter: &mut Starter,
        cx: &Context,
        runnables: &'r mut R,
        placement: Option<&Placement>,
    ) -> Result<Started<'r, E>, Failure<R::Error>> {
        // SAFETY: the caller's promise.
        let handle =
            unsafe { starter.start(cx, &E::specs()[0], runnables, placer::<E>(placement)()) }?;
        Ok(Started { handles: ManuallyDrop::new(handle), runnables })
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

    #[inline(always)] // So that a start with no placement links no code for one.
    unsafe fn start<'r, E: Declaration<Type = Self>>(
        starter: &mut Starter,
        cx: &Context,
        runnables: &'r mut Group<R, N>,
        placement: Option<&Placement>,
    ) -> Result<Started<'r, E>, Failure<R::Error>> {
        let mut started = Started::<E> { handles: ManuallyDrop::default(), runnables };
        let mut place = placer::<E>(placement);
        for (runnable, spec) in started.runnables.iter_mut().zip(E::specs()) {
            // SAFETY: the caller's promise. There is room for as many handles as runnables.
            unsafe { started.handles.push_unchecked(starter.start(cx, spec, runnable, place())?) }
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
