//! No source of a `select` is hidden by others that are busy.
#![cfg(not(loom))]

use std::time::Duration;

use threadbare::{
    Instant, Selected,
    channel::{mpsc, spsc},
    sync::{Event, Semaphore, Ticker},
};

threadbare::port!(threadbare_std::Std);

fn turns(count: usize, next: impl FnMut() -> usize) -> Vec<usize> {
    std::iter::repeat_with(next).take(count).collect()
}

fn place<A, B, C, D>(selected: Selected<A, B, C, D>) -> usize {
    match selected {
        Selected::First(_) => 0,
        Selected::Second(_) => 1,
        Selected::Third(_) => 2,
        Selected::Fourth(_) => 3,
    }
}

#[test]
fn any_sources_that_are_ready_take_equal_turns_among_idle_ones() {
    for ready in 1..32_usize {
        let permits: [_; 5] = std::array::from_fn(|at| Semaphore::new((ready >> at & 1) * 100));
        let expected = (0..5).filter(|at| ready >> at & 1 == 1).cycle().take(20);
        threadbare::attach("test", |cx| {
            let next = || cx.select_fair(permits.each_ref()).unwrap().0;
            assert_eq!(turns(20, next), Vec::from_iter(expected));
        });
    }
}

#[test]
fn each_kind_of_source_takes_its_turn() {
    let (closed, one, many) = (
        spsc::Channel::<u8, 1>::new(),
        spsc::Channel::<u8, 9>::new(),
        mpsc::Channel::<u8, 9>::new(),
    );
    let (_, mut closed) = closed.split().unwrap();
    let ((mut one, _rx), (many, _other_rx)) = (one.split().unwrap(), many.split().unwrap());
    let (event, mut ticker) = (Event::manual_reset(), Ticker::every(Duration::from_nanos(1)));
    event.set();
    threadbare::attach("test", |cx| {
        ticker.wait(cx).unwrap();
        let next = || {
            std::thread::sleep(Duration::from_millis(1));
            let (a, b) = (&mut Some(1), &mut Some(2));
            match cx.select_fair((&mut closed, (one.offer(a), many.offer(b), &event, &mut ticker)))
            {
                Ok(Selected::First(_)) => 0,
                Ok(Selected::Second(inner)) => 1 + place(inner),
                Err(error) => panic!("{error}"),
            }
        };
        assert_eq!(turns(10, next), [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
    });
}

#[test]
fn an_instant_that_has_passed_neither_hides_nor_is_hidden() {
    let (a, b, past) = (Semaphore::new(9), Semaphore::new(9), Instant::now());
    threadbare::attach("test", |cx| {
        assert_eq!(
            turns(8, || place(cx.select_fair((&a, past, &b)).unwrap())),
            [1, 0, 1, 2, 1, 0, 1, 2]
        );
    });
}

#[test]
fn selects_that_share_a_source_starve_none_of_their_others() {
    let [shared, a, b, c] = [(); 4].map(|()| Semaphore::new(100));
    threadbare::attach("test", |cx| {
        for _ in 0..30 {
            cx.select_fair([&shared, &a, &b]).unwrap();
            cx.select_fair([&c, &shared]).unwrap();
        }
    });
    assert!([shared, a, b, c].iter().all(|source| source.permits() <= 92));
}
