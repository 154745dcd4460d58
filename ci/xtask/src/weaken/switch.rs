//! Not part of xtask: the module that the rewritten copy of `core/src/atomic/mod.rs` gets.

extern crate std;

use std::{
    env, eprintln,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering, Ordering::*},
    },
};

/// The ordering in force at a site. `WEAKEN="7 Relaxed"` changes the seventh.
#[inline(never)]
pub(crate) fn site(number: usize, written: Ordering) -> Ordering {
    static REACHED: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; _];
    static CHOSEN: OnceLock<Option<(usize, Ordering)>> = OnceLock::new();

    if !REACHED[number].load(Relaxed) {
        REACHED[number].store(true, Relaxed);
        eprintln!("\nreached site {number}");
    }
    match *CHOSEN.get_or_init(chosen) {
        Some((chosen, weaker)) if chosen == number => weaker,
        _ => written,
    }
}

fn chosen() -> Option<(usize, Ordering)> {
    let choice = env::var("WEAKEN").ok()?;
    let (number, name) = choice.split_once(' ')?;
    let mut orderings = [Relaxed, Acquire, Release, AcqRel].into_iter();
    Some((number.parse().ok()?, orderings.find(|it| std::format!("{it:?}") == name)?))
}

#[track_caller]
pub(crate) fn fence(ordering: Ordering) {
    if ordering != Relaxed {
        super::fence(ordering);
    }
}
