//! Parallel loops.
//!
//! A loop is halved by `join` into several parts for each thread. One that is over in a microsecond
//! or two is quicker on one thread, and even reading the clock would slow it, so each thread
//! remembers which loops were that short, and times them again only now and then.

use core::{ops::Range, ptr};

use threadbare_platform::{Instant, bound};

use super::SchedulerView;
use crate::wait::{Context, ShortLoop};

/// Parts for each thread, so that uneven ones even out.
const PARTS: usize = 16;
/// Below this many nanoseconds of work, handing a part over costs more than it saves.
const SHORT: u64 = 2_000;
/// A parallel run that took longer than this was not short, whatever its first part took.
const SHORT_IN_PARALLEL: u64 = 20_000;
/// How many runs of a short loop go untimed.
const UNTIMED: u8 = 31;

/// What a loop goes over.
trait Span: Send + Sized {
    fn len(&self) -> usize;
    fn halve(self) -> (Self, Self);
}

impl Span for Range<usize> {
    #[inline]
    fn len(&self) -> usize {
        self.end.saturating_sub(self.start)
    }

    #[inline]
    fn halve(self) -> (Self, Self) {
        let middle = self.start + Span::len(&self) / 2;
        (self.start..middle, middle..self.end)
    }
}

/// A part of a slice, and the index of its first item.
impl<T: Send> Span for (usize, &mut [T]) {
    #[inline]
    fn len(&self) -> usize {
        self.1.len()
    }

    #[inline]
    fn halve(self) -> (Self, Self) {
        let (left, right) = self.1.split_at_mut(self.1.len() / 2);
        let middle = self.0 + left.len();
        ((self.0, left), (middle, right))
    }
}

fn nanos() -> u64 {
    Instant::now().as_nanos()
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
        self.run_loop(cx, range, |part| part.for_each(&body));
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
    /// })?;
    /// assert_eq!(squares[99], 9801);
    /// # Ok::<(), threadbare::WaitError>(())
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
        self.run_loop(cx, (0, items), |(first, part): (usize, &mut [T])| {
            part.iter_mut().enumerate().for_each(|(index, item)| body(first + index, item));
        });
    }

    #[inline]
    fn run_loop<S: Span, F: Fn(S) + Sync>(&'static self, cx: &Context, span: S, part: F) {
        // Each closure type has its own copy of this function, whose address names the loop.
        let site = (Self::time_loop::<S, F> as fn(_, &Context, _, &F, _) as *const ()).addr();
        let known = cx.local.tasks.short_loops.iter().find(|known| known.get().site == site);
        match known.map(|known| (known, known.get())) {
            Some((known, short)) if short.untimed > 0 && span.len() <= short.len => {
                known.set(ShortLoop { untimed: short.untimed - 1, ..short });
                part(span);
            }
            _ => self.time_loop(cx, span, &part, site),
        }
    }

    #[inline(never)]
    fn time_loop<S: Span, F: Fn(S) + Sync>(
        &'static self,
        cx: &Context,
        span: S,
        part: &F,
        site: usize,
    ) {
        let (len, workers) = (span.len(), self.crew.len());
        if len < 2 || workers == 0 {
            return part(span);
        }
        let grain = len.div_ceil((workers + 1) * PARTS);
        let loops = &cx.local.tasks.short_loops;
        let Some(oldest) = loops.last().filter(|_| bound::clock_step().is_zero()) else {
            return self.split(cx, span, grain, part, None);
        };
        let known = loops.iter().find(|known| known.get().site == site).unwrap_or(oldest);
        let start = nanos();
        let (mut work, mut untimed) = (0, 0);
        if known.get().site == site && len <= known.get().len {
            part(span);
            (work, untimed) = (nanos() - start, UNTIMED);
        } else {
            self.split(cx, span, grain, part, Some(&mut work));
            work = work.saturating_mul((len / grain) as u64);
            work = if nanos() - start < SHORT_IN_PARALLEL { work / 2 } else { u64::MAX };
        }
        if work < SHORT {
            // A run that is not much longer will be short too.
            known.set(ShortLoop { site, len: len.saturating_add(len / 2), untimed });
            loops
                .iter()
                .take_while(|newer| !ptr::eq(*newer, known))
                .for_each(|newer| newer.swap(known));
        } else if known.get().site == site {
            known.take();
        }
    }

    /// Runs the parts, and times the first if asked to.
    fn split<S: Span, F: Fn(S) + Sync>(
        &'static self,
        cx: &Context,
        span: S,
        grain: usize,
        part: &F,
        first: Option<&mut u64>,
    ) {
        if span.len() > grain {
            let (left, right) = span.halve();
            let right = |cx: &Context| self.split(cx, right, grain, part, None);
            self.join(cx, |cx| self.split(cx, left, grain, part, first), right);
        } else if let Some(first) = first {
            let start = nanos();
            part(span);
            *first = nanos() - start;
        } else {
            part(span);
        }
    }
}
