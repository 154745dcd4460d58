//! The two sides of a ring, which move items through the slots that their cursors give them.

use super::{
    READ, Ring, WRITE,
    form::{Cursor, View},
};

// SAFETY: its pointers lead into its ring, and only `&mut self` reaches an item.
unsafe impl<T: Send, const SIDE: usize> Send for Cursor<'_, T, SIDE> {}
// SAFETY: as above.
unsafe impl<T: Send, const SIDE: usize> Sync for Cursor<'_, T, SIDE> {}

/// The side that pushes.
pub(crate) type Writer<'a, T> = Side<'a, T, WRITE>;
/// The side that pops.
pub(crate) type Reader<'a, T> = Side<'a, T, READ>;

pub(crate) struct Side<'a, T, const SIDE: usize>(Cursor<'a, T, SIDE>);

impl<'a, T, const SIDE: usize> Side<'a, T, SIDE> {
    /// # Safety
    ///
    /// The ring's last side of this kind has been dropped.
    #[inline(always)]
    pub(crate) unsafe fn new(ring: Ring<'a, T>) -> Self {
        // SAFETY: dropping it saved its cursor.
        Self(unsafe { Cursor::resume(ring) })
    }

    /// Whether it can move `items` now.
    #[inline(always)]
    pub(crate) fn has(&self, items: usize) -> bool {
        self.0.has(items)
    }

    /// How many items it can move now.
    #[inline(always)]
    pub(crate) fn available(&self) -> usize {
        self.0.available()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.ring.capacity
    }

    #[cfg(feature = "stats")]
    pub(crate) fn high_water(&self) -> usize {
        self.0.ring.gauge().most()
    }
}

impl<T, const SIDE: usize> Drop for Side<'_, T, SIDE> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.save();
    }
}

impl<T> Writer<'_, T> {
    /// If there is room, the rest of a push. A large item then need not move before that is known.
    #[inline(always)]
    pub(crate) fn claim(&mut self) -> Option<impl FnOnce(T)> {
        let step = self.0.next()?;
        Some(
            #[inline(always)]
            move |item| {
                // SAFETY: the reader keeps out of the slot until the step is finished.
                unsafe { (*step.slot).with_mut(|slot| slot.cast::<T>().write(item)) };
                self.0.finish(step);
            },
        )
    }

    #[inline]
    pub(crate) fn push_slice(&mut self, items: &[T]) -> usize
    where
        T: Copy,
    {
        // SAFETY: the slots are ours, and `transfer` keeps within `items`.
        self.0.transfer(items.len(), |slots, done, length| unsafe {
            let items = items.as_ptr().add(done);
            cfg_select! {
                loom => (0..length).for_each(|i| (*slots.add(i)).with_mut(|to| to.cast::<T>().write(*items.add(i)))),
                _ => items.copy_to_nonoverlapping(slots.cast(), length),
            }
        })
    }
}

impl<T> Reader<'_, T> {
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<&T> {
        let step = self.0.next()?;
        // SAFETY: the writer has filled the slot, and keeps out of it while we are borrowed.
        Some(unsafe { (*step.slot).with(|slot| &*slot.cast::<T>()) })
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let step = self.0.next()?;
        // SAFETY: the writer has filled the slot, which we give up next.
        let item = unsafe { (*step.slot).with(|slot| slot.cast::<T>().read()) };
        self.0.finish(step);
        Some(item)
    }

    /// Frees the slot that `peek` shows, and neither reads nor drops its item.
    #[inline(always)]
    fn forget_front(&mut self) {
        if let Some(step) = self.0.next() {
            self.0.finish(step);
        }
    }

    /// Drops the items in place, since one may not fit a stack.
    fn drop_items(&mut self) {
        /// Frees the slot even if the destructor panics, so that no item is dropped twice.
        struct Forget<'r, 'a, T>(&'r mut Reader<'a, T>);
        impl<T> Drop for Forget<'_, '_, T> {
            fn drop(&mut self) {
                self.0.forget_front();
            }
        }

        while let Some(step) = self.0.next() {
            let _forget = Forget(self);
            // SAFETY: the writer has filled the slot, which we give up next.
            unsafe { (*step.slot).with_mut(|slot| slot.cast::<T>().drop_in_place()) };
        }
    }

    #[inline]
    pub(crate) fn pop_slice(&mut self, buffer: &mut [T]) -> usize
    where
        T: Copy,
    {
        let (most, buffer) = (buffer.len(), buffer.as_mut_ptr());
        // SAFETY: the slots are ours, and `transfer` keeps within the buffer.
        self.0.transfer(most, |slots, done, length| unsafe {
            let items = buffer.add(done);
            cfg_select! {
                loom => (0..length).for_each(|i| (*slots.add(i)).with(|from| *items.add(i) = *from.cast::<T>())),
                _ => items.copy_from_nonoverlapping(slots.cast(), length),
            }
        })
    }
}

/// A look at a ring that has no reader.
pub(crate) struct Unread<'a, T>(View<'a, T, READ>);

impl<'a, T> Unread<'a, T> {
    /// # Safety
    ///
    /// The ring's last reader has been dropped.
    #[inline(always)]
    pub(crate) unsafe fn new(ring: Ring<'a, T>) -> Self {
        // SAFETY: dropping it saved its cursor.
        Self(unsafe { View::saved(ring) })
    }

    #[inline(always)]
    pub(crate) fn has_item(&self) -> bool {
        self.0.has(1)
    }

    pub(crate) fn items(&self) -> usize {
        self.0.available()
    }
}

/// Drops the items. They leak after a destructor that panics, and may if a reader was forgotten.
///
/// # Safety
///
/// No earlier reader of the ring is used again.
pub(super) unsafe fn clear<T>(ring: Ring<'_, T>) {
    if core::mem::needs_drop::<T>() && Cursor::<T, READ>::is_saved(ring) {
        // SAFETY: the last reader's place is known, and it is not used again.
        unsafe { Reader::new(ring) }.drop_items();
    }
}
