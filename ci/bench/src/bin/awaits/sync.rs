//! Two tasks that take turns, through a pair of events or semaphores.

use std::sync::Arc;

use bench::Bench;
use threadbare::sync::{Event, Semaphore};

use crate::{Task, Threads};

const TURNS: u64 = 1 << 8;

macro_rules! turns {
    ($threads:ident, $new:expr, |$it:ident| $give:expr, $take:expr) => {
        move || {
            let turns = Arc::new([$new, $new]);
            let task = |own: usize| -> Task {
                let turns = turns.clone();
                Box::pin(async move {
                    for _ in 0..TURNS / 2 {
                        let $it = &turns[own];
                        $take;
                        let $it = &turns[1 - own];
                        $give;
                    }
                    TURNS / 2
                })
            };
            let $it = &turns[0];
            $give;
            $threads.run(vec![task(0), task(1)])
        }
    };
}

pub fn cases(bench: &mut Bench, suffix: &str, threads: Threads) {
    if let Some(case) = bench.case(&format!("shape.async.event{suffix}")) {
        let ours = turns!(threads, Event::auto_reset(), |it| it.set(), it.wait_async().await);
        let notify = tokio::sync::Notify::new;
        let tokio = turns!(threads, notify(), |it| it.notify_one(), it.notified().await);
        case.work(TURNS, "turn", TURNS).ours(ours).peer("tokio", tokio).run();
    }
    if let Some(case) = bench.case(&format!("shape.async.semaphore{suffix}")) {
        let ours = turns!(
            threads,
            Semaphore::new(0),
            |it| it.release(1).unwrap(),
            it.acquire_async().await
        );
        let tokio = turns!(
            threads,
            tokio::sync::Semaphore::new(0),
            |it| it.add_permits(1),
            it.acquire().await.unwrap().forget()
        );
        case.work(TURNS, "turn", TURNS).ours(ours).peer("tokio", tokio).run();
    }
}
