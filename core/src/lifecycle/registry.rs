//! The records that observers can find, in order of their threads' ids.
//!
//! It is a treap: a search tree by id, and a heap by a hash of the id. So the expected time of each
//! operation, all of which hold the port's lock, is logarithmic in the number of threads.

use core::{iter, ptr};

use super::{Record, ThreadId};
use crate::{
    atomic::const_fn,
    port::{Lock, Locked},
};

type Link = Locked<*const Record>;

cfg_select! {
    loom => { loom::lazy_static! { static ref ROOT: Link = Locked::new(ptr::null()); } }
    _ => { static ROOT: Link = Locked::new(ptr::null()); }
}

/// Names a registered thread. The record's address tells two apart once ids have wrapped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) id: ThreadId,
    address: usize,
}

impl Key {
    /// No record has a greater weight than its parent.
    fn weight(self) -> usize {
        const GOLDEN_RATIO: usize =
            (0x9e37_79b9_7f4a_7c15_u64 >> (u64::BITS - usize::BITS)) as usize;
        let mixed = self.id.get().wrapping_mul(GOLDEN_RATIO);
        (mixed ^ mixed >> (usize::BITS / 2)).wrapping_mul(GOLDEN_RATIO)
    }
}

/// A record's place in the tree.
pub(super) struct Node {
    /// The id under which it was last registered. A new claim changes the record's own id before
    /// the record is removed from the tree.
    id: Locked<usize>,
    /// The subtrees of the lesser and of the greater keys.
    children: [Link; 2],
}

impl Node {
    const_fn! {
        pub(super) const fn new() -> Self {
            Self { id: Locked::new(0), children: [Locked::new(ptr::null()), Locked::new(ptr::null())] }
        }
    }
}

/// A record that is registered, for as long as the lock is held.
#[derive(Clone, Copy)]
pub(super) struct Registered<'l> {
    pub(super) record: &'l Record,
    pub(super) lock: &'l Lock,
}

impl<'l> Registered<'l> {
    fn at(lock: &'l Lock, link: &Link) -> Option<Self> {
        // SAFETY: records are alive while they are registered, and we hold the lock.
        unsafe { link.get(lock).as_ref() }.map(|record| Self { record, lock })
    }

    fn child(self, is_greater: bool) -> &'l Link {
        &self.record.stats.node.children[usize::from(is_greater)]
    }

    pub(super) fn key(self) -> Key {
        let id = ThreadId::from_raw(self.record.stats.node.id.get(self.lock));
        Key { id, address: ptr::from_ref(self.record).addr() }
    }

    /// The records from the root to a leaf, going to the greater side of those that `is_before`.
    fn path(lock: &'l Lock, is_before: impl Fn(Key) -> bool) -> impl Iterator<Item = Self> {
        let next = move |parent: &Self| Self::at(lock, parent.child(is_before(parent.key())));
        iter::successors(Self::at(lock, &ROOT), next)
    }

    pub(super) fn find(lock: &'l Lock, key: Key) -> Option<Self> {
        Self::path(lock, |other| other < key).find(|entry| entry.key() == key)
    }

    /// The first record with a greater key, or the first of all for `None`.
    pub(super) fn after(lock: &'l Lock, key: Option<Key>) -> Option<Self> {
        let is_before = |other| Some(other) <= key;
        Self::path(lock, is_before).filter(|entry| !is_before(entry.key())).last()
    }

    pub(super) fn last(lock: &'l Lock) -> Option<Self> {
        Self::path(lock, |_| true).last()
    }
}

/// Registers a record under its present id.
///
/// # Safety
///
/// The record is not registered, and stays in place until it is [removed](remove).
#[inline]
pub(super) unsafe fn insert(lock: &Lock, record: &Record) {
    record.stats.node.id.set(lock, record.id().get());
    let new = Registered { record, lock };
    let (key, mut link): (_, &Link) = (new.key(), &ROOT);
    while let Some(parent) =
        Registered::at(lock, link).filter(|it| it.key().weight() > key.weight())
    {
        link = parent.child(key > parent.key());
    }
    // The subtree that the new record displaces is split into that record's two children.
    let (mut rest, mut lesser, mut greater) =
        (Registered::at(lock, link), new.child(false), new.child(true));
    link.set(lock, record);
    while let Some(top) = rest {
        let is_greater = top.key() > key;
        let end = if is_greater { &mut greater } else { &mut lesser };
        end.set(lock, top.record);
        *end = top.child(!is_greater);
        rest = Registered::at(lock, end);
    }
    lesser.set(lock, ptr::null());
    greater.set(lock, ptr::null());
}

/// Takes a record out, if it is registered.
#[inline]
pub(super) fn remove(lock: &Lock, record: &Record) {
    let old = Registered { record, lock };
    let (key, mut link): (_, &Link) = (old.key(), &ROOT);
    loop {
        let Some(parent) = Registered::at(lock, link) else { return };
        if ptr::eq(parent.record, record) {
            break;
        }
        link = parent.child(key > parent.key());
    }
    // The record's two children are merged in its place.
    let (mut lesser, mut greater) =
        (Registered::at(lock, old.child(false)), Registered::at(lock, old.child(true)));
    while let (Some(left), Some(right)) = (lesser, greater) {
        let is_greater = right.key().weight() > left.key().weight();
        let (top, rest) = if is_greater { (right, &mut greater) } else { (left, &mut lesser) };
        link.set(lock, top.record);
        link = top.child(!is_greater);
        *rest = Registered::at(lock, link);
    }
    link.set(lock, lesser.or(greater).map_or(ptr::null(), |top| top.record));
}
