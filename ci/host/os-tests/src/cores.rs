//! Affinity, under the limits that a process inherits.

use threadbare::{
    Affinity, Context, CoreSet,
    thread::{self, Config, PortError, SpawnCause},
};
use threadbare_platform::bound;

use crate::{
    NEVER, idle_slot, kernel,
    launch::{Start, cases},
    on_thread, sleeper,
};

cases! {
    counts_and_defaults_follow_taskset [Start::SeveralCores, Start::OneCore],
    parallelism_follows_a_quota [Start::SeveralCores, Start::Quota],
    any_is_not_the_spawners_pinning [Start::SeveralCores],
    no_number_is_truncated [Start::OneCore],
    a_running_thread_moves_alone [Start::SeveralCores],
}

fn granted(cx: &Context, affinity: Affinity) -> CoreSet {
    on_thread(cx, Config::new("probe").affinity(affinity), |cx: &Context| {
        assert_eq!(cx.info().cores, kernel::cores(0));
        kernel::cores(0)
    })
}

fn assert_refused(cx: &Context, cores: CoreSet) {
    let config = Config::new("probe").affinity(Affinity::Only(cores));
    let error = idle_slot().spawn(cx, config, |_| ()).unwrap_err();
    assert_eq!(error.cause, SpawnCause::Port(PortError::NoSuchCore), "{cores}");
}

fn counts_and_defaults_follow_taskset(cx: &Context) {
    let inherited = kernel::cores(0);
    assert_eq!((thread::cores(), thread::parallelism(), bound::spins()), (inherited, 1, 0));
    // The process is on the last of several cores.
    assert_eq!(granted(cx, Affinity::Any), inherited);
    assert_eq!(granted(cx, Affinity::prefer(0)), inherited);
    assert_refused(cx, CoreSet::one(0));
}

fn parallelism_follows_a_quota(_: &Context) {
    assert_eq!((thread::cores(), thread::parallelism()), (kernel::cores(0), 1));
}

fn any_is_not_the_spawners_pinning(cx: &Context) {
    let inherited = kernel::cores(0);
    let check = move |cx: &Context| {
        for core in inherited.iter() {
            cx.set_affinity(Affinity::only(core)).unwrap();
            assert_eq!((thread::cores(), granted(cx, Affinity::Any)), (inherited, inherited));
            assert!(bound::spins() > 0);
        }
    };
    check(cx);
    on_thread(cx, "spawner", check);
    cx.set_affinity(Affinity::Any).unwrap();
    assert_eq!(kernel::cores(0), inherited);
}

fn no_number_is_truncated(cx: &Context) {
    let own = kernel::cores(0);
    let core = own.iter().next().unwrap();
    assert_eq!(granted(cx, Affinity::only(core)), own);
    assert_refused(cx, CoreSet::EMPTY);
    for alias in [32, 64, 256, 1024, 1 << 16].map(|wrap| core + wrap) {
        assert_refused(cx, CoreSet::one(alias));
        assert_refused(cx, own.with(alias));
        assert_eq!(granted(cx, Affinity::prefer(alias)), own);
    }
}

fn a_running_thread_moves_alone(cx: &Context) {
    let (thread, id) = sleeper(cx, NEVER);
    for core in thread::cores().iter() {
        thread.set_affinity(Affinity::only(core)).unwrap();
        assert_eq!([id, 0].map(kernel::cores), [CoreSet::one(core), thread::cores()]);
    }
}
