//! The queued pool.

use threadbare::{
    Context,
    task::{Backlog, Pool, SpawnCause, Task, TaskError},
    thread,
};

use super::{DROPS, ENTERED, GO_ON, LOG, TASKS, alone, block, log, logger, start, with_workers};
use crate::{
    Board,
    fixture::{CountsDrop, MOMENT, output},
    needs::tests,
};

tests! {
    a_job_can_be_retracted_run_here_or_waited_for [],
    blocked_jobs_starve_no_short_task [Threads],
    a_pool_shuts_down_by_draining_or_abandoning [],
}

static POOL: Pool = Pool::new(&TASKS, 3);

fn job(digit: u32) -> Task<()> {
    let owned = CountsDrop(&DROPS);
    POOL.try_spawn(move |_| (log(digit), drop(owned)).0).unwrap()
}

fn a_job_can_be_retracted_run_here_or_waited_for(cx: &Context, _: &Board) {
    alone(cx, &mut || {
        let [mut retracted, here, mut awaited] = [9, 1, 2].map(job);
        assert!(retracted.retract() && !retracted.run_here(cx));
        assert_eq!((retracted.try_wait(), DROPS.get()), (Some(Err(TaskError::Abandoned)), 1));
        assert!(here.run_here(cx) && !here.run_here(cx) && !here.retract());
        assert_eq!((awaited.wait(cx), LOG.get()), (Ok(()), 12));
    });
}

fn blocked_jobs_starve_no_short_task(cx: &Context, _: &Board) {
    with_workers(cx, 1, &mut || {
        thread::scope(|scope| {
            let _thread = start(cx, scope, "pool", POOL.worker());
            let blocked = POOL.spawn(cx, block).unwrap();
            ENTERED.wait(cx).unwrap();
            let [queued, retracted] = [2, 9].map(job);
            assert_eq!(POOL.try_spawn(|_| ()).unwrap_err().cause, SpawnCause::Full);
            assert!(!blocked.retract() && retracted.retract());
            logger(1).wait(cx).unwrap();
            let mut dependant = TASKS.task().after(queued).spawn(cx, |_| log(3)).unwrap();
            cx.sleep(MOMENT).unwrap();
            GO_ON.set();
            assert_eq!((dependant.wait(cx), LOG.get()), (Ok(()), 123));
        });
    });
}

fn a_pool_shuts_down_by_draining_or_abandoning(cx: &Context, _: &Board) {
    let ways = [(Backlog::Drain, 11, Ok(())), (Backlog::Abandon, 0, Err(TaskError::Abandoned))];
    for (backlog, digits, outcome) in ways {
        alone(cx, &mut || {
            let (jobs, other) = ([1, 1].map(job), logger(9));
            POOL.shut_down(cx, backlog).unwrap();
            assert_eq!((TASKS.wait_all(cx, jobs), LOG.get(), DROPS.get()), (outcome, digits, 2));
            assert!(other.retract());
        });
        if thread::capabilities().threads {
            thread::scope(|scope| {
                let thread = start(cx, scope, "pool", POOL.worker());
                POOL.spawn(cx, block).unwrap();
                ENTERED.wait(cx).unwrap();
                let jobs = [1, 1].map(job);
                let late = POOL.shut_down(&cx.timeout(MOMENT), backlog).unwrap_err();
                assert!(matches!(late.cause, TaskError::Wait(_)));
                assert_eq!(late.thread, Some("pool".into()));
                GO_ON.set();
                output(cx, thread);
                assert_eq!(
                    (TASKS.wait_all(cx, jobs), LOG.take(), DROPS.take()),
                    (outcome, digits, 2)
                );
            });
        }
    }
}
