//! What the macros know of one entry as the program is built.
#![allow(missing_debug_implementations, reason = "only the macros name these types")]

use core::marker::PhantomData;

use super::{
    Options,
    start::{Declared, Spec},
    supervise::Supervisor,
};
use crate::{
    thread::{Closure, Function, Runnable},
    wait::Context,
};

/// One entry of one layout.
pub trait Declaration: 'static {
    /// The type that it is declared with.
    type Type: Declared;
    /// Its options.
    const OPTIONS: Options;
    /// What [`Facts`] says of its runnable.
    const IS_COPIED: bool;
    /// The same.
    const HAS_FAILED: FailureTest<OutputOf<Self>>;

    /// A spec for each of its slots.
    fn specs() -> &'static [Spec<Self::Type>];
    /// A supervisor for each of its slots, or none if its options need none.
    fn supervisors() -> &'static [Supervisor];
}

/// What each thread of an entry runs.
pub type RunnableOf<E> = <<E as Declaration>::Type as Declared>::Runnable;
/// What that returns.
pub type OutputOf<E> = <RunnableOf<E> as Runnable>::Output;

/// Says whether an output is a failure, if any can be.
pub type FailureTest<T> = Option<fn(&T) -> bool>;

/// Facts about a runnable that no trait states. Where one of the `impl`s below applies, its constant hides
/// that of [`DefaultFacts`].
pub struct Facts<R>(PhantomData<R>);

impl<F: Copy> Facts<Closure<F>> {
    /// Running uses a closure up, so a layout that fails to start hands back the original of one that
    /// can be copied, as a function can.
    pub const IS_COPIED: bool = true;
}

impl<F> Facts<Closure<F>> {
    /// It cannot restart.
    pub const RUNS_ONCE: bool = true;
}

impl<R: Runnable<Output = Result<T, E>>, T, E> Facts<R> {
    /// Whether an output is a failure.
    pub const HAS_FAILED: FailureTest<Result<T, E>> = Some(Result::is_err);
}

/// The [`Facts`] about any other runnable.
pub trait DefaultFacts<R: Runnable> {
    /// The runnable is moved back from its slot.
    const IS_COPIED: bool = false;
    /// It can run again.
    const RUNS_ONCE: bool = false;
    /// Its output tells of no failure.
    const HAS_FAILED: FailureTest<R::Output> = None;
}

impl<R: Runnable> DefaultFacts<R> for Facts<R> {}

/// Converts an argument of `start!` to a `T`, the type of its entry's field.
pub struct Argument<T>(PhantomData<T>);

impl<T> Argument<T> {
    /// Learns the type from a function that picks the field.
    #[inline(always)]
    pub fn of<Named>(_: fn(&Named) -> &T) -> Self {
        Self(PhantomData)
    }
}

impl<T, const ROOM: usize> Argument<Function<T, ROOM>> {
    /// Hides the method of [`Convert`], so that a closure's parameter needs no type.
    #[inline(always)]
    pub fn convert(self, body: impl FnMut(&Context) -> T + Send + 'static) -> Function<T, ROOM> {
        Function::new(body)
    }
}

/// How an [`Argument`] of any other type is converted.
pub trait Convert<T>: Sized {
    /// Converts it as `start` does.
    #[inline(always)]
    fn convert(self, argument: impl Into<T>) -> T {
        argument.into()
    }
}

impl<T> Convert<T> for Argument<T> {}
