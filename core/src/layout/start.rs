//! Starting a layout, all or nothing.

use core::{array, mem, slice};

use threadbare_platform::Name;

use super::{Group, Options, entry::Entry};
use crate::{
    thread::{Hand, Info, JoinHandle, Refusal, Runnable, Slot},
    wait::Context,
};

/// One thread of a layout that is starting: its runnable, or its handle, or nothing.
#[derive(Debug)]
pub struct Seat<R: Runnable> {
    waiting: Option<R>,
    started: Option<JoinHandle<'static, R>>,
}

impl<R: Runnable> Seat<R> {
    fn new(waiting: Option<R>) -> Self {
        Self { waiting, started: None }
    }
}

impl<R: Runnable> AsMut<[Self]> for Seat<R> {
    fn as_mut(&mut self) -> &mut [Self] {
        slice::from_mut(self)
    }
}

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
    /// `SLOTS` seats.
    type Seats: AsMut<[Seat<Self::Runnable>]>;
    /// The most threads that it has.
    const SLOTS: usize;
    /// Whether its threads' names have numbers.
    const NUMBERED: bool;

    /// Seats the runnables.
    fn seat(runnables: Self::Runnables) -> Self::Seats;
    /// Takes the handles, once all have started.
    fn handles(seats: &mut Self::Seats) -> Self::Handles;
    /// Takes the runnables, while none is started.
    fn runnables(seats: &mut Self::Seats) -> Self::Runnables;
    /// The handles in a field.
    fn as_slice(handles: &Self::Handles) -> &[JoinHandle<'static, Self::Runnable>];

    /// The settings of the threads that have not been joined.
    fn infos(handles: &Self::Handles) -> impl Iterator<Item = Info> {
        Self::as_slice(handles).iter().filter_map(JoinHandle::info)
    }
}

impl<R: Runnable + 'static> Declared for R {
    type Runnable = R;
    type Runnables = R;
    type Handles = JoinHandle<'static, R>;
    type Seats = Seat<R>;
    const SLOTS: usize = 1;
    const NUMBERED: bool = false;

    fn seat(runnable: R) -> Self::Seats {
        Seat::new(Some(runnable))
    }

    fn handles(seat: &mut Self::Seats) -> Self::Handles {
        seat.started.take().unwrap()
    }

    fn runnables(seat: &mut Self::Seats) -> R {
        seat.waiting.take().unwrap()
    }

    fn as_slice(handle: &Self::Handles) -> &[Self::Handles] {
        slice::from_ref(handle)
    }
}

impl<R: Runnable + 'static, const N: usize> Declared for [R; N] {
    type Runnable = R;
    type Runnables = Group<R, N>;
    type Handles = Group<JoinHandle<'static, R>, N>;
    type Seats = [Seat<R>; N];
    const SLOTS: usize = {
        assert!(N <= u16::MAX as usize, "a group has at most 65,535 threads");
        N
    };
    const NUMBERED: bool = true;

    #[inline(never)]
    fn seat(runnables: Group<R, N>) -> Self::Seats {
        let mut runnables = runnables.into_iter();
        array::from_fn(|_| Seat::new(runnables.next()))
    }

    #[inline(never)]
    fn handles(seats: &mut Self::Seats) -> Self::Handles {
        seats.iter_mut().filter_map(|seat| seat.started.take()).collect()
    }

    #[inline(never)]
    fn runnables(seats: &mut Self::Seats) -> Group<R, N> {
        seats.iter_mut().filter_map(|seat| seat.waiting.take()).collect()
    }

    fn as_slice(handles: &Self::Handles) -> &[JoinHandle<'static, R>] {
        handles
    }
}

/// Starts an entry's threads in order. It leaves the error of an `init` in `error`, wrapped by
/// `variant`.
#[inline(never)]
pub fn start<R: Runnable + 'static, E, const STACK: usize, const ROOM: usize>(
    cx: &Context,
    seats: &mut [Seat<R>],
    slots: &'static [Slot<STACK, ROOM>],
    (options, numbered): (&Options, bool),
    variant: fn(R::Error) -> E,
    error: &mut Option<E>,
) -> Result<(), (Name, Refusal)> {
    for (number, (seat, slot)) in seats.iter_mut().zip(slots).enumerate() {
        if seat.waiting.is_none() {
            break;
        }
        let config = options.config();
        let config = if numbered { config.numbered(number as u16) } else { config };
        let mut own = None;
        match slot.spawn_from(cx, &config, Hand { runnable: &mut seat.waiting, error: &mut own }) {
            // A seat with a runnable has no handle to drop.
            Ok(handle) => mem::forget(seat.started.replace(handle)),
            Err(refusal) => {
                *error = own.map(variant);
                return Err((config.name, refusal));
            }
        }
    }
    Ok(())
}

/// Stops and joins those of an entry's threads that have started, last first.
#[inline(never)]
pub fn undo<R: Runnable>(seats: &mut [Seat<R>]) {
    for Seat { waiting, started } in seats.iter_mut().rev() {
        if let Some(handle) = started {
            handle.recall(Some(waiting));
        }
    }
}
