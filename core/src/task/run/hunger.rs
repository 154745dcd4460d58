//! Threads that have run out of work.

use crate::{atomic::Ordering::Relaxed, task::arena::SchedulerView};

/// What threads that have no work tell those that fork. It is a hint, and orders nothing.
#[derive(Clone, Copy)]
pub(crate) enum Hunger {
    Idle = 1,
    Asleep = 2,
}

impl SchedulerView {
    #[inline]
    pub(crate) fn report(&self, hunger: Hunger) {
        if self.hunger.load(Relaxed) < hunger as u8 {
            self.hunger.store(hunger as u8, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn take_hunger(&self) -> u8 {
        let hunger = self.hunger.load(Relaxed);
        if hunger != 0 {
            self.hunger.store(0, Relaxed);
        }
        hunger
    }
}
