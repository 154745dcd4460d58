//! The port's calls for lending a rank, made as a mutex makes them.

use std::{
    ptr::NonNull,
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread,
};

use threadbare::{Context, Priority, thread::PortError};
use threadbare_platform::bound::{self, Native};

use crate::{
    kernel::{
        self,
        Schedule::{self, Fifo, Nice, RoundRobin},
    },
    launch::{Start, cases},
};

cases! {
    a_thread_gets_exactly_its_own_schedule_back [Start::Privileged, Start::Nice(3)],
    a_loan_that_is_denied_changes_nothing [Start::Nice(3)],
    a_deadline_is_lent_as_the_greatest_level [Start::Privileged, Start::Deadline],
    a_borrower_runs_at_the_greater_of_its_priority_and_its_loan [Start::Privileged, Start::Nice(3)],
    a_borrower_that_lowers_itself_never_lets_a_middle_thread_in [Start::Privileged, Start::OneCore],
    a_borrower_without_the_privilege_is_refused_real_time [Start::Privileged, Start::Nice(3)],
}

/// The calling thread, which is attached to the port and not to the core.
struct Own<'a>(&'a Native);

impl Own<'_> {
    fn rank(&self) -> i16 {
        // SAFETY: the thread is attached.
        unsafe { bound::rank(self.0) }
    }

    fn set_rank(&self, rank: i16) {
        // SAFETY: the thread is attached.
        unsafe { bound::set_rank(self.0, rank) }
    }

    fn set_priority(&self, priority: Priority, loan: i16) -> Result<i16, PortError> {
        // SAFETY: the thread is attached, and holds the lock for this one call.
        unsafe {
            let state = bound::lock();
            let result = bound::set_priority_with_loan(self.0, priority, loan);
            bound::unlock(state);
            result
        }
    }
}

fn on_bare_thread<T: Send>(body: impl FnOnce(Own) -> T + Send) -> T {
    let native = Native::empty();
    // SAFETY: nothing else stands for the new thread, and `native` stays put until it is destroyed.
    let run = || unsafe {
        bound::create(NonNull::from_ref(&native));
        bound::attach(&native);
        let result = body(Own(&native));
        bound::destroy(NonNull::from_ref(&native));
        result
    };
    thread::scope(|scope| scope.spawn(run).join().unwrap())
}

/// A policy, a real-time level and a nice value.
type Exact = [i32; 3];

fn exact() -> Exact {
    [41, 40, 19].map(|field| kernel::stat(kernel::thread_id(), field))
}

fn enter([policy, level, nice]: Exact) {
    kernel::set_nice(nice).and_then(|()| kernel::set_policy(policy, level)).unwrap();
}

fn rank_of(schedule: Exact) -> i16 {
    on_bare_thread(|own| {
        enter(schedule);
        own.rank()
    })
}

fn fifo(level: i32) -> i16 {
    rank_of([libc::SCHED_FIFO, level, 3])
}

fn a_thread_gets_exactly_its_own_schedule_back(_: &Context) {
    let ascending = [
        [libc::SCHED_IDLE, 0, 2],
        [libc::SCHED_OTHER, 0, 12],
        [libc::SCHED_BATCH, 0, 7],
        [libc::SCHED_OTHER, 0, -9],
        [libc::SCHED_RR, 4, 6],
        [libc::SCHED_FIFO, 30, 1],
    ];
    for (index, schedule) in ascending.into_iter().enumerate() {
        on_bare_thread(|own| {
            enter(schedule);
            let rank = own.rank();
            for last in index + 1..ascending.len() {
                for loan in ascending[index + 1..=last].iter().copied().map(rank_of) {
                    own.set_rank(loan);
                    assert_eq!(own.rank(), loan);
                }
                own.set_rank(rank);
                assert_eq!(exact(), schedule);
            }
        });
    }
}

fn a_loan_that_is_denied_changes_nothing(_: &Context) {
    kernel::drop_privilege(0, 0);
    let loans = [3, 13].map(|nice| rank_of([libc::SCHED_OTHER, 0, nice]));
    on_bare_thread(|own| {
        let idle = [libc::SCHED_IDLE, 0, 8];
        enter(idle);
        let rank = own.rank();
        for loan in loans {
            own.set_rank(loan);
            own.set_rank(rank);
            assert_eq!(exact(), idle);
        }
    });
}

fn a_deadline_is_lent_as_the_greatest_level(_: &Context) {
    let loan = on_bare_thread(|own| kernel::reserve_deadline().map(|()| own.rank()).unwrap());
    on_bare_thread(|own| {
        let (before, rank) = (exact(), own.rank());
        own.set_rank(loan);
        assert_eq!(Schedule::own(), Fifo(99));
        own.set_rank(rank);
        assert_eq!(exact(), before);
    });
}

fn a_borrower_runs_at_the_greater_of_its_priority_and_its_loan(_: &Context) {
    let high = rank_of([libc::SCHED_OTHER, 0, -2]);
    for (loan, priority, during, after) in [
        (fifo(50), Priority::Low, Fifo(50), Nice(8)),
        (fifo(50), Priority::RoundRobin(10), Fifo(50), RoundRobin(10)),
        (fifo(50), Priority::Fifo(60), Fifo(60), Fifo(60)),
        (high, Priority::Lowest, Nice(-2), Nice(13)),
        (high, Priority::Highest, Nice(-7), Nice(-7)),
    ] {
        // The loan may be in force already, or the thread may be above it.
        for before in [loan, fifo(70)] {
            on_bare_thread(|own| {
                own.set_rank(before);
                let rank = own.set_priority(priority, loan).unwrap();
                assert_eq!(Schedule::own(), during);
                own.set_rank(rank);
                assert_eq!(Schedule::own(), after);
            });
        }
    }
}

fn a_borrower_that_lowers_itself_never_lets_a_middle_thread_in(_: &Context) {
    let loan = fifo(50);
    for priority in [Priority::Lowest, Priority::Fifo(10), Priority::RoundRobin(10)] {
        let (has_run, (go, gone)) = (&AtomicBool::new(false), mpsc::sync_channel(1));
        let (ready, is_ready) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || {
                ready.send(kernel::set_policy(libc::SCHED_FIFO, 30)).unwrap();
                has_run.store(gone.recv().is_ok(), SeqCst);
            });
            is_ready.recv().unwrap().unwrap();
            on_bare_thread(move |own| {
                // A first call brings in the code's pages, so that the second sleeps for nothing.
                own.set_priority(priority, loan).unwrap();
                go.send(()).unwrap();
                let rank = own.set_priority(priority, loan).unwrap();
                assert!(!has_run.load(SeqCst), "{priority}");
                own.set_rank(rank);
            });
        });
        assert!(has_run.load(SeqCst));
    }
}

fn a_borrower_without_the_privilege_is_refused_real_time(_: &Context) {
    let loan = fifo(50);
    on_bare_thread(|own| {
        kernel::drop_privilege(0, 0);
        own.set_rank(loan);
        assert_eq!(own.set_priority(Priority::Fifo(10), loan), Err(PortError::PriorityDenied));
        own.set_rank(own.set_priority(Priority::Low, loan).unwrap());
        assert_eq!(Schedule::own(), Nice(8));
    });
}
