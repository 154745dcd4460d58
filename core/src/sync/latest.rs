//! The latest value of something, such as a sensor's reading or a set of parameters.
//!
//! One writer never waits. Any number of readers never see a torn value, never hold anybody up, and can
//! sleep until there is a change. Values that nobody read in time are skipped.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::sync::latest::Latest;
//!
//! static ATTITUDE: Latest<[f32; 3]> = Latest::new();
//!
//! let (mut writer, mut reader) = (ATTITUDE.writer()?, ATTITUDE.reader());
//! assert_eq!(ATTITUDE.get(), None);
//! std::thread::spawn(move || writer.set([0.0, 0.1, 1.5]));
//! assert_eq!(threadbare::attach("main", |cx| reader.changed(cx))?, [0.0, 0.1, 1.5]);
//! assert_eq!(reader.try_changed(), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Rules
//!
//! - Every call without a context is legal in an interrupt handler, even one that has interrupted the writer.
//! - It keeps two copies of the value. A read starts again only if a set finishes and another begins
//!   while it copies.
//! - A set takes the port's lock only to wake a reader, so a signal handler may set only what nobody
//!   waits for.
//! - On a 32-bit processor, a reader that looks again after a whole multiple of 2³¹ sets sees no change.

use crate::{
    atomic::{AtomicBool, Ordering::*, const_array, const_fn},
    cpu::Padded,
    queue::{
        InUse, debug_without_items,
        seqlock::{Published, Slot},
    },
    wait::{Age, Context, Link, Operation, WaitError, WaitList, in_list, source},
};

/// The version before the first set. All later ones are odd, and take the two slots in turn.
const EMPTY: usize = 0;

/// A value that is replaced as a whole. It starts empty.
#[doc(alias = "Watch", alias = "TTripleBuffer", alias = "xQueueOverwrite")]
#[repr(C)]
pub struct Latest<T: Copy> {
    version: Published,
    slots: [Slot<T>; 2],
    readers: Padded<WaitList>,
    has_writer: AtomicBool,
}

impl<T: Copy> Latest<T> {
    const_fn! {
        /// One that has no value yet.
        pub const fn new() -> Self {
            Self {
                version: Published::new(),
                slots: const_array![Slot::new(); 2],
                readers: Padded(WaitList::new()),
                has_writer: AtomicBool::new(false),
            }
        }
    }

    /// The value, unless none has been set.
    #[inline]
    pub fn get(&self) -> Option<T> {
        self.read_unless(EMPTY).map(|(_, value)| value)
    }

    /// Takes the right to set the value, until it is dropped.
    ///
    /// # Errors
    ///
    /// If the last writer is still alive.
    #[inline]
    pub fn writer(&self) -> Result<Writer<'_, T>, InUse> {
        // Acquire pairs with the last writer's drop.
        if self.has_writer.swap(true, Acquire) { Err(InUse) } else { Ok(Writer(self)) }
    }

    /// Takes the [`writer`](Self::writer) for one set, as a handler that keeps no state does.
    ///
    /// # Errors
    ///
    /// If there is another writer at this moment.
    #[inline]
    pub fn try_set(&self, value: T) -> Result<(), InUse> {
        let mut writer = self.writer()?;
        writer.write(value);
        // A reader that is woken may preempt us, and want to write.
        drop(writer);
        self.readers.wake_all();
        Ok(())
    }

    /// A reader that has seen nothing, so a value that is there already counts as a change.
    #[inline]
    pub const fn reader(&self) -> Reader<'_, T> {
        Reader { latest: self, seen: EMPTY, age: Age::new() }
    }

    #[inline(always)]
    fn slot(&self, version: usize) -> &Slot<T> {
        &self.slots[version >> 1 & 1]
    }

    /// The version and its value, unless the version is `seen`.
    #[inline(always)]
    fn read_unless(&self, seen: usize) -> Option<(usize, T)> {
        loop {
            let snapshot = self.version.snapshot();
            let version = snapshot.position;
            if version == seen {
                return None;
            }
            // SAFETY: the version was published. It is not `EMPTY`, since `seen` is that or was published.
            let value = unsafe { self.slot(version).read(version, &self.version, snapshot) };
            if let Some(value) = value {
                return Some((version, value));
            }
            core::hint::cold_path();
        }
    }
}

impl<T: Copy> Default for Latest<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// The right to set a [`Latest`]. The value stays when it is dropped, and readers wait on.
pub struct Writer<'a, T: Copy>(&'a Latest<T>);

impl<T: Copy> Writer<'_, T> {
    /// Replaces the value, and wakes the readers that wait.
    #[inline]
    pub fn set(&mut self, value: T) {
        self.write(value);
        self.0.readers.wake_all();
    }

    #[inline(always)]
    fn write(&mut self, value: T) {
        let old = self.0.version.peek();
        let new = old.wrapping_add(2) | 1;
        // SAFETY: we are the only writer, and the slot's last stamp is two versions old.
        unsafe { self.0.slot(new).write(new, value) };
        self.0.version.advance(old, new);
    }
}

impl<T: Copy> Drop for Writer<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release pairs with `Latest::writer`.
        self.0.has_writer.store(false, Release);
    }
}

/// Remembers which value of a [`Latest`] it saw last. Every set is a change, even to an equal value.
///
/// In [`Context::select`], `&mut reader` gives the changed value.
#[derive(Clone)]
pub struct Reader<'a, T: Copy> {
    latest: &'a Latest<T>,
    seen: usize,
    age: Age,
}

impl<T: Copy> Reader<'_, T> {
    /// The value, whether or not it has changed. It then counts as seen.
    #[inline]
    pub fn get(&mut self) -> Option<T> {
        self.seen = EMPTY;
        self.try_changed()
    }

    /// The value, if it has been set since this reader last saw it.
    #[inline]
    pub fn try_changed(&mut self) -> Option<T> {
        let (version, value) = self.latest.read_unless(self.seen)?;
        self.seen = version;
        Some(value)
    }

    /// Sleeps until there is a value that this reader has not seen.
    ///
    /// # Errors
    ///
    /// If stop or the deadline comes first. The change then stays unseen.
    #[inline]
    pub fn changed(&mut self, cx: &Context) -> Result<T, WaitError> {
        cx.select(self)
    }

    /// [`changed`](Self::changed) as a future.
    #[cfg(feature = "async")]
    #[inline]
    pub fn changed_async(&mut self) -> impl Future<Output = T> {
        crate::future::select(self)
    }
}

impl<T: Copy> Operation for &mut Reader<'_, T> {
    type Output = T;
    in_list!(|this| this.latest.readers);
    crate::probe::waits_on!(|this| Condition at this.latest);

    #[inline]
    fn attempt(&mut self, _: Option<&Link>) -> Option<T> {
        self.try_changed()
    }
}

source!([T: Copy] &mut Reader<'_, T>, |this| this.age);

debug_without_items!([T: Copy] Latest<T>);
debug_without_items!([T: Copy] Writer<'_, T>);
debug_without_items!([T: Copy] Reader<'_, T>);

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_version_wraps_without_looking_empty() {
        let latest = Latest::new();
        latest.version.advance(EMPTY, usize::MAX - 6);
        let (mut writer, mut reader) = (latest.writer().unwrap(), latest.reader());
        for value in 0..8 {
            writer.set(value);
            assert_eq!([latest.get(), reader.try_changed()], [Some(value); 2]);
        }
    }
}
