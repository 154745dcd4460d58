//! One entry of a layout: a thread, or a group of threads alike.

use core::slice;

use threadbare_platform::Name;

use super::{Group, Options};
use crate::{
    port::must_block,
    thread::{Config, Info, JoinError, JoinHandle, Owned, Runnable, Slot, SpawnCause},
    wait::Context,
};

type Handle<D> = JoinHandle<'static, <D as Declared>::Runnable>;
type Cause<D> = SpawnCause<<<D as Declared>::Runnable as Runnable>::Error>;

/// The type that an entry is declared with.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a thread of a layout",
    note = "an entry is a type that implements `Runnable`, or an array of one"
)]
pub trait Declared {
    /// What each thread runs.
    type Runnable: Runnable + 'static;
    /// The argument of `start`.
    type Runnables;
    /// The field of the layout.
    type Handles: Entry;
    /// The most threads that it has.
    const SLOTS: usize;

    /// Starts every thread, or none.
    fn start<const STACK: usize, const ROOM: usize>(
        cx: &Context,
        slots: &'static [Slot<STACK, ROOM>],
        config: Config,
        runnables: Self::Runnables,
    ) -> Result<Self::Handles, (Name, Cause<Self>, Self::Runnables)>;

    /// Stops and joins threads that have just been started.
    fn undo(handles: Self::Handles) -> Self::Runnables;

    /// The handles in a field.
    fn handles(handles: &Self::Handles) -> &[Handle<Self>];

    /// The settings of the threads that have not been joined.
    fn infos(handles: &Self::Handles) -> impl Iterator<Item = Info> {
        Self::handles(handles).iter().filter_map(JoinHandle::info)
    }
}

impl<R: Runnable + 'static> Declared for R {
    type Runnable = R;
    type Runnables = R;
    type Handles = Handle<R>;
    const SLOTS: usize = 1;

    fn start<const STACK: usize, const ROOM: usize>(
        cx: &Context,
        slots: &'static [Slot<STACK, ROOM>],
        config: Config,
        runnable: R,
    ) -> Result<Handle<R>, (Name, Cause<R>, R)> {
        let Some(slot) = slots.first() else {
            return Err((config.name, SpawnCause::SlotInUse, runnable));
        };
        slot.spawn::<R, ()>(cx, config, runnable)
            .map_err(|error| (error.thread, error.cause, error.runnable))
    }

    fn undo(mut handle: Handle<R>) -> R {
        handle.recall().unwrap_or_else(|| must_block())
    }

    fn handles(handle: &Handle<R>) -> &[Handle<R>] {
        slice::from_ref(handle)
    }
}

impl<R: Runnable + 'static, const N: usize> Declared for [R; N] {
    type Runnable = R;
    type Runnables = Group<R, N>;
    type Handles = Group<Handle<R>, N>;
    const SLOTS: usize = {
        assert!(N <= u16::MAX as usize, "a group has at most 65,535 threads");
        N
    };

    fn start<const STACK: usize, const ROOM: usize>(
        cx: &Context,
        slots: &'static [Slot<STACK, ROOM>],
        config: Config,
        runnables: Group<R, N>,
    ) -> Result<Self::Handles, (Name, Cause<R>, Group<R, N>)> {
        let (mut handles, mut waiting) = (Group::new(), runnables.into_iter());
        while let Some(runnable) = waiting.next() {
            let index = handles.len();
            let slots = slots.get(index..).unwrap_or_default();
            match R::start(cx, slots, config.numbered(index as u16), runnable) {
                Ok(handle) => handles.extend([handle]),
                Err((thread, cause, runnable)) => {
                    let mut runnables = Self::undo(handles);
                    runnables.extend([runnable].into_iter().chain(waiting));
                    return Err((thread, cause, runnables));
                }
            }
        }
        Ok(handles)
    }

    fn undo(mut handles: Self::Handles) -> Group<R, N> {
        let mut runnables: Group<R, N> =
            core::iter::from_fn(|| handles.pop()).map(R::undo).collect();
        runnables.reverse();
        runnables
    }

    fn handles(handles: &Self::Handles) -> &[Handle<R>] {
        handles
    }
}

/// Starts an entry unless an earlier one has failed. `Err` holds the runnables that did not start.
pub fn start<D: Declared, E, const STACK: usize, const ROOM: usize>(
    cx: &Context,
    slots: &'static [Slot<STACK, ROOM>],
    options: &Options,
    runnables: D::Runnables,
    variant: fn(<D::Runnable as Runnable>::Error) -> E,
    failure: &mut Option<(Name, SpawnCause<E>)>,
) -> Result<D::Handles, D::Runnables> {
    if failure.is_some() {
        return Err(runnables);
    }
    D::start(cx, slots, options.config(), runnables).map_err(|(thread, cause, runnables)| {
        *failure = Some((thread, cause.map_init(variant)));
        runnables
    })
}

/// The runnables of an entry, whether or not it started.
pub fn undo<D: Declared>(started: Result<D::Handles, D::Runnables>) -> D::Runnables {
    started.map_or_else(|runnables| runnables, D::undo)
}

/// A layout's field, as shutting down sees it.
pub trait Entry {
    /// How many threads it started with.
    fn count(&self) -> usize;
    /// A thread that has not been joined.
    fn thread(&self, index: usize) -> Option<&Owned<'static>>;
    /// The same, to wait for.
    fn thread_mut(&mut self, index: usize) -> Option<&mut Owned<'static>>;
    /// Joins a thread and drops its runnable.
    fn retire(&mut self, index: usize, cx: &Context) -> Result<(), JoinError>;
    /// Does what dropping the handles would, last first.
    fn end(&mut self);
}

impl<R: Runnable> Entry for JoinHandle<'static, R> {
    fn count(&self) -> usize {
        1
    }

    fn thread(&self, _: usize) -> Option<&Owned<'static>> {
        self.owned.as_ref()
    }

    fn thread_mut(&mut self, _: usize) -> Option<&mut Owned<'static>> {
        self.owned.as_mut()
    }

    fn retire(&mut self, _: usize, cx: &Context) -> Result<(), JoinError> {
        self.retire(cx)
    }

    fn end(&mut self) {
        self.recall();
    }
}

impl<E: Entry, const N: usize> Entry for Group<E, N> {
    fn count(&self) -> usize {
        self.len()
    }

    fn thread(&self, index: usize) -> Option<&Owned<'static>> {
        self.get(index)?.thread(0)
    }

    fn thread_mut(&mut self, index: usize) -> Option<&mut Owned<'static>> {
        self.get_mut(index)?.thread_mut(0)
    }

    fn retire(&mut self, index: usize, cx: &Context) -> Result<(), JoinError> {
        self.get_mut(index).ok_or(JoinError::AlreadyJoined)?.retire(0, cx)
    }

    fn end(&mut self) {
        self.iter_mut().rev().for_each(E::end);
    }
}

/// Whether a layout has a source, as a type.
#[derive(Debug)]
pub struct Sources<const ANY: bool>;

/// Holds for a layout that can be drained.
#[diagnostic::on_unimplemented(
    message = "this layout has no source, so draining it would never end",
    note = "add `source: true` to each thread where work originates, or call `join` or `stop`"
)]
pub trait HasSource {}

impl HasSource for &Sources<true> {}
