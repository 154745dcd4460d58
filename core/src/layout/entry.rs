//! A running layout's threads without their types, so that firmware has one copy of the shutdown code.

use core::{hint, marker::PhantomData, ptr::NonNull};

use threadbare_platform::Name;

use super::{Options, ShutdownError};
use crate::{
    lifecycle::Record,
    thread::{JoinError, JoinHandle, RawHandle, Runnable, StateWait, empty_slot},
    wait::Context,
};

/// A layout's field: the handles of a thread, or of a group of threads alike.
#[derive(Debug)]
pub struct Entry<'a> {
    /// The first `JoinHandle`, which begins with its `RawHandle`. The others are `stride` bytes apart.
    first: NonNull<RawHandle<'static>>,
    count: usize,
    stride: usize,
    keep_output: unsafe fn(NonNull<RawHandle<'static>>, &Record) -> bool,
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
            is_source: options.source || R::is_source(),
            handles: PhantomData,
        }
    }
}

/// The threads that have not been joined, last first.
pub(super) struct Unjoined<'a> {
    entries: &'a [Entry<'a>],
    /// How many of the last entry's threads the iterator has passed.
    passed: usize,
}

impl<'a> Unjoined<'a> {
    #[inline]
    pub(super) fn new(entries: &'a [Entry<'a>]) -> Self {
        Self { entries, passed: 0 }
    }
}

impl<'a> Iterator for Unjoined<'a> {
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
            // SAFETY: the offset is that of a handle that the entry borrows, and no reference is kept.
            unsafe {
                let handle = entry.first.byte_add((entry.count - self.passed) * entry.stride);
                if handle.as_ref().record().is_some() {
                    return Some(Member { entry, handle });
                }
            }
        }
    }
}

/// A layout's thread that has not been joined. A `Member` must not be used once another `Member` for
/// the same thread has joined it.
pub(super) struct Member<'a> {
    entry: &'a Entry<'a>,
    handle: NonNull<RawHandle<'static>>,
}

impl Member<'_> {
    #[inline(always)]
    pub(super) fn handle(&self) -> &RawHandle<'static> {
        // SAFETY: the entry borrows the handle, whose thread has not been joined. Saying so removes
        // the handle's own checks from firmware.
        unsafe {
            let handle = self.handle.as_ref();
            hint::assert_unchecked(handle.record().is_some());
            handle
        }
    }

    pub(super) fn is_source(&self) -> bool {
        self.entry.is_source
    }

    #[inline]
    pub(super) fn name(&self) -> Name {
        // SAFETY: the thread has not been joined, so its handle is not consumed.
        unsafe { self.handle().settings().unwrap_unchecked() }.name()
    }

    #[inline]
    pub(super) fn end_wait(&self) -> StateWait<'_> {
        // SAFETY: as in `name`.
        unsafe { self.handle().end_wait().unwrap_unchecked() }
    }

    #[inline]
    pub(super) fn stop(&self) {
        self.handle().token().stop();
    }

    pub(super) fn mark_overdue(mut self) {
        // SAFETY: the entry borrows the handle mutably.
        unsafe { self.handle.as_mut() }.mark_overdue();
    }

    /// Joins the thread, keeps its result, and drops its runnable, which closes its channels.
    #[inline(never)]
    pub(super) fn join(mut self, cx: &Context) -> Result<(), ShutdownError> {
        let name = self.name();
        // SAFETY: the entry borrows the handle mutably, and `keep_output` is for the handle's type.
        let joined = unsafe { self.handle.as_mut() }.join(cx).and_then(|record| unsafe {
            let has_output = (self.entry.keep_output)(self.handle, record);
            empty_slot(record, None);
            if has_output { Ok(()) } else { Err(JoinError::Panicked) }
        });
        joined.map_err(|cause| ShutdownError { thread: name, cause })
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
