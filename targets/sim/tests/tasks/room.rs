//! A spawn waits for a slot as a send waits for room, and a slot is free before its task's end shows.

use threadbare::{
    Priority, WaitError,
    task::{SpawnCause, Usage},
};
use threadbare_sim::spend;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Fills the arena with what `make` gives.
fn fill<T, E>(make: impl FnMut() -> Result<T, E>) -> Vec<T> {
    std::iter::repeat_with(make).map_while(Result::ok).collect()
}

#[test]
fn a_spawn_waits_as_long_as_it_takes_for_handles_or_a_trigger_to_give_way() {
    with_workers(&[0, 2], |cx| {
        for is_gated in [false, true] {
            let gate = is_gated.then(|| TASKS.trigger().unwrap());
            let tasks = fill(|| TASKS.task().after(gate.as_ref()).try_spawn(|_| ()));
            let holder =
                move |cx: &Context| (cx.sleep(HOUR), gate.map(|gate| gate.fire()), drop(tasks)).0;
            let _holder = OTHER.spawn(cx, "holder", holder).unwrap();
            let waited = millis(|| TASKS.spawn(cx, |_| ()).unwrap().wait(cx).unwrap());
            assert!(ms(waited).abs_diff(HOUR) <= ms(1), "{waited}");
        }
    });
}

#[test]
fn a_spawn_that_times_out_or_is_stopped_hands_back_its_work_and_says_what_holds_the_slots() {
    with_workers(&[1], |cx| {
        let complete = [(); 3].map(|()| TASKS.spawn(cx, |_| ()).unwrap());
        finish(cx, &complete);
        TASKS.spawn(cx, |_| spend(ms(50))).unwrap();
        settle(cx);
        let _ready = [(); 2].map(|()| TASKS.spawn(cx, |_| ()).unwrap());
        let triggers = [(); 4].map(|()| TASKS.trigger().unwrap());
        let gated = fill(|| TASKS.task().after(&triggers[0]).try_spawn(|_| ()));

        let counts = |it: Usage| [it.ready, it.running, it.waiting, it.triggers, it.complete];
        let expected = [2, 1, gated.len() as u32, 4, 3];
        assert_eq!(counts(TASKS.usage()), expected);
        let refused = TASKS.spawn(&cx.timeout(ms(5)), |_| 7).unwrap_err();
        assert_eq!(refused.cause, SpawnCause::Wait(WaitError::TimedOut));
        assert_eq!(refused.usage.map(counts), Some(expected));
        assert!(refused.to_string().contains(&TASKS.usage().to_string()), "{refused}");
        assert_eq!(refused.into_inner()(cx), 7);

        let mut spawner = OTHER
            .spawn(cx, "spawner", |cx| TASKS.spawn(cx, |_| ()).err().map(|it| it.cause))
            .unwrap();
        settle(cx);
        spawner.stop();
        assert_eq!(spawner.join(cx).unwrap().output, Some(SpawnCause::Wait(WaitError::Stopped)));
    });
}

#[test]
fn a_spawn_is_refused_at_once_if_only_its_caller_could_make_room() {
    with_workers(&[0, 2], |cx| {
        GAME.attach(cx, || {
            drop(fill(|| GAME.try_spawn(|_, _| ())));
            let refused =
                || assert_eq!(TASKS.spawn(cx, |_| ()).unwrap_err().cause, SpawnCause::Full);
            assert_eq!(millis(refused), 0);
        });
    });
}

#[test]
fn many_spawners_get_through_a_small_arena() {
    with_workers(&[1, 4], |cx| {
        let flood = |cx: &Context| {
            (0..300).for_each(|_| _ = TASKS.spawn(cx, |_| (spend(ms(1)), DONE.next())).unwrap())
        };
        let mut other = OTHER.spawn(cx, "other", flood).unwrap();
        let job = IO.spawn(cx, flood).unwrap();
        flood(cx);
        other.join(cx).unwrap();
        watch(cx, job);
        cx.sleep(ms(CAPACITY as u64 + 5)).unwrap();
        assert_eq!(DONE.get(), 900);
    });
}

/// The waiter is more urgent than the threads that end its tasks, and so looks at the first moment.
fn room_is_free_once_the_end_shows(cores: usize) {
    static ONE: Scheduler<1> = Scheduler::new();
    static SINGLE: Pool = Pool::new(&TASKS, 1);

    threadbare::attach("main", |cx| {
        let _threads = start_these(cx, TASKS.workers(cores), SINGLE.workers(1));
        let _worker = OTHER.start(cx, "worker", ONE.worker()).unwrap();
        cx.set_priority(Priority::High).unwrap();
        for round in 0..30 {
            let mut job = SINGLE.try_spawn(|_| ()).unwrap();
            match round % 3 {
                0 => watch(cx, job),
                1 => job.wait(cx).unwrap(),
                _ => {
                    watch(cx, TASKS.task().after(&job).spawn(cx, |_| ()).unwrap());
                    job.wait(cx).unwrap();
                }
            }
        }
        (0..30).for_each(|_| watch(cx, ONE.try_spawn(|_| ()).unwrap()));
    });
}

#[test]
fn a_pool_or_an_arena_of_one_has_room_once_its_result_is_taken() {
    Simulation::new().cores(1).seeds(10).check(|| room_is_free_once_the_end_shows(1));
}

#[test]
fn a_pool_or_an_arena_of_one_has_room_once_its_result_is_taken_on_several_cores() {
    Simulation::new().cores(4).seeds(30).check(|| room_is_free_once_the_end_shows(2));
}
