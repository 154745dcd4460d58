//! The random choices of a schedule, after probabilistic concurrency testing (Burckhardt and others, 2010).
//!
//! Each thread gets a random *turn*. Of the threads that may legally take the next step, the one with
//! the greatest turn always does. At a few random steps, the *change points*, the running thread's turn
//! becomes the least. So it stays interrupted while the others get far, which finds the bugs that
//! need a few exact preemptions.
//!
//! The method wants the length of the run, which a seed cannot know. So each seed picks a mean distance
//! between its change points instead, from a range that suits both short runs and long ones.
//!
//! Odd seeds also give the running thread a new random turn at each step, after partial order sampling
//! (Yuan and others, 2018). A thread then stays behind another for `n` steps with a chance near `1 / n`,
//! wherever it is. That finds short races sooner.

use fastrand::Rng;

pub(crate) struct Schedule {
    rng: Rng,
    /// In steps.
    mean_distance: u64,
    next_change_point: u64,
    least_turn: i64,
    pub(crate) draws_each_step: bool,
}

impl Schedule {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mean_distance = 1 << rng.u32(3..=13);
        let next_change_point = if seed == 0 { u64::MAX } else { rng.u64(1..=2 * mean_distance) };
        Self {
            rng,
            mean_distance,
            next_change_point,
            least_turn: 0,
            draws_each_step: seed % 2 == 1,
        }
    }

    #[inline]
    pub(crate) fn random_turn(&mut self) -> i64 {
        self.rng.i64(1..)
    }

    /// A turn after every other.
    pub(crate) fn last_turn(&mut self) -> i64 {
        self.least_turn -= 1;
        self.least_turn
    }

    pub(crate) fn next_change_point(&self) -> u64 {
        self.next_change_point
    }

    /// If `step` is a change point, for how many steps' time the running thread is also held up. That
    /// lets threads overtake it that are not ready just yet, and slows a run by a half on average.
    #[inline]
    pub(crate) fn change_point(&mut self, step: u64) -> Option<u64> {
        (step >= self.next_change_point).then(|| {
            self.next_change_point = step + self.rng.u64(1..=2 * self.mean_distance);
            self.rng.u64(1..=self.mean_distance)
        })
    }
}
