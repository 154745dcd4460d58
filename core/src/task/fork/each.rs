//! Parallel loops.
//!
//! Each thread that takes part has a share of the range, the same from one run to the next, and
//! takes shrinking pieces from it. Then it takes pieces of the other shares.
//!
//! A loop that is over in a microsecond or two is quicker on one thread, and even reading the clock
//! would slow it. So each thread remembers which loops were that short, and times them again only
//! now and then.

use core::{array, ops::Range, ptr, slice};

use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed},
    cpu::{CACHED, Padded},
    task::{arena::SchedulerView, run::Stopwatch},
    wait::{Context, ShortLoop},
};

/// The most shares. Threads beyond that have one in common.
const SHARES: usize = if CACHED { 8 } else { 2 };
/// A piece is this part of what is left of its share, and at least that part of the whole share.
const LARGEST: usize = 4;
const SMALLEST: usize = 64;
/// Large pieces are multiples of this, to keep to the alignment of vectors and cache lines.
const BLOCK: usize = 64;

/// Below this many nanoseconds of work, handing a part over costs more than it saves.
const SHORT: u64 = 3_000;
/// A parallel run that took longer than this was not short, whatever its first piece took.
const SHORT_IN_PARALLEL: u64 = 20_000;
/// How many runs of a short loop go untimed.
const UNTIMED: u8 = 31;

/// Does the work for some of the indices from zero to the loop's length, each of which it is given
/// only once.
type Body<'a> = &'a (dyn Fn(Range<usize>) + Sync);

struct Loop<'a> {
    scheduler: &'static SchedulerView,
    body: Body<'a>,
    shares: &'a [Padded<Share>],
    smallest: usize,
}

struct Share {
    next: AtomicUsize,
    end: usize,
}

fn in_blocks(items: usize) -> usize {
    if items < 4 * BLOCK { items } else { items - items % BLOCK }
}

impl Loop<'_> {
    /// Takes a piece of a share and does it, and returns its length.
    fn step(&self, share: &Share) -> Option<usize> {
        let length = |left: usize| in_blocks((left / LARGEST).max(self.smallest)).min(left);
        let take = |next| (next < share.end).then(|| next + length(share.end - next));
        // Relaxed: the join that ends the loop orders the work.
        let start = share.next.fetch_update(Relaxed, Relaxed, take).ok()?;
        let length = length(share.end - start);
        (self.body)(start..start + length);
        Some(length)
    }

    /// Does the work of the first of some threads, and offers that of the others. If asked to, it
    /// works out from the first piece how many nanoseconds `1 << 16` items take.
    fn take_part(&self, cx: &Context, threads: Range<usize>, pace: Option<&mut u64>) {
        let is_over = || self.shares.iter().all(|share| share.next.load(Relaxed) == share.end);
        if threads.len() > 1 && !is_over() {
            let middle = threads.start.midpoint(threads.end);
            let others = |cx: &Context| self.take_part(cx, middle..threads.end, None);
            self.scheduler.fork(cx, |cx| self.take_part(cx, threads.start..middle, pace), others);
            return;
        }
        let Some((before, own)) =
            self.shares.split_at_checked(threads.start % self.shares.len().max(1))
        else {
            return;
        };
        if let (Some(pace), Some(share)) = (pace, own.first()) {
            let start = Stopwatch::start();
            let length = self.step(share).unwrap_or(1).max(1);
            *pace = start.nanos().saturating_mul(1 << 16) / length as u64;
        }
        for share in own.iter().chain(before) {
            while self.step(share).is_some() {}
        }
    }
}

impl SchedulerView {
    /// Calls `body` with each index of a range, in parallel where that pays. It picks its own grain.
    ///
    /// Neither stop nor a deadline ends it early. To read a slice, index it.
    ///
    /// # Panics
    ///
    /// If `body` does, once no call is running.
    #[doc(alias = "ParallelFor")]
    #[inline]
    pub fn for_each(&'static self, cx: &Context, range: Range<usize>, body: impl Fn(usize) + Sync) {
        let first = range.start;
        self.run_loop(cx, range.len(), |piece| piece.for_each(|index| body(first + index)));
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
    /// If `body` does, once no call is running.
    #[inline]
    pub fn for_each_mut<T: Send>(
        &'static self,
        cx: &Context,
        items: &mut [T],
        body: impl Fn(usize, &mut T) + Sync,
    ) {
        struct Items<T>(*mut T);
        // SAFETY: each item goes to one thread.
        unsafe impl<T: Send> Sync for Items<T> {}

        let (len, items) = (items.len(), &Items(items.as_mut_ptr()));
        self.run_loop(cx, len, |Range { start, end }| {
            let items: &Items<T> = items;
            // SAFETY: the piece is within the slice, and no other overlaps it.
            let piece = unsafe { slice::from_raw_parts_mut(items.0.add(start), end - start) };
            let each = |first: usize, items: &mut [T]| {
                items.iter_mut().enumerate().for_each(|(index, item)| body(first + index, item));
            };
            if !CACHED {
                return each(start, piece);
            }
            // A short body is unrolled over a block. Otherwise its loop is so tight that it is a
            // quarter slower wherever the linker lets it cross a cache line.
            let (blocks, rest) = piece.as_chunks_mut::<BLOCK>();
            blocks.iter_mut().enumerate().for_each(|(at, block)| each(start + at * BLOCK, block));
            each(end - rest.len(), rest);
        });
    }

    /// Calls a `Body`, by whichever way is quicker.
    #[inline]
    fn run_loop<F: Fn(Range<usize>) + Sync>(&'static self, cx: &Context, len: usize, body: F) {
        // Each closure type has its own copy of `call`, whose address names the loop.
        let call: fn(&F, Range<usize>) = |body, piece| body(piece);
        let site = (call as *const ()).addr();
        let known = cx.local.tasks.short_loops.iter().find(|known| known.get().site == site);
        match known.map(|known| (known, known.get())) {
            Some((known, short)) if short.untimed > 0 && len <= short.len => {
                known.set(ShortLoop { untimed: short.untimed - 1, ..short });
                body(0..len);
            }
            _ => self.time_loop(cx, len, &body, site),
        }
    }

    fn time_loop(&'static self, cx: &Context, len: usize, body: Body, site: usize) {
        if len < 2 || self.crew.is_empty() {
            return body(0..len);
        }
        let loops = &cx.local.tasks.short_loops;
        let Some(oldest) = loops.last().filter(|_| Stopwatch::exists()) else {
            return self.share_loop(cx, len, body, None);
        };
        let known = loops.iter().find(|known| known.get().site == site).unwrap_or(oldest);
        let start = Stopwatch::start();
        let (is_short, untimed) = if known.get().site == site && len <= known.get().len {
            body(0..len);
            (start.nanos() < SHORT, UNTIMED)
        } else {
            let mut pace = 0;
            self.share_loop(cx, len, body, Some(&mut pace));
            let work = pace.saturating_mul(len as u64) >> 16;
            // This is only a guess, so the next run is timed.
            (work < SHORT && start.nanos() < SHORT_IN_PARALLEL, 0)
        };
        if is_short {
            // A run that is not much longer will be short too.
            known.set(ShortLoop { site, len: len.saturating_add(len / 2), untimed });
            let newer = loops.iter().take_while(|newer| !ptr::eq(*newer, known));
            newer.for_each(|newer| newer.swap(known));
        } else if known.get().site == site {
            known.take();
        }
    }

    fn share_loop(&'static self, cx: &Context, len: usize, body: Body, pace: Option<&mut u64>) {
        let threads = (self.crew.len() + 1).min(len);
        let count = threads.clamp(1, SHARES);
        let each = in_blocks(len / count);
        let bound = |share: usize| if share < count { share * each } else { len };
        let shares: [_; SHARES] = array::from_fn(|at| {
            Padded(Share { next: AtomicUsize::new(bound(at)), end: bound(at + 1) })
        });
        let (shares, smallest) = (&shares[..count], each.div_ceil(SMALLEST).max(1));
        Loop { scheduler: self, body, shares, smallest }.take_part(cx, 0..threads, pace);
    }
}
