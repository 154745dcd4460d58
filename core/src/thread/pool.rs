//! The records of threads on the heap.
//!
//! Records are never freed, so that a [`StopToken`](super::StopToken) for a heap thread can also be
//! `Copy` and `'static`. A record that no handle or running thread is using is in one of two queues, and
//! whoever pops it has the sole right to claim it. So a spawn never looks at a thread that is running.

use alloc::alloc::{Layout, alloc, dealloc};
use core::{cell::Cell, ptr, ptr::NonNull, time::Duration};

use super::{
    PortError, SpawnCause,
    payload::PoolVtable,
    spawn::{ErasedCause, claim},
};
use crate::{
    atomic::const_fn,
    lifecycle::{Claimant, Record},
    port::{Locked, locked},
    wait::Context,
};

pub(super) const POOL: &PoolVtable = &PoolVtable {
    // SAFETY: only the payload of a pool entry has this vtable, and the caller promises the rest.
    release: |record| unsafe { PoolEntry::of(record).release() },
    // SAFETY: as above.
    queue_detached: |record| DETACHED.push(unsafe { PoolEntry::of(record) }),
};

// Idle records, and those whose detached thread has dropped its runnable and is about to end.
cfg_select! {
    loom => {
        loom::lazy_static! {
            static ref IDLE: Queue = Queue::new();
            static ref DETACHED: Queue = Queue::new();
        }
    }
    _ => {
        static IDLE: Queue = Queue::new();
        static DETACHED: Queue = Queue::new();
    }
}

#[repr(C)] // `of` needs the entry to have the address of its record.
pub(super) struct PoolEntry {
    pub(super) record: Record,
    /// The thread's memory. Only whoever has claimed the record touches it.
    pub(super) allocation: Cell<Option<(NonNull<u8>, Layout)>>,
    /// The next in its queue.
    next: Locked<*const PoolEntry>,
}

impl PoolEntry {
    /// Claims a record, after freeing the memory of the detached threads that have ended.
    pub(super) fn claim(cx: &Context) -> Result<&'static Self, ErasedCause> {
        // Any record will do, so do not wait for a detached thread that is slow to end.
        let cx = &cx.timeout(Duration::ZERO);
        while let Some(detached) = DETACHED.pop() {
            if claim(cx, &detached.record, Claimant::Unscoped).is_err() {
                // It goes to the back, so that the next spawn tries the other entries first.
                DETACHED.push(detached);
                break;
            }
            // SAFETY: the claim has joined the last thread, and no new one has been created.
            unsafe { detached.release() };
        }
        let idle =
            IDLE.pop().or_else(Self::allocate).ok_or(SpawnCause::Port(PortError::Exhausted))?;
        claim(cx, &idle.record, Claimant::Unscoped).inspect_err(|_| IDLE.push(idle))?;
        Ok(idle)
    }

    fn allocate() -> Option<&'static Self> {
        // SAFETY: the layout has a size, and the memory is never freed.
        unsafe {
            let entry = NonNull::new(alloc(Layout::new::<Self>()))?.cast::<Self>();
            let (allocation, next) = (Cell::new(None), Locked::new(ptr::null()));
            entry.write(Self { record: Record::new(), allocation, next });
            // A reference to the record gives no access to the other fields, so `of` needs this.
            _ = entry.expose_provenance();
            Some(entry.as_ref())
        }
    }

    /// # Safety
    ///
    /// The record is that of a pool entry.
    unsafe fn of(record: &Record) -> &'static Self {
        // SAFETY: the caller's promise. `allocate` exposed the entry.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(record).addr()) }
    }

    /// Frees the thread's memory, and makes the record idle.
    ///
    /// # Safety
    ///
    /// As for `Record::release`.
    pub(super) unsafe fn release(&'static self) {
        // SAFETY: the caller's promise, so nothing uses the memory now.
        unsafe {
            self.record.release();
            self.allocation.take().inspect(|&(start, layout)| dealloc(start.as_ptr(), layout));
        }
        IDLE.push(self);
    }
}

/// Entries in order of arrival. Each is in one queue at most.
struct Queue {
    first: Locked<*const PoolEntry>,
    /// Stale while the queue is empty.
    last: Locked<*const PoolEntry>,
}

impl Queue {
    const_fn! {
        const fn new() -> Self {
            Self { first: Locked::new(ptr::null()), last: Locked::new(ptr::null()) }
        }
    }

    fn push(&self, entry: &'static PoolEntry) {
        locked(|lock| {
            entry.next.set(lock, ptr::null());
            match self.first.get(lock).is_null() {
                true => self.first.set(lock, entry),
                // SAFETY: the queue has a last entry, and entries are never freed.
                false => unsafe { &*self.last.get(lock) }.next.set(lock, entry),
            }
            self.last.set(lock, entry);
        });
    }

    fn pop(&self) -> Option<&'static PoolEntry> {
        locked(|lock| {
            // SAFETY: entries are never freed.
            let first = unsafe { self.first.get(lock).as_ref() }?;
            self.first.set(lock, first.next.get(lock));
            Some(first)
        })
    }
}
