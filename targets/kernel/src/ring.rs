//! An intrusive, circular list. Each operation takes constant time.

use core::{cell::Cell, ptr};

/// A node's neighbours. It has none while it is alone in a ring or outside one, which spares the
/// usual push and removal their stores.
pub struct Link<T: 'static> {
    next: Cell<Option<&'static T>>,
    previous: Cell<Option<&'static T>>,
}

impl<T> Link<T> {
    pub const fn new() -> Self {
        Self { next: Cell::new(None), previous: Cell::new(None) }
    }

    fn set(&self, previous: Option<&'static T>, next: Option<&'static T>) {
        self.previous.set(previous);
        self.next.set(next);
    }
}

/// Picks the link by which a ring holds its nodes.
pub trait Lens<T: 'static>: Fn(&T) -> &Link<T> + Copy {}
impl<T: 'static, F: Fn(&T) -> &Link<T> + Copy> Lens<T> for F {}

pub struct Ring<T: 'static>(Cell<Option<&'static T>>);

impl<T> Ring<T> {
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }

    pub fn first(&self) -> Option<&'static T> {
        self.0.get()
    }

    /// The node before `node`, or the last node if that is `None`.
    pub fn before(&self, node: Option<&'static T>, link: impl Lens<T>) -> Option<&'static T> {
        let first = self.first()?;
        match node {
            None => Some(link(first).previous.get().unwrap_or(first)),
            Some(node) if ptr::eq(node, first) => None,
            Some(node) => link(node).previous.get(),
        }
    }

    /// Puts `node` before `next`, or last if that is `None`.
    #[inline(always)]
    pub fn insert(&self, node: &'static T, next: Option<&'static T>, link: impl Lens<T>) {
        let Some(first) = self.first() else { return self.0.set(Some(node)) };
        if next.is_some_and(|next| ptr::eq(next, first)) {
            self.0.set(Some(node));
        }
        let next = next.unwrap_or(first);
        let previous = link(next).previous.replace(Some(node)).unwrap_or(next);
        link(previous).next.set(Some(node));
        link(node).set(Some(previous), Some(next));
    }

    /// Takes out `first`, which is the first node, and puts `node` last.
    #[inline(always)]
    pub fn rotate_in(&self, first: &'static T, node: &'static T, link: impl Lens<T>) {
        let Some(next) = link(first).next.get() else { return self.0.set(Some(node)) };
        let previous = link(first).previous.get().unwrap_or(next);
        link(first).set(None, None);
        link(node).set(Some(previous), Some(next));
        link(previous).next.set(Some(node));
        link(next).previous.set(Some(node));
        self.0.set(Some(next));
    }

    /// Takes `node` out, and returns whether the ring is empty now.
    #[inline(always)]
    pub fn remove(&self, node: &'static T, link: impl Lens<T>) -> bool {
        let Some(next) = link(node).next.get() else {
            self.0.set(None);
            return true;
        };
        let previous = link(node).previous.get().unwrap_or(next);
        if ptr::eq(previous, next) {
            link(next).set(None, None);
        } else {
            link(previous).next.set(Some(next));
            link(next).previous.set(Some(previous));
        }
        link(node).set(None, None);
        if self.first().is_some_and(|first| ptr::eq(first, node)) {
            self.0.set(Some(next));
        }
        false
    }
}
