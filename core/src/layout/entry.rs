//! A running layout's threads without their types, so that firmware has one copy of what ends them.

use core::{marker::PhantomData, ptr::NonNull};

use super::{Options, ShutdownError};
use crate::{
    thread::{JoinError, JoinHandle, Owned, Runnable, Spawned},
    wait::Context,
};

/// A layout's field: the handles of a thread, or of a group of threads alike.
#[derive(Debug)]
pub struct Entry<'a> {
    /// A handle starts with its `Owned`.
    first: NonNull<Owned<'static>>,
    count: usize,
    stride: usize,
    keep_output: unsafe fn(NonNull<Owned<'static>>, Spawned<'_>) -> bool,
    is_source: bool,
    handles: PhantomData<&'a mut ()>,
}

impl<'a> Entry<'a> {
    /// Borrows the handles of the entry that has these options.
    #[inline(always)]
    pub fn new<R: Runnable>(handles: &'a mut [JoinHandle<'static, R>], options: &Options) -> Self {
        Self {
            count: handles.len(),
            first: NonNull::from_mut(handles).cast(),
            stride: size_of::<JoinHandle<'static, R>>(),
            keep_output: JoinHandle::<R>::keep_output,
            is_source: options.source,
            handles: PhantomData,
        }
    }
}

/// The threads that have not been joined, last first.
pub(super) struct Alive<'a> {
    entries: &'a [Entry<'a>],
    /// How many of the last entry's threads it has passed.
    passed: usize,
}

impl<'a> Alive<'a> {
    #[inline]
    pub(super) fn new(entries: &'a [Entry<'a>]) -> Self {
        Self { entries, passed: 0 }
    }
}

impl<'a> Iterator for Alive<'a> {
    type Item = Member<'a>;

    #[inline(never)]
    fn next(&mut self) -> Option<Member<'a>> {
        loop {
            let (entry, earlier) = self.entries.split_last()?;
            if self.passed == entry.count {
                *self = Self::new(earlier);
                continue;
            }
            self.passed += 1;
            // SAFETY: it is one of the handles that the entry borrows, and no reference to one is kept.
            unsafe {
                let owned = entry.first.byte_add((entry.count - self.passed) * entry.stride);
                if owned.as_ref().thread().is_some() {
                    return Some(Member { entry, owned });
                }
            }
        }
    }
}

/// A thread that has not been joined. It must not be kept while another `Member` retires the thread.
pub(super) struct Member<'a> {
    entry: &'a Entry<'a>,
    owned: NonNull<Owned<'static>>,
}

impl Member<'_> {
    #[inline]
    pub(super) fn thread(&self) -> Spawned<'_> {
        // SAFETY: the entry borrows the handle, which has not been joined.
        unsafe { self.owned.as_ref().thread().unwrap_unchecked() }
    }

    pub(super) fn is_source(&self) -> bool {
        self.entry.is_source
    }

    pub(super) fn give_up(mut self) {
        // SAFETY: the entry borrows the handle mutably.
        unsafe { self.owned.as_mut() }.give_up();
    }

    /// Joins the thread, keeps its result, and drops its runnable, which closes its channels.
    #[inline(never)]
    pub(super) fn retire(mut self, cx: &Context) -> Result<(), ShutdownError> {
        let name = self.thread().name();
        // SAFETY: the entry borrows the handle mutably, and `keep_output` is for its type.
        let retired = unsafe { self.owned.as_mut() }.join(cx).and_then(|thread| unsafe {
            let has_output = (self.entry.keep_output)(self.owned, thread);
            thread.vacate(None);
            if has_output { Ok(()) } else { Err(JoinError::Panicked) }
        });
        retired.map_err(|cause| ShutdownError { thread: name, cause })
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
