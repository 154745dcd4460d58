//! Runs each simulated thread on a stack of its own, and switches between them as the [`Machine`] says.

use std::{
    any::Any,
    cell::{Cell, OnceCell, RefCell, RefMut},
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    process::{ExitCode, Termination},
    ptr,
    sync::atomic::Ordering::Relaxed,
};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use threadbare_platform::{
    Error, Priority, hosted,
    sim::{self, QUIET_STEPS},
};

use crate::{
    machine::Machine,
    outcome::End,
    port,
    thread::{Id, Thread},
    watchdog::Watchdog,
};

/// The stack of the first thread, as large as a process's.
const MAIN_STACK: usize = 8 << 20;

/// A thread that has not ended is never unwound or freed, since others may point into its stack.
type Body = ManuallyDrop<Box<Coroutine<(), (), ()>>>;

struct Executor {
    machine: RefCell<Machine>,
    /// By thread. The running thread's is taken out.
    bodies: RefCell<Vec<Option<Body>>>,
    /// The running thread's way back to the executor's loop.
    yielder: Cell<*const Yielder<(), ()>>,
    /// Once it is set, no thread is resumed.
    end: OnceCell<End>,
    watchdog: Watchdog,
}

thread_local! {
    /// Null, unless this real thread is in a simulated one.
    static EXECUTOR: Cell<*const Executor> = const { Cell::new(ptr::null()) };
}

/// Runs `program` as the thread `main`, and returns how that ended and the machine as it was then.
pub(crate) fn execute<T: Termination>(
    machine: Machine,
    program: impl FnOnce() -> T + 'static,
) -> (End, Machine) {
    let executor = Executor {
        watchdog: Watchdog::start(machine.settings.stall_limit),
        machine: machine.into(),
        bodies: RefCell::default(),
        yielder: Cell::new(ptr::null()),
        end: OnceCell::new(),
    };
    // SAFETY: the observer switches only between the threads of this port.
    unsafe { sim::set_observer(Some(port::observe)) };
    let end = executor.run(program);
    // SAFETY: it sets no observer.
    unsafe { sim::set_observer(None) };
    (end, executor.machine.into_inner())
}

impl Executor {
    fn run<T: Termination>(&self, program: impl FnOnce() -> T + 'static) -> End {
        let cores = self.machine.borrow().all_cores();
        let main =
            self.spawn(Thread::new("main".into(), Priority::Normal, cores), MAIN_STACK, || {
                if program().report() != ExitCode::SUCCESS {
                    end(End::Failed("`main` returned an error".into()));
                }
            });
        let main = match main {
            Ok(main) => main,
            Err(error) => return End::Failed(format!("cannot make a stack: {error}")),
        };
        self.pick(&mut self.machine.borrow_mut());
        while self.end.get().is_none() {
            let id = self.machine.borrow().current;
            let mut body = self.bodies.borrow_mut()[id].take().expect("a ready thread has a body");
            EXECUTOR.set(self);
            let result = body.resume(());
            EXECUTOR.set(ptr::null());
            if result == CoroutineResult::Yield(()) {
                self.bodies.borrow_mut()[id] = Some(body);
                continue;
            }
            drop(ManuallyDrop::into_inner(body));
            let mut machine = self.pause_counting();
            machine.finish();
            if id == main {
                machine.threads.remove(main);
                return End::Exit(0);
            }
            self.pick(&mut machine);
        }
        self.end.get().cloned().expect("the loop has seen it")
    }

    /// Makes the next thread current, or ends the run. Returns whether there is one.
    #[inline(always)]
    fn pick(&self, machine: &mut Machine) -> bool {
        match machine.pick() {
            Ok(()) => self.resume_counting(machine),
            Err(report) => _ = self.end.set(End::Failed(report)),
        }
        self.end.get().is_none()
    }

    /// The machine, with an exact count of steps.
    #[inline]
    fn pause_counting(&self) -> RefMut<'_, Machine> {
        let mut machine = self.machine.borrow_mut();
        machine.uncount(QUIET_STEPS.load(Relaxed) as u64);
        QUIET_STEPS.store(0, Relaxed);
        machine
    }

    #[inline]
    fn resume_counting(&self, machine: &mut Machine) {
        QUIET_STEPS.store(machine.count_quiet_steps() as usize, Relaxed);
        self.watchdog.note_step(machine.current, machine.steps);
    }

    /// Calls `work`, which returns whether another thread may be due, and returns when the caller is.
    #[inline(always)]
    fn switch_if(&self, work: impl FnOnce(&mut Machine) -> bool) {
        let mut machine = self.pause_counting();
        let caller = machine.current;
        if !work(&mut machine) {
            self.resume_counting(&mut machine);
        } else if !self.pick(&mut machine) || machine.current != caller {
            drop(machine);
            self.suspend();
        }
    }

    fn spawn(
        &self,
        thread: Thread,
        stack: usize,
        entry: impl FnOnce() + 'static,
    ) -> Result<Id, Error> {
        let stack =
            DefaultStack::new(hosted::stack_size(stack, 0)?).map_err(|_| Error::Exhausted)?;
        let body = Coroutine::with_stack(stack, |yielder, ()| {
            with_executor(|executor| executor.yielder.set(yielder));
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(entry)) {
                fail_by_panic(&*payload);
            }
        });
        let name = thread.name.clone();
        let id = self.machine.borrow_mut().add(thread);
        self.watchdog.note_name(id, &name);
        let mut bodies = self.bodies.borrow_mut();
        let length = bodies.len().max(id + 1);
        bodies.resize_with(length, || None);
        bodies[id] = Some(ManuallyDrop::new(Box::new(body)));
        Ok(id)
    }

    /// Returns to the loop, and from there when this thread is next picked.
    #[inline(always)]
    fn suspend(&self) {
        let yielder = self.yielder.get();
        // SAFETY: it is the running thread's, which set it as it began or last resumed.
        unsafe { (*yielder).suspend(()) };
        self.yielder.set(yielder);
    }
}

/// Ends the run because the current thread has panicked.
pub(crate) fn fail_by_panic(payload: &(dyn Any + Send)) -> ! {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    let message = payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message");
    let name = with(|machine| machine.current().name.clone());
    end(End::Failed(format!("`{name}` panicked: {message}")))
}

#[inline]
pub(crate) fn is_inside() -> bool {
    !EXECUTOR.get().is_null()
}

#[inline(always)]
fn with_executor<R>(work: impl FnOnce(&Executor) -> R) -> R {
    // SAFETY: the pointer is set only while the executor's loop runs a thread, which is our caller. If
    // that thread is suspended, only the same loop resumes it.
    let executor = unsafe { EXECUTOR.get().as_ref() };
    work(executor.expect(
        "the port `Sim` was called outside a simulation: wrap the test in `threadbare_sim::check`",
    ))
}

/// Uses the machine, and lets no other thread run.
#[inline]
pub(crate) fn with<R>(work: impl FnOnce(&mut Machine) -> R) -> R {
    with_executor(|executor| work(&mut executor.machine.borrow_mut()))
}

/// Uses the machine and takes a step, after which other threads may run.
#[inline(always)]
pub(crate) fn step_after<R>(work: impl FnOnce(&mut Machine) -> R) -> R {
    let mut result = None;
    with_executor(|executor| {
        executor.switch_if(|machine| {
            result = Some(work(machine));
            machine.step()
        })
    });
    result.expect("the work was done")
}

/// Uses the machine to block the caller or make it busy, and returns when it can go on.
#[inline(always)]
pub(crate) fn switch_after(work: impl FnOnce(&mut Machine)) {
    with_executor(|executor| {
        executor.switch_if(|machine| {
            work(machine);
            true
        })
    });
}

/// Adds a thread with `stack` usable bytes. It does not run before the caller's next step.
pub(crate) fn spawn(
    thread: Thread,
    stack: usize,
    entry: impl FnOnce() + 'static,
) -> Result<Id, Error> {
    with_executor(|executor| {
        drop(executor.pause_counting());
        executor.spawn(thread, stack, entry)
    })
}

pub(crate) fn end(end: End) -> ! {
    with_executor(|executor| {
        drop(executor.pause_counting());
        _ = executor.end.set(end);
        executor.suspend();
    });
    unreachable!("no thread is resumed after the end")
}
