//! An intrusive list: the caller supplies the nodes, so there is no capacity and nothing is copied.
//!
//! **Progress:** a push is lock-free, and taking all nodes is one swap. Any number of threads may do
//! either.
//!
//! A list holds one kind of [`Handle`], which it takes in a push and gives back later. Its nodes
//! outlive it, so forgetting a list or a batch can only leave nodes marked as linked.
//!
//! ```
//! use threadbare::queue::list::{List, Node};
//!
//! static PENDING: List<&Node<&str>> = List::new();
//! static UART: Node<&str> = Node::new("uart");
//! static TIMER: Node<&str> = Node::new("timer");
//!
//! PENDING.push(&UART)?;
//! PENDING.push(&TIMER)?;
//! assert!(PENDING.push(&UART).is_err(), "a node is in one list at a time");
//! assert!(PENDING.take_fifo().map(|node| **node).eq(["uart", "timer"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A node cannot go away while a list may hold it:
//!
//! ```compile_fail,E0597
//! use threadbare::queue::list::{List, Node};
//!
//! let list = List::new();
//! {
//!     let node = Node::new(1);
//!     list.push(&node).unwrap();
//! }
//! list.take_lifo();
//! ```

#[cfg(feature = "alloc")]
use alloc::boxed::Box;
use core::{
    error::Error,
    fmt,
    iter::FusedIterator,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::{self, NonNull},
};

use super::debug_without_items;
use crate::atomic::{AtomicBool, AtomicPtr, Ordering::*, const_fn};

/// A value with the link that a [`List`] needs.
#[derive(Debug)]
pub struct Node<T> {
    next: AtomicPtr<()>,
    /// Whether a list has the node by shared reference.
    linked: AtomicBool,
    value: T,
}

impl<T> Node<T> {
    const_fn! {
        /// A node that is in no list.
        pub const fn new(value: T) -> Self {
            Self { next: AtomicPtr::new(ptr::null_mut()), linked: AtomicBool::new(false), value }
        }
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Node<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Node<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// How a list has a node: `&Node<T>`, `&mut Node<T>`, or `Box<Node<T>>` with feature `alloc`.
///
/// Only a shared node can be refused, because only it can be in a list already.
pub trait Handle: sealed::Handle {}

impl<H: sealed::Handle> Handle for H {}

mod sealed {
    use super::{Node, NonNull};

    pub trait Handle: Sized {
        type Value;

        /// Gives the list the sole use of the node's link, unless a list has it already.
        fn link(self) -> Result<NonNull<Node<Self::Value>>, Self>;

        /// # Safety
        ///
        /// Called once for each `link`, when the list has finished with the node.
        unsafe fn unlink(node: NonNull<Node<Self::Value>>) -> Self;
    }
}

impl<T> sealed::Handle for &Node<T> {
    type Value = T;

    fn link(self) -> Result<NonNull<Node<T>>, Self> {
        // Acquire pairs with `unlink`: the last list has read the link. Release pairs with it too,
        // so that whoever takes the node sees what was done before a push that was refused.
        if self.linked.swap(true, AcqRel) { Err(self) } else { Ok(NonNull::from_ref(self)) }
    }

    unsafe fn unlink(node: NonNull<Node<T>>) -> Self {
        // SAFETY: it is the reference that `link` was given.
        let node = unsafe { node.as_ref() };
        node.linked.swap(false, AcqRel);
        node
    }
}

impl<T> sealed::Handle for &mut Node<T> {
    type Value = T;

    fn link(self) -> Result<NonNull<Node<T>>, Self> {
        Ok(NonNull::from_mut(self))
    }

    unsafe fn unlink(mut node: NonNull<Node<T>>) -> Self {
        // SAFETY: it is the reference that `link` was given.
        unsafe { node.as_mut() }
    }
}

#[cfg(feature = "alloc")]
impl<T> sealed::Handle for Box<Node<T>> {
    type Value = T;

    fn link(self) -> Result<NonNull<Node<T>>, Self> {
        Ok(NonNull::from_mut(Box::leak(self)))
    }

    unsafe fn unlink(node: NonNull<Node<T>>) -> Self {
        // SAFETY: it is the box that `link` was given.
        unsafe { Box::from_raw(node.as_ptr()) }
    }
}

/// A list of the caller's nodes. Dropping it releases them.
#[doc(alias = "TLockFreePointerListLIFO", alias = "TLockFreePointerListFIFO")]
pub struct List<H: Handle> {
    newest: AtomicPtr<()>,
    /// Invariant, as handles go in through `&self`.
    handles: PhantomData<*mut H>,
}

// SAFETY: a list only moves handles from one thread to another.
unsafe impl<H: Handle + Send> Send for List<H> {}
// SAFETY: as above.
unsafe impl<H: Handle + Send> Sync for List<H> {}

impl<H: Handle> List<H> {
    const_fn! {
        /// An empty list.
        pub const fn new() -> Self {
            Self { newest: AtomicPtr::new(ptr::null_mut()), handles: PhantomData }
        }
    }

    /// Adds a node, and returns whether the list was empty. Hands back a node that is in a list.
    pub fn push(&self, node: H) -> Result<bool, Linked<H>> {
        let node = node.link().map_err(Linked)?;
        let mut newest = self.newest.load(Relaxed);
        loop {
            // SAFETY: the node is ours until the swap below succeeds.
            unsafe { node.as_ref() }.next.store(newest, Relaxed);
            // Release pairs with `take_lifo`, which sees the node and its link.
            match self.newest.compare_exchange_weak(newest, node.as_ptr().cast(), Release, Relaxed)
            {
                Ok(_) => return Ok(newest.is_null()),
                Err(now) => newest = now,
            }
        }
    }

    /// Takes all nodes, newest first.
    pub fn take_lifo(&self) -> Batch<H> {
        // Acquire pairs with every `push` so far.
        Batch { first: self.newest.swap(ptr::null_mut(), Acquire), handles: PhantomData }
    }

    /// Takes all nodes, oldest first. It walks them once to turn them round.
    pub fn take_fifo(&self) -> Batch<H> {
        let mut batch = self.take_lifo();
        let mut reversed = ptr::null_mut();
        while let Some(node) = batch.detach() {
            // SAFETY: the batch had the node, and has it again below.
            unsafe { node.as_ref() }.next.store(reversed, Relaxed);
            reversed = node.as_ptr().cast();
        }
        batch.first = reversed;
        batch
    }

    /// Whether it has no node now.
    pub fn is_empty(&self) -> bool {
        self.newest.load(Relaxed).is_null()
    }
}

impl<H: Handle> Default for List<H> {
    fn default() -> Self {
        Self::new()
    }
}

impl<H: Handle> Drop for List<H> {
    fn drop(&mut self) {
        self.take_lifo();
    }
}

/// The nodes taken from a [`List`]. Each can be pushed again as soon as it is yielded, and dropping
/// the batch releases the rest.
pub struct Batch<H: Handle> {
    first: *mut (),
    handles: PhantomData<*mut H>,
}

// SAFETY: a batch owns its handles.
unsafe impl<H: Handle + Send> Send for Batch<H> {}

impl<H: Handle> Batch<H> {
    fn detach(&mut self) -> Option<NonNull<Node<H::Value>>> {
        let node = NonNull::new(self.first)?.cast::<Node<H::Value>>();
        // SAFETY: the batch has the handle of each node in its chain.
        self.first = unsafe { node.as_ref() }.next.load(Relaxed);
        Some(node)
    }
}

impl<H: Handle> Iterator for Batch<H> {
    type Item = H;

    fn next(&mut self) -> Option<H> {
        // SAFETY: `push` linked the node, and it has just left the chain.
        self.detach().map(|node| unsafe { H::unlink(node) })
    }
}

impl<H: Handle> FusedIterator for Batch<H> {}

impl<H: Handle> Drop for Batch<H> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}

/// The node is in a list already. Holds the handle that was refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Linked<H>(pub H);

impl<H> Linked<H> {
    /// The node that was refused.
    pub fn into_inner(self) -> H {
        self.0
    }
}

impl<H> fmt::Display for Linked<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the node is in a list already: push it again once it has been taken")
    }
}

impl<H> Error for Linked<H> {}

debug_without_items!([H: Handle] List<H>, is_empty);
debug_without_items!([H: Handle] Batch<H>);
debug_without_items!([H] Linked<H>);
