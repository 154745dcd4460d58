//! Priorities, with and without the privilege to raise them.

use std::{convert::Infallible, thread};

use threadbare::{
    Context, Priority, Runnable,
    thread::{Config, PortError, SpawnCause},
};
use threadbare_platform::bound;

use crate::{
    NEVER, eventually, idle_slot,
    kernel::{
        self,
        Schedule::{self, Fifo, Nice, RoundRobin},
    },
    launch::{LIMITS, START_LEVEL, Start, cases},
    on_thread, sleeper,
};

cases! {
    real_time_is_in_force_before_init [Start::Privileged],
    real_time_without_the_privilege_names_the_limit [Start::Nice(3)],
    real_time_levels_outside_the_kernels_are_refused [],
    named_ones_surround_the_starting_nice_value [Start::Privileged, Start::Nice(3)],
    named_ones_stop_at_the_end_of_the_scale [Start::Nice(17)],
    named_ones_without_the_privilege_only_go_down [Start::Nice(3)],
    levels_go_on_from_the_named_ones [Start::Privileged, Start::Nice(3)],
    levels_need_no_privilege [Start::Nice(3)],
    resource_limits_are_used_to_the_full [Start::Limits, Start::Nice(0)],
    normal_is_not_the_spawners [Start::Privileged, Start::Nice(3)],
    named_ones_surround_a_real_time_start [Start::Fifo],
    twice_is_the_same_as_once_and_touches_no_other_thread [Start::Nice(3)],
    a_thread_that_realtimekit_promoted_can_step_down [Start::Privileged, Start::Nice(3)],
    the_ports_lock_lends_priority [Start::Privileged, Start::Nice(3)],
}

/// Notes how the kernel schedules it as `init` begins.
struct Probe(Option<Schedule>);

impl Runnable for Probe {
    type Output = Priority;
    type Error = Infallible;

    fn init(&mut self, _: &Context) -> Result<(), Infallible> {
        self.0 = Some(Schedule::own());
        Ok(())
    }

    fn run(&mut self, cx: &Context) -> Priority {
        cx.info().priority
    }
}

/// What a new thread that asks for `priority` gets: by the kernel's account, and by ours.
fn granted(cx: &Context, priority: Priority) -> Result<(Schedule, Priority), PortError> {
    match idle_slot().start(cx, Config::new("probe").priority(priority), Probe(None)) {
        Ok(mut thread) => {
            let joined = thread.join(cx).unwrap();
            Ok((joined.runnable.0.unwrap(), joined.output))
        }
        Err(error) => {
            assert_eq!(error.runnable.0, None, "`init` ran");
            let SpawnCause::Port(cause) = error.cause else { panic!("{error}") };
            Err(cause)
        }
    }
}

fn named(cx: &Context) -> [(Schedule, Priority); 5] {
    Priority::NAMED.map(|priority| granted(cx, priority).unwrap())
}

fn real_time_is_in_force_before_init(cx: &Context) {
    for (priority, schedule) in [
        (Priority::Fifo(1), Fifo(1)),
        (Priority::Fifo(99), Fifo(99)),
        (Priority::RoundRobin(20), RoundRobin(20)),
    ] {
        assert_eq!(granted(cx, priority), Ok((schedule, priority)));
    }
}

fn real_time_without_the_privilege_names_the_limit(cx: &Context) {
    kernel::drop_privilege(0, 0);
    for priority in [Priority::Fifo(10), Priority::RoundRobin(1)] {
        let error = granted(cx, priority).unwrap_err();
        assert!(error.to_string().contains("RLIMIT_RTPRIO"), "{error}");
        assert_eq!(cx.set_priority(priority), Err(PortError::PriorityDenied));
        assert_eq!((Schedule::own(), cx.info().asked.priority), (Nice(3), Priority::Normal));
    }
}

fn real_time_levels_outside_the_kernels_are_refused(cx: &Context) {
    for priority in [Priority::Fifo(0), Priority::Fifo(100), Priority::RoundRobin(255)] {
        assert_eq!(granted(cx, priority), Err(PortError::PriorityOutOfRange { min: 1, max: 99 }));
    }
}

fn named_ones_surround_the_starting_nice_value(cx: &Context) {
    let expected = [13, 8, 3, -2, -7].map(Nice).into_iter().zip(Priority::NAMED);
    assert_eq!(named(cx), *Vec::from_iter(expected));
}

fn named_ones_stop_at_the_end_of_the_scale(cx: &Context) {
    assert_eq!(granted(cx, Priority::Lowest).unwrap().0, Nice(19));
}

fn named_ones_without_the_privilege_only_go_down(cx: &Context) {
    kernel::drop_privilege(0, 0);
    let (low, normal) = ((Nice(8), Priority::Low), (Nice(3), Priority::Normal));
    assert_eq!(named(cx), [(Nice(13), Priority::Lowest), low, normal, normal, normal]);
    cx.set_priority(Priority::Low).unwrap();
    assert_eq!(granted(cx, Priority::Normal), Ok(low));
}

fn levels_go_on_from_the_named_ones(cx: &Context) {
    for (level, nice) in [(-4, 15), (-3, 14), (3, -8), (9, -14)] {
        assert_eq!(granted(cx, Priority::Level(level)), Ok((Nice(nice), Priority::Level(level))));
    }
    assert_eq!(granted(cx, Priority::Level(1)), Ok((Nice(-2), Priority::High)));
    assert_eq!(granted(cx, Priority::Level(i8::MAX)).unwrap().0, Nice(-20));
}

fn levels_need_no_privilege(cx: &Context) {
    kernel::drop_privilege(0, 0);
    assert_eq!(granted(cx, Priority::Level(9)), Ok((Nice(3), Priority::Normal)));
    assert_eq!(granted(cx, Priority::Level(-3)), Ok((Nice(14), Priority::Level(-3))));
}

fn resource_limits_are_used_to_the_full(cx: &Context) {
    kernel::drop_privilege(LIMITS.0, LIMITS.1);
    assert_eq!(named(cx).map(|(schedule, _)| schedule), [10, 5, 0, -5, -7].map(Nice));
    assert_eq!(granted(cx, Priority::Fifo(15)), Ok((Fifo(15), Priority::Fifo(15))));
    assert_eq!(granted(cx, Priority::Fifo(16)), Err(PortError::PriorityDenied));
}

fn normal_is_not_the_spawners(cx: &Context) {
    for spawner in [Priority::Lowest, Priority::Highest, Priority::Fifo(5)] {
        cx.set_priority(spawner).unwrap();
        assert_eq!(granted(cx, Priority::Normal), Ok((Nice(3), Priority::Normal)));
    }
}

fn named_ones_surround_a_real_time_start(cx: &Context) {
    let expected = (START_LEVEL - 2..).map(Fifo).zip(Priority::NAMED);
    assert_eq!(named(cx), *Vec::from_iter(expected));
    let explicit = Priority::Fifo(START_LEVEL as u8 + 1);
    assert_eq!(granted(cx, explicit), Ok((Fifo(START_LEVEL + 1), explicit)));
}

fn twice_is_the_same_as_once_and_touches_no_other_thread(cx: &Context) {
    let [(changed, changed_id), (_other, other_id)] = [(); 2].map(|()| sleeper(cx, NEVER));
    for _ in 0..2 {
        changed.set_priority(Priority::Low).unwrap();
        let schedules = [changed_id, other_id, kernel::thread_id()].map(Schedule::of);
        assert_eq!(schedules, [8, 3, 3].map(Nice));
    }
}

fn a_thread_that_realtimekit_promoted_can_step_down(cx: &Context) {
    kernel::set_policy(libc::SCHED_RR | libc::SCHED_RESET_ON_FORK, 20).unwrap();
    kernel::drop_privilege(0, 0);
    assert_eq!(cx.info().priority, Priority::RoundRobin(20));
    cx.set_priority(Priority::RoundRobin(10)).unwrap();
    assert_eq!(Schedule::own(), RoundRobin(10));
    cx.set_priority(Priority::Normal).unwrap();
    assert_eq!(Schedule::own(), Nice(3));
}

fn the_ports_lock_lends_priority(cx: &Context) {
    on_thread(cx, "owner", |_: &Context| {
        // The priority in effect: 20 plus the nice value, or -1 less the real-time level.
        let effective = || kernel::stat(kernel::thread_id(), 18);
        // SAFETY: both threads release the lock, and call the port for nothing else meanwhile.
        unsafe {
            let state = bound::lock();
            let waiter = thread::spawn(|| {
                kernel::set_policy(libc::SCHED_FIFO, 30).unwrap();
                bound::unlock(bound::lock());
            });
            eventually(|| (effective() == -31).then_some(()));
            bound::unlock(state);
            waiter.join().unwrap();
        }
        assert_eq!(effective(), 23);
    });
}
