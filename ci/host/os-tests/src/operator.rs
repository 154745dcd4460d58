//! What an operator changes while the program runs, which new threads follow.

use std::{env, fs, path::Path, process::Command, sync::mpsc};

use threadbare::{
    Affinity, Context, CoreSet, Priority,
    thread::{self, Config},
};
use threadbare_platform::bound;

use crate::{
    kernel::{
        self,
        Schedule::{self, Nice},
    },
    launch::{QUOTA_FILE, Start, cases},
    on_thread,
};

cases! {
    fewer_cores_are_followed [Start::SeveralCores],
    more_cores_are_followed [Start::SeveralCores, Start::OneCore],
    taskset_overrules_our_pinning_of_the_main_thread [Start::SeveralCores],
    a_thread_that_other_code_pinned_confines_no_other [Start::SeveralCores],
    renice_is_followed [Start::Privileged, Start::Nice(3)],
    renice_is_followed_while_the_main_thread_is_real_time [Start::Privileged, Start::Nice(3)],
    a_real_time_start_follows_chrt [Start::Nice(3), Start::Fifo],
    a_main_thread_that_makes_itself_real_time_takes_no_other_along [Start::Privileged, Start::Nice(3)],
    a_lifted_quota_is_followed [Start::SeveralCores, Start::Quota],
}

/// Runs a command line with this process's id at its end.
fn operate(line: &str) {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).arg(std::process::id().to_string()).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
}

fn taskset(cores: CoreSet) {
    operate(&format!("taskset --all-tasks --cpu-list --pid {cores}"));
}

/// The cores of the process that launched this case.
fn all_cores() -> CoreSet {
    kernel::cores(std::os::unix::process::parent_id().cast_signed())
}

fn first_and_last_core() -> [CoreSet; 2] {
    [all_cores().iter().next(), all_cores().iter().last()].map(CoreSet::from_iter)
}

fn assert_defaults_are(cx: &Context, cores: CoreSet) {
    assert_eq!(on_thread(cx, "new", |_: &Context| kernel::cores(0)), cores);
    assert_eq!(bound::spins() > 0, cores.len() > 1);
    assert_eq!(thread::cores(), cores);
    assert_eq!(thread::parallelism(), std::thread::available_parallelism().unwrap().get());
}

fn granted(cx: &Context, priority: Priority) -> Schedule {
    on_thread(cx, Config::new("new").priority(priority), move |cx: &Context| {
        assert_eq!(cx.info().priority, priority);
        Schedule::own()
    })
}

fn fewer_cores_are_followed(cx: &Context) {
    assert_defaults_are(cx, all_cores());
    for cores in first_and_last_core() {
        taskset(cores);
        assert_defaults_are(cx, cores);
    }
}

fn more_cores_are_followed(cx: &Context) {
    assert_defaults_are(cx, kernel::cores(0));
    taskset(all_cores());
    assert_defaults_are(cx, all_cores());
}

fn taskset_overrules_our_pinning_of_the_main_thread(cx: &Context) {
    let [first, last] = first_and_last_core();
    cx.set_affinity(Affinity::Only(first)).unwrap();
    taskset(last);
    assert_defaults_are(cx, last);
    taskset(first);
    assert_defaults_are(cx, first);
}

fn a_thread_that_other_code_pinned_confines_no_other(_: &Context) {
    let check = || {
        threadbare::attach("other", |cx| {
            assert_eq!(thread::cores(), all_cores());
            assert_eq!(on_thread(cx, "new", |_: &Context| kernel::cores(0)), all_cores());
        });
    };
    std::thread::spawn(move || kernel::pin().map(|()| check())).join().unwrap().unwrap();

    let (pinned, is_pinned) = mpsc::channel();
    let other = std::thread::spawn(move || is_pinned.recv().map(|()| check()));
    kernel::pin().unwrap();
    pinned.send(()).unwrap();
    other.join().unwrap().unwrap();
}

fn renice_is_followed(cx: &Context) {
    let named = || [Priority::Low, Priority::Normal].map(|priority| granted(cx, priority));
    assert_eq!(named(), [8, 3].map(Nice));
    operate("renice 11 --pid");
    assert_eq!(named(), [16, 11].map(Nice));
    cx.set_priority(Priority::Low).unwrap();
    assert_eq!(named(), [16, 11].map(Nice));
    operate("renice 1 --pid");
    assert_eq!(named(), [6, 1].map(Nice));
}

fn renice_is_followed_while_the_main_thread_is_real_time(cx: &Context) {
    cx.set_priority(Priority::Fifo(5)).unwrap();
    operate("renice 11 --pid");
    assert_eq!(granted(cx, Priority::Normal), Nice(11));
}

fn a_real_time_start_follows_chrt(cx: &Context) {
    operate("chrt --all-tasks --rr --pid 4");
    assert_eq!(granted(cx, Priority::Normal), Schedule::RoundRobin(4));
    operate("chrt --all-tasks --other --pid 0");
    assert_eq!(granted(cx, Priority::Normal), Nice(3));
}

fn a_main_thread_that_makes_itself_real_time_takes_no_other_along(cx: &Context) {
    kernel::set_policy(libc::SCHED_FIFO, 20).unwrap();
    assert_eq!(granted(cx, Priority::Normal), Nice(3));
}

fn a_lifted_quota_is_followed(_: &Context) {
    assert_eq!(thread::parallelism(), 1);
    let file = env::var(QUOTA_FILE).unwrap();
    fs::write(&file, if Path::new(&file).ends_with("cpu.max") { "max" } else { "-1" }).unwrap();
    assert_eq!(thread::parallelism(), std::thread::available_parallelism().unwrap().get());
}
