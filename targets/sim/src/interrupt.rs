//! Simulated interrupts.

use std::{ops::Range, time::Duration};

use crate::{
    executor::{self, step_after, with},
    nanos, port,
    thread::{Id, Thread},
};

/// A source of interrupts, which lasts until this is dropped.
///
/// A handler runs on core 0, ahead of any thread there that has not [masked] interrupts. It cannot
/// block, and no other handler interrupts it. If it panics, the run fails.
///
/// ```
/// use std::time::Duration;
///
/// use threadbare::sync::Event;
/// use threadbare_sim::Interrupt;
///
/// threadbare::port!(threadbare_sim::Sim);
///
/// static PRESSED: Event = Event::auto_reset();
///
/// threadbare_sim::check(|| {
///     let _button = Interrupt::after(Duration::from_secs(5), || PRESSED.set());
///     threadbare::attach("main", |cx| PRESSED.wait(cx))
/// });
/// ```
#[derive(Debug)]
#[must_use = "dropping it stops the interrupts"]
pub struct Interrupt(Id);

impl Interrupt {
    /// Calls `handler` once, after `delay`.
    pub fn after(delay: Duration, handler: impl FnOnce() + Send + 'static) -> Self {
        let (mut delay, mut handler) = (Some(nanos(delay)), Some(handler));
        Self::start(move || delay.take(), move || handler.take().into_iter().for_each(|it| it()))
    }

    /// Calls `handler` once each `period`, from one period on.
    ///
    /// # Panics
    ///
    /// If the period is zero.
    pub fn every(period: Duration, handler: impl FnMut() + Send + 'static) -> Self {
        assert!(!period.is_zero(), "an interrupt's period cannot be zero");
        Self::start(move || Some(nanos(period)), handler)
    }

    /// Calls `handler` again and again, each time after an interval that the seed picks from a range.
    ///
    /// # Panics
    ///
    /// If the range is empty.
    pub fn at_random(intervals: Range<Duration>, handler: impl FnMut() + Send + 'static) -> Self {
        let intervals = nanos(intervals.start)..nanos(intervals.end);
        assert!(!intervals.is_empty(), "an interrupt's range of intervals cannot be empty");
        Self::start(move || Some(crate::random(intervals.clone()).max(1)), handler)
    }

    fn start(
        mut next_interval: impl FnMut() -> Option<u64> + 'static,
        mut handler: impl FnMut() + 'static,
    ) -> Self {
        let mut due = with(|machine| machine.now);
        let serve = move || {
            while let Some(interval) = next_interval() {
                due = due.saturating_add(interval);
                // As in hardware, interrupts that come while one is pending merge with it.
                let late = with(|machine| machine.now).saturating_sub(due);
                due += late / interval.max(1) * interval;
                // A token is the request to stop.
                if port::park(Some(due)) != 0 {
                    return;
                }
                handler();
            }
        };
        let handler = executor::spawn(Thread::handler("interrupt".into()), 0, serve);
        Self(handler.unwrap_or_else(|error| panic!("cannot make a handler's stack: {error}")))
    }
}

/// No call of the handler begins afterwards. Where blocking is legal, it also waits for one that has begun.
/// Outside the simulation it does nothing.
impl Drop for Interrupt {
    fn drop(&mut self) {
        if executor::is_inside() {
            step_after(|machine| machine.unpark(self.0));
            if with(|machine| machine.current().can_block()) {
                port::join(self.0, None);
            }
        }
    }
}

/// Calls `body` with interrupts masked on the caller's core. Nothing preempts it, and it cannot block.
pub fn masked<R>(body: impl FnOnce() -> R) -> R {
    struct Unmask;
    impl Drop for Unmask {
        fn drop(&mut self) {
            step_after(|machine| machine.unmask());
        }
    }

    with(|machine| machine.current().masks += 1);
    let _unmask = Unmask;
    body()
}
