//! What a layout's thread does for the options `hold`, `progress` and `restart`.
//!
//! An entry with none of them has no [`Supervisor`], and links none of this.

use core::{marker::PhantomData, ptr::NonNull, time::Duration};

use threadbare_platform::Instant;

use super::{
    Restart,
    declaration::{Declaration, OutputOf, RunnableOf},
    health::Deadline,
};
use crate::{
    atomic::{Ordering::Relaxed, PlainBool, PlainU32, const_array, const_fn},
    port::{catch, must_block},
    sync::Event,
    thread::{Driver, LocalKey, Runnable},
    wait::Context,
};

/// The state of one slot's thread. It is all zero at first, to sit in `.bss`.
///
/// Every access is `Relaxed`. The thread writes the fields before it leaves `Starting`, which publishes
/// them, and `gate` orders what the starter writes for a thread that is held.
#[derive(Debug)]
pub struct Supervisor {
    /// When the thread must next have made progress.
    pub(super) deadline: Deadline,
    pub(super) restarts: PlainU32,
    /// Whether the last `init` has succeeded, and `exit` has not run since.
    needs_exit: PlainBool,
    /// Set once for each thread that is held, when its layout has started or failed to.
    gate: Event,
    /// Which of those it was.
    has_started: PlainBool,
}

impl Supervisor {
    const_fn! {
        /// One for each of `N` slots.
        pub const fn array<const N: usize>() -> [Self; N] {
            const_array![
                Self {
                    deadline: Deadline::new(),
                    restarts: PlainU32::new(0),
                    needs_exit: PlainBool::new(false),
                    gate: Event::auto_reset(),
                    has_started: PlainBool::new(false),
                };
                N
            ]
        }
    }

    /// Lets a thread that is held enter `run`, with `period` to make progress in. Given `None`, the thread
    /// goes to `exit` instead.
    ///
    /// # Safety
    ///
    /// After `None`, nobody takes the thread's output.
    pub(super) unsafe fn release(&self, period: Option<Duration>) {
        period.inspect(|&period| self.deadline.renew(period));
        self.has_started.store(period.is_some(), Relaxed);
        self.gate.set();
    }

    /// Waits for [`release`](Self::release), and returns whether to enter `run`. Stop does not end the
    /// wait, since a thread of a layout that has started must have an output.
    fn wait_for_release(&self, cx: &Context) -> bool {
        self.gate.wait(&cx.uninterruptible()).unwrap_or_else(|_| must_block());
        self.has_started.load(Relaxed)
    }

    fn exit(&self, runnable: &mut impl Runnable, cx: &Context) {
        if self.needs_exit.load(Relaxed) {
            self.needs_exit.store(false, Relaxed);
            runnable.exit(&cx.shielded());
        }
    }

    /// Calls `exit` and `init` until that succeeds, and returns whether it has. Each try takes one of
    /// the restarts that are `left`.
    fn restart(
        &self,
        runnable: &mut impl Runnable,
        cx: &Context,
        delay: Duration,
        left: &mut u16,
    ) -> bool {
        while *left != 0 && !cx.is_stopped() {
            *left -= 1;
            catch(|| self.exit(runnable, cx));
            if cx.sleep(delay).is_err() {
                break;
            }
            self.restarts.store(self.restarts.load(Relaxed).saturating_add(1), Relaxed);
            if catch(|| runnable.init(cx).is_ok()) == Some(true) {
                self.needs_exit.store(true, Relaxed);
                return true;
            }
        }
        false
    }
}

/// What a context knows of its thread's supervision.
struct Current {
    supervisor: &'static Supervisor,
    period: Duration,
}

static CURRENT: LocalKey<Current> = LocalKey::new();

impl Context<'_> {
    /// Says that this thread has done a piece of its work, which starts its next
    /// [`progress`](super::Options::progress) period. On a thread that has promised none, it does nothing.
    ///
    /// Call it where the work has succeeded, not merely where a loop goes round. It reads the clock and
    /// never waits. Where atomics have only 32 bits, it takes the port's lock for one store.
    #[doc(alias = "heartbeat", alias = "kick", alias = "feed")]
    pub fn progress(&self) {
        CURRENT.find(self.local, |current| current.supervisor.deadline.renew(current.period));
    }

    /// How often this thread has [restarted](Restart) since its layout started.
    pub fn restarts(&self) -> u32 {
        CURRENT.find(self.local, |current| current.supervisor.restarts.load(Relaxed)).unwrap_or(0)
    }
}

/// Drives the runnable of the entry `E`.
pub(super) struct Supervised<E>(PhantomData<E>);

impl<E: Declaration> Supervised<E> {
    /// The calling thread's. A group's threads have the numbers of their slots.
    fn supervisor(cx: &Context) -> &'static Supervisor {
        &E::supervisors()[usize::from(cx.name().number().unwrap_or(0))]
    }

    /// Calls `body` with [`CURRENT`] set.
    fn enter<T>(cx: &Context, body: impl FnOnce(&Supervisor) -> T) -> T {
        let supervisor = Self::supervisor(cx);
        CURRENT.set(cx, &Current { supervisor, period: E::OPTIONS.progress }, || body(supervisor))
    }

    fn run_and_restart(
        supervisor: &Supervisor,
        runnable: &mut RunnableOf<E>,
        cx: &Context,
        has_failed: fn(&OutputOf<E>) -> bool,
    ) -> Option<OutputOf<E>> {
        let Restart { limit, delay, reset_after } = E::OPTIONS.restart;
        let mut left = limit;
        loop {
            let healthy_from = Instant::after(reset_after);
            let output = catch(|| runnable.run(cx));
            if Instant::now() >= healthy_from {
                left = limit;
            }
            if !output.as_ref().is_none_or(has_failed)
                || !supervisor.restart(runnable, cx, delay, &mut left)
            {
                return output;
            }
            catch(|| drop(output));
        }
    }
}

// SAFETY: user code runs inside `catch`. Without a panic, only a thread that `release` has sent to `exit`
// has no output.
unsafe impl<E: Declaration> Driver<RunnableOf<E>> for Supervised<E> {
    fn init(
        runnable: &mut RunnableOf<E>,
        cx: &Context,
    ) -> Result<(), <RunnableOf<E> as Runnable>::Error> {
        let supervisor = Self::supervisor(cx);
        supervisor.restarts.store(0, Relaxed);
        runnable.init(cx)?;
        supervisor.needs_exit.store(true, Relaxed);
        supervisor.deadline.renew(if E::OPTIONS.hold {
            Duration::MAX
        } else {
            E::OPTIONS.progress
        });
        Ok(())
    }

    unsafe fn run(mut runnable: NonNull<RunnableOf<E>>, cx: &Context) -> Option<OutputOf<E>> {
        // SAFETY: the caller's promise.
        let runnable = unsafe { runnable.as_mut() };
        Self::enter(cx, |supervisor| {
            if E::OPTIONS.hold && !supervisor.wait_for_release(cx) {
                return None;
            }
            match const { if E::OPTIONS.restart.limit == 0 { None } else { E::HAS_FAILED } } {
                Some(has_failed) => Self::run_and_restart(supervisor, runnable, cx, has_failed),
                None => catch(|| runnable.run(cx)),
            }
        })
    }

    fn exit(runnable: &mut RunnableOf<E>, cx: &Context) {
        Self::enter(cx, |supervisor| supervisor.exit(runnable, cx));
    }
}
