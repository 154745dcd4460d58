//! A parallel quicksort, which needs no heap.

use core::cmp::Ordering;

use crate::{task::queue::SchedulerView, tuning::SORT_GRAIN, wait::Context};

/// How many items a pivot is the median of.
const SAMPLE: usize = 63;
/// A slice is split this many times at most, into parts enough for any number of cores. That also bounds the stack, and
/// what bad pivots can cost. It does not depend on the threads, so neither does the order of equal items.
const LEVELS: u32 = 10;

/// Moves the items that `belong` to the front, and returns how many. It has no branch that depends on them.
#[inline]
fn partition<T>(items: &mut [T], belong: impl Fn(&T) -> bool) -> usize {
    (0..items.len()).fold(0, |front, index| {
        let belongs = belong(&items[index]);
        items.swap(front, index);
        front + usize::from(belongs)
    })
}

impl SchedulerView {
    /// Sorts a slice in place, as `slice::sort_unstable` does, on the caller and on whichever workers are free.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let mut depths: Vec<u32> = (0..10_000).rev().collect();
    /// threadbare::attach("main", |cx| TASKS.sort_unstable(cx, &mut depths));
    /// assert!(depths.is_sorted());
    /// ```
    ///
    /// # Panics
    ///
    /// If a comparison does, and perhaps if the order is not total. The slice keeps its items.
    pub fn sort_unstable<T: Ord + Send>(&'static self, cx: &Context, items: &mut [T]) {
        self.sort_unstable_by(cx, items, T::cmp);
    }

    /// As [`sort_unstable`](Self::sort_unstable), by a key.
    pub fn sort_unstable_by_key<T: Send, K: Ord>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        key: impl Fn(&T) -> K + Sync,
    ) {
        self.sort_unstable_by(cx, items, |a, b| key(a).cmp(&key(b)));
    }

    /// As [`sort_unstable`](Self::sort_unstable), by a comparison.
    pub fn sort_unstable_by<T: Send>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        compare: impl Fn(&T, &T) -> Ordering + Sync,
    ) {
        if !items.is_sorted_by(|a, b| compare(a, b).is_le()) {
            self.quicksort(cx, items, &compare, LEVELS);
        }
    }

    fn quicksort<T: Send>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        compare: &(impl Fn(&T, &T) -> Ordering + Sync),
        levels: u32,
    ) {
        if items.len() <= SORT_GRAIN || levels == 0 {
            return items.sort_unstable_by(compare);
        }
        let step = items.len() / SAMPLE;
        (0..SAMPLE).for_each(|index| items.swap(index, index * step));
        let (_, median, above) = items[..SAMPLE].select_nth_unstable_by(SAMPLE / 2, compare);
        let is_common = above.iter().any(|item| compare(item, median).is_eq());
        items.swap(0, SAMPLE / 2);
        let Some((pivot, rest)) = items.split_first_mut() else { return };
        let less = partition(rest, |item| compare(item, pivot).is_lt());
        // Items that equal the pivot are in their place once they are beside it.
        let equal = if is_common {
            partition(&mut rest[less..], |item| compare(item, pivot).is_le())
        } else {
            0
        };
        items.swap(0, less);
        let (left, right) = items.split_at_mut(less);
        let sort = |cx: &Context, part: &mut [T]| self.quicksort(cx, part, compare, levels - 1);
        self.join(cx, |cx| sort(cx, left), |cx| sort(cx, &mut right[1 + equal..]));
    }
}
