//! Parallel loops.
//!
//! Each thread that could take part has a share of the range, the same from one run to the next, and takes pieces from
//! it. Then it takes pieces of the other shares. So any piece that has not begun is within reach of an idle thread.

use core::{ops::Range, slice};

use heapless::Vec;
use threadbare_platform::bound;

use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed},
    cpu::{CACHED, Padded},
    task::{arena::TaskPriority, queue::SchedulerView, run::Fork, wait::Waiter},
    tuning::LOOP_PIECES,
    wait::Context,
};

/// The most shares. Threads beyond that have one in common.
const SHARES: usize = if CACHED { 16 } else { 2 };
/// Large pieces are multiples of this many items, to keep to the alignment of vectors and cache lines.
const BLOCK: usize = 16;

/// Does the work for some of the indices from zero to the loop's length, each of which it is given only once.
type Body<'a> = &'a (dyn Fn(Range<usize>, &Context) + Sync);

struct Loop<'a> {
    fork: &'a Fork<'a>,
    body: Body<'a>,
    shares: &'a [Padded<Share>],
    /// The least length of a piece, and what part of the rest of its share it is otherwise.
    smallest: usize,
    divisor: usize,
}

struct Share {
    next: AtomicUsize,
    end: usize,
}

fn in_blocks(items: usize) -> usize {
    if items < 2 * BLOCK { items } else { items - items % BLOCK }
}

impl Loop<'_> {
    #[inline]
    fn take(&self, share: &Share) -> Option<Range<usize>> {
        let length = |left: usize| in_blocks((left / self.divisor).max(self.smallest)).min(left);
        let take = |next| (next < share.end).then(|| next + length(share.end - next));
        // Relaxed: the end of the fork orders the work.
        let start = share.next.fetch_update(Relaxed, Relaxed, take).ok()?;
        Some(start..start + length(share.end - start))
    }

    fn offer(&self, cx: &Context, threads: Range<usize>) -> bool {
        // SAFETY: `run_loop` waits for the fork, and keeps the loop until then.
        unsafe { self.fork.offer(cx, move |cx| self.help(cx, threads)) }.is_ok()
    }

    fn has_work(&self) -> bool {
        self.shares.iter().any(|share| share.next.load(Relaxed) < share.end)
    }

    /// Takes up an offer. A thread that it was not meant for leaves it open for those that it was.
    fn help(&self, cx: &Context, threads: Range<usize>) {
        let is_passed_on =
            !self.fork.is_for(cx) && self.has_work() && self.offer(cx, threads.clone());
        self.take_part(cx, if is_passed_on { threads.start..threads.start + 1 } else { threads });
    }

    /// Offers the parts of some threads but the first, and then plays that.
    fn take_part(&self, cx: &Context, Range { start, mut end }: Range<usize>) {
        while end - start > 1 && self.has_work() && self.offer(cx, start.midpoint(end)..end) {
            end = start.midpoint(end);
        }
        let (before, own) = self.shares.split_at(start % self.shares.len().max(1));
        for share in own.iter().chain(before) {
            while let Some(piece) = self.take(share) {
                (self.body)(piece, cx);
                if self.fork.should_give_way(cx) && self.offer(cx, start..end) {
                    return;
                }
            }
        }
    }
}

/// The items of a slice, of which each goes to one thread.
struct Items<T>(*mut T);

// SAFETY: as above.
unsafe impl<T: Send> Sync for Items<T> {}

impl<T> Items<T> {
    /// # Safety
    ///
    /// The piece is within the slice, and no other that is in use overlaps it.
    #[inline(always)]
    unsafe fn get<'a>(&self, piece: Range<usize>) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.0.add(piece.start), piece.len()) }
    }
}

impl SchedulerView {
    /// Calls `body` with each index of a range, on the caller and on whichever workers are free. It picks its own grain.
    ///
    /// Neither stop nor a deadline ends it early. To read a slice, index it.
    ///
    /// # Panics
    ///
    /// If `body` does, with its payload, once no call is running.
    #[doc(alias = "ParallelFor")]
    #[inline]
    pub fn for_each(&'static self, cx: &Context, range: Range<usize>, body: impl Fn(usize) + Sync) {
        let first = range.start;
        self.run_loop(cx, range.len(), false, &|piece, _| {
            piece.for_each(|index| body(first + index))
        });
    }

    /// Calls `body` with each item of a slice and its index, as [`for_each`](Self::for_each) does.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let mut squares = [0; 100];
    /// threadbare::attach("main", |cx| {
    ///     TASKS.for_each_mut(cx, &mut squares, |index, square| *square = index * index)
    /// });
    /// assert_eq!(squares[99], 9801);
    /// ```
    ///
    /// # Panics
    ///
    /// As `for_each`.
    #[inline]
    pub fn for_each_mut<T: Send>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Sync,
    ) {
        let (len, items) = (items.len(), &Items(items.as_mut_ptr()));
        self.run_loop(cx, len, false, &|piece, _| {
            // SAFETY: the pieces divide the slice.
            let (first, items) = (piece.start, unsafe { items.get(piece) });
            items.iter_mut().enumerate().for_each(|(index, item)| body(first + index, item));
        });
    }

    /// Calls `body` with each chunk of `grain` indices, of which the last may be shorter, and with a context that has the
    /// caller's stop and deadline. A range of one chunk is a plain call. A grain of 0 counts as 1.
    ///
    /// # Panics
    ///
    /// As [`for_each`](Self::for_each).
    #[doc(alias = "ParallelForWithTaskContext")]
    #[inline]
    pub fn for_chunks(
        &'static self,
        cx: &Context,
        range: Range<usize>,
        grain: usize,
        body: impl Fn(Range<usize>, &Context) + Sync,
    ) {
        let (grain, Range { start, end }) = (grain.max(1), range.clone());
        if range.len() <= grain {
            if !range.is_empty() {
                body(range, cx);
            }
            return;
        }
        let chunk = |first: usize| first..first + grain.min(end - first);
        self.run_loop(cx, range.len().div_ceil(grain), true, &|chunks, cx| {
            chunks.for_each(|at| body(chunk(start + at * grain), cx))
        });
    }

    /// As [`for_chunks`](Self::for_chunks), with the chunks of a slice and the index at which each begins.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let mut image = [0; 12];
    /// threadbare::attach("main", |cx| TASKS.for_chunks_mut(cx, &mut image, 4, |first, row, _| row.fill(first / 4)));
    /// assert_eq!(image, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`for_each`](Self::for_each).
    #[inline]
    pub fn for_chunks_mut<T: Send>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        grain: usize,
        body: impl Fn(usize, &mut [T], &Context) + Sync,
    ) {
        let (len, items) = (items.len(), &Items(items.as_mut_ptr()));
        self.for_chunks(cx, 0..len, grain, |chunk, cx| {
            // SAFETY: the chunks divide the slice.
            body(chunk.start, unsafe { items.get(chunk) }, cx)
        });
    }

    /// Maps each chunk of `grain` indices to a value, and combines neighbours in order. The range and the grain alone
    /// decide what is combined with what, so a sum of floats is the same on any number of threads. An empty range is one
    /// empty chunk.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// static TASKS: threadbare::task::Scheduler<16> = threadbare::task::Scheduler::new();
    ///
    /// let masses = [0.5_f32; 1000];
    /// let sum = |chunk: core::ops::Range<usize>, _: &threadbare::Context| masses[chunk].iter().sum::<f32>();
    /// assert_eq!(threadbare::attach("main", |cx| TASKS.reduce(cx, 0..1000, 64, sum, |a, b| a + b)), 500.0);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`join`](Self::join).
    pub fn reduce<T: Send>(
        &'static self,
        cx: &Context,
        range: Range<usize>,
        grain: usize,
        map: impl Fn(Range<usize>, &Context) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        struct Reduction<M, C>(&'static SchedulerView, usize, M, C);
        impl<T: Send, M: Fn(Range<usize>, &Context) -> T + Sync, C: Fn(T, T) -> T + Sync> Reduction<M, C> {
            fn of(&self, cx: &Context, range: Range<usize>) -> T {
                let Self(scheduler, grain, map, combine) = self;
                if range.len() <= *grain {
                    return map(range, cx);
                }
                let middle = range.start + range.len().div_ceil(*grain) / 2 * grain;
                let (left, right) = scheduler.join(
                    cx,
                    |cx| self.of(cx, range.start..middle),
                    |cx| self.of(cx, middle..range.end),
                );
                combine(left, right)
            }
        }

        Reduction(self, grain.max(1), map, combine).of(cx, range)
    }

    /// If it goes `one_by_one`, each piece is one index.
    fn run_loop(&'static self, cx: &Context, len: usize, one_by_one: bool, body: Body) {
        let fork = &Fork::new(self, cx);
        let threads = (fork.set().len() + usize::from(!fork.is_for(cx))).min(len);
        if threads < 2 || !bound::can_block() {
            return body(0..len, cx);
        }
        let count = threads.min(SHARES);
        let bound = |share: usize| {
            if share < count {
                in_blocks(len / count * share + len % count * share / count)
            } else {
                len
            }
        };
        let mut shares = Vec::<_, SHARES>::new();
        (0..count).for_each(|at| {
            _ = shares.push(Padded(Share { next: AtomicUsize::new(bound(at)), end: bound(at + 1) }))
        });
        // More urgent work waits for the end of a piece.
        let (divisor, smallest) =
            match one_by_one || fork.origin.priority() == TaskPriority::Background as usize {
                true => (usize::MAX, 1),
                false => {
                    (LOOP_PIECES.0 * threads.div_ceil(count), len.div_ceil(threads * LOOP_PIECES.1))
                }
            };
        let work = &Loop { fork, body, shares: &shares, smallest, divisor };
        fork.catch(|| work.take_part(cx, 0..threads));
        Waiter::join(cx, fork);
        // SAFETY: this is the forker, and it has waited.
        unsafe { fork.resume_panic() };
    }
}
