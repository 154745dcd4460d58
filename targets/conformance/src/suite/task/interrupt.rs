//! Spawning and triggering from real interrupt handlers.

use core::time::Duration;

use threadbare::{Context, task::Trigger};

use super::{DROPS, LOG, NAMED, TASKS, with_each_count};
use crate::{
    Board,
    fixture::{MOMENT, Mailbox, with_timer},
    needs::tests,
};

tests! {
    a_handler_fires_a_trigger [Interrupts],
    a_handler_spawns_while_threads_do [Interrupts],
}

fn a_handler_fires_a_trigger(cx: &Context, board: &Board) {
    static TRIGGER: Mailbox<Trigger> = Mailbox::new();
    with_each_count(cx, &mut || {
        let trigger = TASKS.trigger().unwrap();
        let mut task = TASKS.task().after(&trigger).spawn(cx, |_| 3).unwrap();
        TRIGGER.put(trigger);
        let handler = || _ = TRIGGER.take().inspect(Trigger::fire);
        assert_eq!(with_timer(board, MOMENT, handler, || task.wait(cx)), Ok(3));
    });
}

/// `DROPS` counts the tasks that were taken, and `LOG` those that ran.
fn a_handler_spawns_while_threads_do(cx: &Context, board: &Board) {
    fn handler() {
        let Ok(first) = TASKS.try_spawn(|_| LOG.add(1)) else { return };
        DROPS.add(1 + u32::from(NAMED.task().after(first).try_spawn(|_, _| LOG.add(1)).is_ok()));
    }

    with_each_count(cx, &mut || {
        let serve = || {
            with_timer(board, Duration::from_micros(900), handler, || {
                while DROPS.get() < 300 {
                    DROPS.add(TASKS.try_spawn(|_| LOG.add(1)).is_ok().into());
                    NAMED.process_until_idle(cx, &mut 0).unwrap();
                    threadbare::thread::yield_now();
                }
            });
            while LOG.get() != DROPS.get() {
                NAMED.process_until_idle(cx, &mut 0).unwrap();
                cx.sleep(MOMENT).unwrap();
            }
        };
        NAMED.try_attach(cx, serve).unwrap();
    });
}
