//! Priority inheritance: a thread runs at the greatest of its own rank, and those of the threads that
//! wait for its mutexes. All of it runs under the port's lock.
//!
//! The kernels' own inheriting mutexes cannot be interrupted by stop, so the lending is done here. A
//! change visits only the threads along one chain of owners, and the mutexes and queues of each.

use core::{
    iter,
    ptr::{self, NonNull},
};

use threadbare_platform::{
    Error, Priority,
    bound::{self, Native},
};

use super::{Entry, Grant, RawMutex, ThreadQueue, deliver};
use crate::{
    lifecycle::Record,
    park::Parker,
    port::{Lock, Locked},
    wait::link::{Link, Waiter},
};

/// What ties a thread's rank to other threads. It lives on the thread's stack.
///
/// Others reach it through a link that is in a queue, through a contended mutex that it owns, or
/// through its record. The thread takes the lock to undo each of those before it leaves.
#[derive(Debug)]
pub(crate) struct Urgency {
    record: NonNull<Record>,
    /// The first of its links that are in queues. Each has the thread's rank.
    links: Locked<*const Link>,
    /// The mutex that it waits for.
    pub(super) blocked_on: Locked<*const RawMutex>,
    /// The first of the contended mutexes that it owns.
    contended: Locked<*const RawMutex>,
    /// The greatest rank among their waiters.
    loan: Locked<Option<i16>>,
    /// Its own rank, while it runs at a greater loan.
    own_rank: Locked<Option<i16>>,
}

impl Urgency {
    #[inline]
    pub(in crate::wait) fn new(record: &Record) -> Self {
        Self {
            record: NonNull::from_ref(record),
            links: Locked::new(ptr::null()),
            blocked_on: Locked::new(ptr::null()),
            contended: Locked::new(ptr::null()),
            loan: Locked::new(None),
            own_rank: Locked::new(None),
        }
    }

    fn record(&self) -> &Record {
        // SAFETY: a record outlives its thread's `Local`.
        unsafe { self.record.as_ref() }
    }

    fn native(&self) -> &Native {
        &self.record().native
    }

    pub(super) fn parker(&self) -> Parker {
        self.record().parker()
    }

    /// The rank by which the thread queues. It counts a loan that the kernel has refused too.
    pub(super) fn rank(&self, lock: &Lock) -> i16 {
        // SAFETY: the thread is attached for as long as this exists.
        let in_force = unsafe { bound::effective_rank(self.native()) };
        self.loan.get(lock).map_or(in_force, |loan| loan.max(in_force))
    }

    /// Shows this in the record, exactly while a change of priority would concern it.
    fn publish(&self, lock: &Lock) {
        let is_tied = !self.links.get(lock).is_null() || self.loan.get(lock).is_some();
        self.record()
            .urgency
            .set(lock, if is_tied { ptr::from_ref(self).cast() } else { ptr::null() });
    }

    fn links<'l>(&self, lock: &'l Lock) -> impl Iterator<Item = (&'l Link, Entry)> {
        // SAFETY: a link is alive while it is in a queue, and in this list for as long.
        let follow =
            |link: *const Link| unsafe { link.as_ref() }.and_then(|it| Some((it, it.entry(lock)?)));
        iter::successors(follow(self.links.get(lock)), move |(_, entry)| follow(entry.sibling))
    }

    pub(super) fn add_link(&self, lock: &Lock, link: &Link, queue: &ThreadQueue) {
        let (thread, queue) = (NonNull::from_ref(self), NonNull::from_ref(queue));
        link.waiter
            .set(lock, Waiter::Queued(Entry { thread, queue, sibling: self.links.get(lock) }));
        self.links.set(lock, link);
        self.publish(lock);
    }

    pub(super) fn remove_link(&self, lock: &Lock, link: &Link) {
        let sibling = link.entry(lock).map_or(ptr::null(), |entry| entry.sibling);
        match self.links(lock).find(|(_, entry)| ptr::eq(entry.sibling, link)) {
            Some((newer, entry)) => {
                newer.waiter.set(lock, Waiter::Queued(Entry { sibling, ..entry }))
            }
            None => self.links.set(lock, sibling),
        }
        link.waiter.set(lock, Waiter::Nobody);
        self.publish(lock);
    }

    fn mutexes<'l>(&self, lock: &'l Lock) -> impl Iterator<Item = &'l RawMutex> {
        // SAFETY: the thread borrows a mutex that it owns, and takes it off this list to release it.
        let follow = |mutex: &Locked<*const RawMutex>| unsafe { mutex.get(lock).as_ref() };
        iter::successors(follow(&self.contended), move |mutex| follow(&mutex.next_contended))
    }

    pub(super) fn add_mutex(&self, lock: &Lock, mutex: &RawMutex) {
        mutex.next_contended.set(lock, self.contended.get(lock));
        self.contended.set(lock, mutex);
    }

    pub(super) fn remove_mutex(&self, lock: &Lock, mutex: &RawMutex) {
        iter::once(&self.contended)
            .chain(self.mutexes(lock).map(|newer| &newer.next_contended))
            .find(|edge| ptr::eq(edge.get(lock), mutex))
            .inspect(|edge| edge.set(lock, mutex.next_contended.get(lock)));
    }

    /// The mutex that the thread waits for.
    pub(super) fn blocker<'l>(&self, lock: &'l Lock) -> Option<&'l RawMutex> {
        // SAFETY: the thread borrows the mutex until it clears this, under the lock.
        unsafe { self.blocked_on.get(lock).as_ref() }
    }

    /// Runs the thread at the greater of its own rank and its mutexes' waiters'.
    fn update_loan(&self, lock: &Lock) {
        let loan = self.mutexes(lock).filter_map(|mutex| mutex.waiters.top_rank(lock)).max();
        if loan == self.loan.get(lock) {
            return;
        }
        self.loan.set(lock, loan);
        self.publish(lock);
        let saved = self.own_rank.get(lock);
        // SAFETY: the thread is attached for as long as this exists.
        let Some(own) = saved.or_else(|| loan.map(|_| unsafe { bound::rank(self.native()) }))
        else {
            return;
        };
        let raised = loan.filter(|&loan| loan > own);
        self.own_rank.set(lock, raised.and(Some(own)));
        if let Some(rank) = raised.or(saved) {
            // SAFETY: as above.
            unsafe { bound::set_rank(self.native(), rank) };
        }
    }

    /// Moves the thread's links to their places for its present rank, and returns whether any moved.
    fn reorder_links(&self, lock: &Lock) -> bool {
        let (mut rank, mut has_moved) = (None, false);
        for (link, entry) in self.links(lock) {
            let rank = *rank.get_or_insert_with(|| self.rank(lock));
            if link.rank.get(lock) != rank {
                // SAFETY: the link is in that queue, which its thread borrows meanwhile.
                unsafe { entry.queue.as_ref().reorder(lock, link, rank) };
                has_moved = true;
            }
        }
        has_moved
    }

    /// Brings this thread's rank up to date, and then that of each owner down the chain of mutexes,
    /// which has no cycle. A unit in the queue where the chain ends may now be due to another waiter.
    #[must_use]
    pub(super) fn propagate(&self, lock: &Lock) -> Option<Grant> {
        let mut thread = self;
        loop {
            thread.update_loan(lock);
            if !thread.reorder_links(lock) {
                return None;
            }
            let Some(mutex) = thread.blocker(lock) else {
                return thread.links(lock).find_map(|(link, entry)| {
                    // SAFETY: the thread borrows each queue in which it has a link.
                    let queue = unsafe { entry.queue.as_ref() };
                    queue.grant_next(lock, &MayHaveSpare(link.is_beside_several(lock)))
                });
            };
            match mutex.contended_owner(lock) {
                Some(owner) => thread = owner,
                None => return mutex.waiters.grant_next(lock, mutex),
            }
        }
    }

    fn set_priority(&self, lock: &Lock, priority: Priority) -> Result<Option<Grant>, Error> {
        // SAFETY: the thread is attached for as long as this exists, and we hold the lock.
        unsafe {
            match self.loan.get(lock) {
                Some(loan) => {
                    let own = bound::set_priority_with_loan(self.native(), priority, loan)?;
                    self.own_rank.set(lock, (loan > own).then_some(own));
                }
                None => bound::set_priority(self.native(), priority)?,
            }
        }
        Ok(self.propagate(lock))
    }
}

/// Stands in for the supply of a queue whose order has changed. Usually no unit is spare while a thread
/// waits, so `grant_next` only moves a grant to a more urgent thread. But some may have been too few for
/// the old front waiter, and then the new one is woken to find out.
struct MayHaveSpare(bool);

impl super::Supply for MayHaveSpare {
    fn has(&self, _: usize) -> bool {
        self.0
    }
}

impl Record {
    /// Changes the thread's own priority, its places in queues, and what it lends.
    ///
    /// # Safety
    ///
    /// As for `Record::reconfigure`.
    pub(crate) unsafe fn set_priority(&self, priority: Priority) -> Result<(), Error> {
        // SAFETY: the caller's promise. `reconfigure` has checked that the thread is there, and the
        // thread clears the pointer under the lock before it leaves.
        let grant = unsafe {
            self.reconfigure(|lock, asked| {
                let grant = match self.urgency.get(lock).cast::<Urgency>().as_ref() {
                    Some(urgency) => urgency.set_priority(lock, priority),
                    None => bound::set_priority(&self.native, priority).map(|()| None),
                };
                grant.inspect(|_| asked.priority = priority)
            })
        };
        deliver(grant?);
        Ok(())
    }
}
