//! Models of the ready queues, their hints, and the passing on of priority.

use threadbare::task::TaskPriority::{Background, High, Normal};

use super::*;

/// The first task goes through the shared set, so the hint is cleared as the second comes.
#[test]
fn a_hint_that_is_being_cleared_hides_no_task() {
    check(3, |cx| {
        let (tasks, data) = (scheduler::<2>(), leak(Data::default()));
        tasks.try_spawn(|_| ()).unwrap().wait(cx).unwrap();
        let clearer = attached(|cx| tasks.process_until_idle(cx));
        tasks.try_spawn(|_| data.add(1)).unwrap();
        clearer.join().unwrap().and(tasks.process_until_idle(cx)).unwrap();
        assert_eq!(data.get(), 1);
    });
}

/// The spawner stays in its task until the child has run, so only a thief can run that.
#[test]
fn a_task_in_a_busy_worker_s_queue_is_stolen() {
    for priority in [Normal, High] {
        check(long(1), move |cx| {
            let (tasks, data) = (scheduler::<2>(), leak(Data::default()));
            let ran = leak(Event::auto_reset());
            let parent = move |cx: &Context| {
                data.add(1);
                tasks.task().priority(priority).spawn(cx, |_| (data.add(1), ran.set())).unwrap();
                ran.wait(cx).unwrap();
            };
            let (open, thief) = (tasks.keep_open(), start(cx, tasks.worker()));
            let mut owner = tasks.worker();
            owner.init(cx).unwrap();
            tasks.try_spawn(move |cx| (parent(cx), drop(open))).unwrap();
            owner.run(cx);
            thief.join().unwrap();
            assert_eq!(data.get(), 2);
        });
    }
}

/// A worker's queue has two cells in a model, so the third child goes to the shared set.
#[test]
fn a_worker_and_a_thief_run_each_of_its_tasks_once() {
    check(long(1), |cx| {
        let (tasks, data) = (scheduler::<4>(), leak([(); 3].map(|()| Data::default())));
        let (open, mut worker) = (tasks.keep_open(), tasks.worker());
        worker.init(cx).unwrap();
        let parent = move |cx: &Context| {
            let thief = attached(|cx| tasks.process_until_idle(cx));
            data.iter().for_each(|data| _ = tasks.spawn(cx, |_| data.add(1)).unwrap());
            drop(open);
            thief
        };
        let mut parent = tasks.try_spawn(parent).unwrap();
        worker.run(cx);
        parent.wait(cx).unwrap().join().unwrap().unwrap();
        assert_eq!((data.each_ref().map(Data::get), tasks.slots_in_use()), ([1; 3], 0));
    });
}

#[test]
fn a_task_that_is_raised_as_it_becomes_ready_runs_once_and_first() {
    check(2, |cx| {
        let (tasks, order) = (scheduler::<4>(), leak(Data::default()));
        let digit = |digit| move |_: &Context| order.add(order.get() * 9 + digit);
        let trigger = tasks.trigger().unwrap();
        let needed = tasks.task().priority(Background).after(&trigger).try_spawn(digit(1)).unwrap();
        tasks.try_spawn(digit(3)).unwrap();
        let firer = bare(move || trigger.fire());
        tasks.task().priority(High).after(needed).try_spawn(digit(2)).unwrap();
        firer.join().unwrap();
        assert_eq!(tasks.process_until_idle(cx), Ok(3));
        assert_eq!((order.get(), tasks.slots_in_use()), (123, 0));
    });
}

#[test]
fn two_threads_that_raise_one_chain_leave_it_at_the_higher_priority() {
    check(2, |cx| {
        let (tasks, order) = (scheduler::<5>(), leak(Data::default()));
        let digit = |digit| move |_: &Context| order.add(order.get() * 9 + digit);
        tasks.try_spawn(digit(3)).unwrap();
        let first = tasks.task().priority(Background).try_spawn(digit(1)).unwrap();
        let second =
            leak(tasks.task().priority(Background).after(first).try_spawn(digit(2)).unwrap());
        let raise =
            move |to| drop(tasks.task().priority(to).after(second).try_spawn(|_| ()).unwrap());
        let other = bare(move || raise(Normal));
        raise(High);
        other.join().unwrap();
        assert_eq!((tasks.process_until_idle(cx), order.get()), (Ok(5), 123));
    });
}

#[test]
fn each_index_of_a_loop_is_visited_once() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<2>(), [(); 3].map(|()| Data::default()));
        with_worker(cx, tasks, || {
            tasks.for_each(cx, 0..3, |index| data[index].add(1));
            assert_eq!(data.each_ref().map(Data::get), [1; 3]);
        });
    });
}

#[test]
fn a_graph_s_node_on_the_caller_follows_one_on_a_worker() {
    check(1, |cx| {
        let (tasks, data) = (scheduler::<3>(), Data::default());
        let mut graph: Graph<Data, 2, 1> = Graph::new();
        let free = graph.add("free", |data, _| data.add(1)).unwrap();
        let bound = graph.add_on_caller("bound", |data, _| data.add(data.get())).unwrap();
        graph.order(free, bound).unwrap();
        with_worker(cx, tasks, || {
            graph.start(cx, tasks, &data, |_| ()).unwrap();
            assert_eq!(data.get(), 2);
        });
    });
}

/// The worker never runs. It is there so that the run offers a place, which the thief takes.
#[test]
fn a_helper_that_finds_no_node_hides_none_and_one_that_does_sees_its_prerequisite() {
    check(long(2), |cx| {
        let (tasks, data) = (scheduler::<2>(), [(); 3].map(|()| Data::default()));
        let mut worker = tasks.worker();
        worker.init(cx).unwrap();
        let mut graph: Graph<[Data; 3], 4, 2> = Graph::new();
        graph.add("apart", |_, _| ()).unwrap();
        let top = graph.add("top", |data, _| data[2].add(1)).unwrap();
        for at in 0..2 {
            let side = graph.add("side", move |data, _| data[at].add(data[2].get())).unwrap();
            graph.order(top, side).unwrap();
        }
        let thief = attached(|cx| tasks.process_until_idle(cx));
        graph.run(cx, tasks, &data).unwrap();
        assert_eq!(data.each_ref().map(Data::get), [1; 3]);
        thief.join().unwrap().unwrap();
    });
}
