//! The moment at which a more urgent thread takes over: no sooner than is safe, and no later.

use threadbare::{
    Context, Instant, Priority,
    sync::Event,
    thread::{self, Config},
};

use crate::{
    Board,
    fixture::{Count, interrupts, spawn},
    needs::tests,
};

tests! {
    a_change_of_priority_takes_effect_at_once [Threads, StrictCore],
    a_thread_woken_under_a_mask_runs_as_it_lifts [Interrupts, Threads, StrictCore],
}

fn a_change_of_priority_takes_effect_at_once(cx: &Context, _: &Board) {
    let (go, runs) = (Event::auto_reset(), Count::new());
    thread::scope(|scope| {
        let other = spawn(cx, scope, Config::new("other").priority(Priority::Low), |cx| {
            while go.wait(cx).is_ok() {
                runs.add(1);
            }
        });
        go.set();
        other.set_priority(Priority::High).unwrap();
        assert_eq!(runs.get(), 1);

        cx.set_priority(Priority::Highest).unwrap();
        go.set();
        assert_eq!(runs.get(), 1);
        cx.set_priority(Priority::Normal).unwrap();
        assert_eq!(runs.get(), 2);
    });
}

/// A kernel that switched at once would break its caller's critical section.
fn a_thread_woken_under_a_mask_runs_as_it_lifts(cx: &Context, board: &Board) {
    let (event, runs) = (Event::auto_reset(), Count::new());
    thread::scope(|scope| {
        let config = Config::new("urgent").priority(Priority::High);
        let _urgent = spawn(cx, scope, config, |cx| event.wait(cx).map(|()| runs.add(1)));
        (interrupts(board).masked)(&mut || {
            event.set();
            _ = Instant::now();
            assert_eq!(runs.get(), 0);
        });
        _ = Instant::now();
        assert_eq!(runs.get(), 1);
    });
}
