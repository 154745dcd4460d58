//! The cores' topology, and a group that is spread over them.

use std::fs;

use threadbare::{
    Context, CoreSet,
    thread::{self, Function, topology},
};

use crate::{
    kernel,
    launch::{Start, cases},
};

cases! {
    siblings_and_caches_are_the_kernels [],
    each_thread_of_a_spread_group_has_its_own_core [Start::SeveralCores],
}

/// A file of a core's, in the form of a mask. The port reads the lists beside these.
fn mask(core: usize, file: &str) -> Option<CoreSet> {
    let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu{core}/{file}")).ok()?;
    let digits = text.chars().rev().filter_map(|digit| digit.to_digit(16));
    let bits = digits.flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1));
    Some(
        bits.take(CoreSet::LIMIT)
            .enumerate()
            .filter(|&(_, is_set)| is_set)
            .map(|(core, _)| core)
            .collect(),
    )
}

fn siblings_and_caches_are_the_kernels(_: &Context) {
    for core in thread::cores().iter() {
        let cache = |level: &str| {
            let folder = format!("/sys/devices/system/cpu/cpu{core}/cache");
            let is_at_level = |index: &u32| {
                fs::read_to_string(format!("{folder}/index{index}/level"))
                    .is_ok_and(|it| it.trim() == level)
            };
            mask(core, &format!("cache/index{}/shared_cpu_map", (0..8).find(is_at_level)?))
        };
        let expected = [mask(core, "topology/thread_siblings"), cache("2"), cache("3")];
        let info = topology::core_info(core).unwrap();
        assert_eq!(
            [info.siblings, info.l2, info.l3],
            expected.map(|it| it.unwrap_or(CoreSet::one(core)))
        );
    }
}

fn each_thread_of_a_spread_group_has_its_own_core(cx: &Context) {
    threadbare::layout! {
        struct Threads {
            pair: [Function<CoreSet>; 2] { stack: 4096, spread: true },
        }
    }

    let pair = [(); 2].map(|()| Function::new(|_| kernel::cores(0)));
    let mut threads = Threads::start(cx, pair).unwrap();
    threads.join(cx).unwrap();
    let [first, second] = [0, 1].map(|it| threads.pair[it].take_output().unwrap());
    assert!(first.len() == 1 && second.len() == 1 && first != second, "{first} and {second}");
}
