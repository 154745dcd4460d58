//! Models of stopping a task, a group of them, and forked work.

use threadbare::{WaitError, task::TaskGroup};

use super::*;

fn sleep_until_stopped(cx: &Context) -> Result<(), WaitError> {
    Event::auto_reset().wait(cx)
}

#[test]
fn a_stop_abandons_a_task_or_ends_its_wait() {
    check(3, |cx| {
        let tasks = scheduler::<1>();
        let mut task = tasks.try_spawn(sleep_until_stopped).unwrap();
        let runner = attached(|cx| tasks.process_until_idle(cx));
        task.stop();
        runner.join().unwrap().unwrap();
        assert!(matches!(task.wait(cx), Ok(Err(WaitError::Stopped)) | Err(TaskError::Abandoned)));
    });
}

#[test]
fn a_stop_runs_a_task_s_hook_once_and_the_task_sees_its_work() {
    check(4, |cx| {
        let (tasks, data) = (scheduler::<1>(), leak(Data::default()));
        let work = |cx: &Context| {
            let hooked = Event::auto_reset();
            cx.on_stop(|| (hooked.set(), data.add(1)).1, || hooked.wait(&cx.shielded()).unwrap());
            data.get()
        };
        let mut task = tasks.try_spawn(work).unwrap();
        let runner = attached(|cx| tasks.process_until_idle(cx));
        task.stop();
        runner.join().unwrap().unwrap();
        assert!(matches!(task.wait(cx), Ok(1) | Err(TaskError::Abandoned)));
    });
}

#[test]
fn a_group_s_stop_reaches_a_task_that_is_being_spawned() {
    check(3, |cx| {
        let tasks = scheduler::<1>();
        let group = leak(TaskGroup::new(tasks));
        let stopper = bare(|| group.stop());
        let mut task = tasks.task().group(group).try_spawn(|_| ()).unwrap();
        stopper.join().unwrap();
        assert_eq!(task.wait(cx), Err(TaskError::Abandoned));
    });
}

#[test]
fn a_forker_s_stop_ends_the_wait_of_a_half_on_another_thread() {
    check(1, |cx| {
        let tasks = scheduler::<1>();
        with_worker(cx, tasks, || {
            let halves = model::stopped(cx, || tasks.join(cx, |_| (), sleep_until_stopped));
            assert_eq!(halves.1, Err(WaitError::Stopped));
        });
    });
}

#[test]
fn a_group_s_stop_spares_the_next_task_in_a_member_s_slot() {
    check(3, |cx| {
        let tasks = scheduler::<1>();
        let group = leak(TaskGroup::new(tasks));
        tasks.task().group(group).try_spawn(|_| ()).unwrap().wait(cx).unwrap();
        let stopper = bare(|| group.stop());
        let mut task = tasks.try_spawn(|_| ()).unwrap();
        stopper.join().unwrap();
        assert_eq!(task.wait(cx), Ok(()));
    });
}
