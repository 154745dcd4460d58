//! Several completions at once, and waiting for them.

use super::{Completion, Task, Trigger};
use crate::{
    task::{
        TaskError,
        arena::Slot,
        queue::{Held, SchedulerView},
        run::Lent,
        wait::{Goals, Mode, Waiter},
    },
    wait::Context,
};

/// One or more things that have a [`Completion`]: one alone, a reference to a slice or an array of
/// them, an array, or a tuple of up to six.
///
/// Each is a completion, a [`Task`], a [`Trigger`], a reference to one, or an `Option` of one, where
/// `None` counts as complete.
#[doc(alias = "FGraphEventArray")]
pub trait Completions: sealed::Many {}
impl<C: sealed::Many + ?Sized> Completions for C {}

mod sealed {
    use super::Completion;

    pub trait One: Sync {
        fn one(&self) -> Option<&Completion>;
    }

    pub trait Many: Sync {
        fn count(&self) -> usize;
        fn nth(&self, index: usize) -> Option<&Completion>;
    }
}
pub(crate) use sealed::Many;
use sealed::One;

macro_rules! single {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $completion:expr;)*) => {$(
        impl<$($generics)*> One for $type {
            #[inline]
            fn one(&self) -> Option<&Completion> {
                let $this = self;
                $completion
            }
        }

        impl<$($generics)*> Many for $type {
            #[inline]
            fn count(&self) -> usize {
                1
            }

            #[inline]
            fn nth(&self, _: usize) -> Option<&Completion> {
                self.one()
            }
        }
    )*};
}

single! {
    [] Completion: |completion| Some(completion);
    [T] Task<T>: |task| Some(task);
    [] Trigger: |trigger| Some(trigger);
    [C: One] Option<C>: |option| option.as_ref()?.one();
}

impl<C: One + ?Sized> One for &C {
    fn one(&self) -> Option<&Completion> {
        C::one(self)
    }
}

macro_rules! several {
    ($([$($generics:tt)*] $type:ty: |$this:ident, $index:ident| $count:expr, $nth:expr;)*) => {$(
        #[allow(unused_variables, reason = "not every type needs both")]
        impl<$($generics)*> Many for $type {
            #[inline]
            fn count(&self) -> usize {
                let $this = self;
                $count
            }

            #[inline]
            fn nth(&self, $index: usize) -> Option<&Completion> {
                let $this = self;
                $nth
            }
        }
    )*};
}

several! {
    [] (): |none, index| 0, None;
    [C: Many + ?Sized] &C: |many, index| C::count(many), C::nth(many, index);
    [C: One] [C]: |slice, index| slice.len(), slice.get(index)?.one();
    [C: One, const N: usize] [C; N]: |array, index| N, array.get(index)?.one();
}

macro_rules! tuples {
    ($(($($index:tt $part:ident),*))*) => {several! {$(
        [$($part: One),*] ($($part,)*): |tuple, index|
            [$($index),*].len(), match index { $($index => tuple.$index.one(),)* _ => None };
    )*}};
}

tuples! {
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
}

/// Two lists, one after the other: what [`after`](crate::task::Builder::after) makes.
#[derive(Clone, Copy, Debug)]
pub struct Both<A, B>(pub(crate) A, pub(crate) B);

several! {
    [A: Many, B: Many] Both<A, B>: |both, index| both.0.count() + both.1.count(),
        index.checked_sub(both.0.count()).map_or_else(|| both.0.nth(index), |at| both.1.nth(at));
}

/// The holds of those that have not let go of their slots.
#[inline]
pub(crate) fn holds_of<L: Many + ?Sized>(list: &L) -> impl Iterator<Item = &Held> {
    each(list).flat_map(|completion| &completion.0)
}

#[inline]
fn each<L: Many + ?Sized>(list: &L) -> impl Iterator<Item = &Completion> {
    (0..list.count()).filter_map(|index| list.nth(index))
}

/// A list of completions, as the goals of a wait.
pub(crate) struct AsGoals<'a, L>(pub(crate) &'a L);

impl<L: Many> Goals for AsGoals<'_, L> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn slot(&self, index: usize) -> Option<&'static Slot> {
        Some(self.0.nth(index)?.0.as_ref().ok()?.slot)
    }
}

impl SchedulerView {
    #[inline]
    pub(crate) fn owns<L: Many + ?Sized>(&self, list: &L) -> bool {
        holds_of(list).all(|held| held.scheduler.is(self))
    }

    pub(crate) fn wait_for<L: Many>(
        &'static self,
        cx: &Context,
        list: &L,
        mode: Mode,
        lent: Option<Lent>,
    ) -> Result<(), TaskError> {
        if !self.owns(list) {
            return Err(TaskError::Foreign);
        }
        Waiter::new(self, cx, &AsGoals(list), mode, lent).wait()?;
        each(list).filter(|_| mode == Mode::All).filter_map(Completion::outcome).collect()
    }

    /// Waits until all are complete, and meanwhile runs the tasks that they need.
    ///
    /// # Errors
    ///
    /// The first failure among them, once all are complete, or why the wait ended.
    #[doc(alias = "WaitUntilTasksComplete")]
    pub fn wait_all(&'static self, cx: &Context, all: impl Completions) -> Result<(), TaskError> {
        self.wait_for(cx, &all, Mode::All, None)
    }

    /// Waits until one is complete, in whatever way, and returns the place of the first that is.
    /// Meanwhile it runs tasks that any of them needs.
    ///
    /// # Errors
    ///
    /// Why the wait ended. An empty list is a [`TaskError::Deadlock`].
    #[doc(alias = "WaitForAnyTaskCompleted")]
    pub fn wait_any(
        &'static self,
        cx: &Context,
        any: impl Completions,
    ) -> Result<usize, TaskError> {
        self.wait_for(cx, &any, Mode::Any, None)?;
        let is_complete = |&index: &usize| any.nth(index).is_none_or(Completion::is_complete);
        (0..any.count()).find(is_complete).ok_or(TaskError::Deadlock)
    }
}
