//! A scope's tasks that have found no slot.

use alloc::boxed::Box;
use core::{marker::PhantomData, ptr};

use crate::{
    atomic::{AtomicPtr, Ordering::Relaxed},
    port::locked,
    wait::Context,
};

type Work<'a> = Box<dyn FnOnce(&Context) + Send + 'a>;

struct Node<'a> {
    next: *mut Node<'a>,
    work: Work<'a>,
}

/// A stack on the heap. It changes under the port's lock, and whoever pushes goes on to pop until it is empty.
pub(super) struct Overflow<'a>(AtomicPtr<Node<'a>>, PhantomData<fn(Work<'a>)>);

impl<'a> Overflow<'a> {
    pub(super) fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub(super) fn push(&self, work: Work<'a>) {
        let node = Box::into_raw(Box::new(Node { next: ptr::null_mut(), work }));
        // SAFETY: the node is ours until the lock is released.
        locked(|_| unsafe { (*node).next = self.0.swap(node, Relaxed) });
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Work<'a>> {
        ptr::NonNull::new(self.0.load(Relaxed))?;
        let node = locked(|_| {
            let top = ptr::NonNull::new(self.0.load(Relaxed))?;
            // SAFETY: `push` made each node from a box, and the lock makes the top one ours.
            self.0.store(unsafe { top.as_ref().next }, Relaxed);
            Some(top)
        })?;
        // SAFETY: as above.
        Some(unsafe { Box::from_raw(node.as_ptr()) }.work)
    }
}
