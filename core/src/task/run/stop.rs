//! Stopping a task. Whoever does so sets a flag, wakes every thread that sleeps inside a task so that each
//! looks at its own, and runs the hooks of those that are stopped.

use core::ptr;

use threadbare_platform::bound;

use crate::{
    atomic::{AtomicBool, Ordering::*, fence},
    port::{Lock, Locked, locked},
    task::{
        arena::{Kind, Phase, Slot, State},
        queue::{Interest, Ready, SchedulerView},
    },
    wait::{Context, RunningTask},
};

/// A call of `on_stop` within a task, in the scheduler's list of them.
struct Hook<'a> {
    next: Locked<*const ()>,
    task: &'a dyn RunningTask,
    call: &'a (dyn Fn() + Sync),
    is_done: AtomicBool,
}

impl SchedulerView {
    /// Stops a task that the caller holds.
    pub(crate) fn stop(&'static self, slot: &'static Slot) {
        let stop = |state: State| {
            let flags =
                if state.is_unstarted() { State::DOOMED } else { State::STOPPED | State::WOKEN };
            if state.is_in(Phase::Idle) { state.readied() } else { state }.with(flags)
        };
        let (old, state) = slot.state.change(stop);
        if old.is_in(Phase::Idle) {
            self.announce(Ready { slot, state }, None);
        } else if old.is_in(Phase::Running) {
            self.deliver_stop(old.is(Kind::Task));
        } else if old.has(State::WATCHED) {
            // Any waiter may drop it now.
            self.report_change();
        }
    }

    /// Follows the stop of a task, or of a thread that has forked work.
    #[cold]
    pub(crate) fn deliver_stop(&self, runs_hooks: bool) {
        // Pairs with the fence in the wait routine: we see its parker, or it sees the stop.
        fence(SeqCst);
        self.wake(Interest::STOP);
        while runs_hooks && bound::can_block() {
            let Some(hook) = locked(|lock| self.unlink_hook(lock, |hook| hook.task.is_stopped()))
            else {
                break;
            };
            // SAFETY: its owner finds it unlinked, and waits until it is done.
            unsafe {
                ((*hook).call)();
                // Release: pairs with the load in `with_hook`.
                (*hook).is_done.store(true, Release);
            }
            // As above.
            fence(SeqCst);
            self.waiters.wake_all(|interest| interest.address == hook.addr());
        }
    }

    fn unlink_hook<'a>(
        &self,
        lock: &Lock,
        is_wanted: impl Fn(&Hook) -> bool,
    ) -> Option<*const Hook<'a>> {
        let mut link = &self.hooks;
        loop {
            // SAFETY: a hook is alive while it is in the list, and leaving takes the lock.
            let hook = unsafe { link.get(lock).cast::<Hook>().as_ref() }?;
            if is_wanted(hook) {
                link.set(lock, hook.next.get(lock));
                return Some(hook);
            }
            link = &hook.next;
        }
    }

    /// `RunningTask::on_stop`.
    pub(super) fn with_hook(
        &self,
        cx: &Context,
        task: &dyn RunningTask,
        call: &(dyn Fn() + Sync),
        body: &mut dyn FnMut(),
    ) {
        struct Installed<'a>(&'a SchedulerView, &'a Context<'a>, &'a Hook<'a>);
        impl Drop for Installed<'_> {
            fn drop(&mut self) {
                let Self(scheduler, cx, own) = *self;
                if locked(|lock| scheduler.unlink_hook(lock, |hook| ptr::addr_eq(hook, own)))
                    .is_none()
                {
                    let interest = Interest { address: ptr::from_ref(own).addr(), events: 0 };
                    cx.wait_to_the_end(
                        &mut scheduler.until(interest, || own.is_done.load(Acquire).then_some(())),
                    );
                }
            }
        }

        let hook =
            &Hook { next: Locked::new(ptr::null()), task, call, is_done: AtomicBool::new(false) };
        locked(|lock| {
            hook.next.set(lock, self.hooks.get(lock));
            self.hooks.set(lock, ptr::from_ref(hook).cast());
        });
        let _installed = Installed(self, cx, hook);
        if task.is_stopped() {
            call();
        }
        body();
    }
}
