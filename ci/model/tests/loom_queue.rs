//! Models of the raw queues. Loom checks each access to a slot, so these also show the orderings.
#![cfg(loom)]

mod model;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use loom::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread::{self, JoinHandle},
};
use model::{explore, leak, long};
use threadbare::queue::{
    lanes,
    list::{List, Node},
    mpsc, spsc,
};

/// Offers each item once, and returns those that were accepted.
fn offer(
    items: impl IntoIterator<Item = u32> + 'static,
    mut push: impl FnMut(u32) -> bool + 'static,
) -> JoinHandle<Vec<u32>> {
    thread::spawn(move || items.into_iter().filter(|&item| push(item)).collect())
}

/// Pops `attempts` times beside the producers, and then all that is left. Each producer's accepted
/// items must come out once and in order. Returns all items as popped.
fn collect(
    attempts: usize,
    producers: impl IntoIterator<Item = JoinHandle<Vec<u32>>>,
    mut pop: impl FnMut() -> Option<u32>,
) -> Vec<u32> {
    let mut popped: Vec<_> = (0..attempts).filter_map(|_| pop()).collect();
    let pushed: Vec<_> = producers.into_iter().map(|thread| thread.join().unwrap()).collect();
    popped.extend(std::iter::from_fn(pop));
    assert_eq!(popped.len(), pushed.concat().len());
    for items in pushed {
        assert!(popped.iter().filter(|item| items.contains(item)).eq(&items), "{popped:?}");
    }
    popped
}

#[test]
fn spsc_reuses_its_slots_in_order() {
    fn model<const N: usize>() {
        explore(3, || {
            let (mut producer, mut consumer) = leak(spsc::Queue::<_, N>::new()).split().unwrap();
            let producer = offer(0..N as u32 + 2, move |item| producer.push(item).is_ok());
            assert!(collect(3, [producer], || consumer.pop()).len() >= N);
        });
    }
    model::<1>();
    model::<2>();
    model::<3>();
}

/// No two of these fit a cache line, so each is a group of its own.
#[test]
fn spsc_passes_large_items_whole_and_in_order() {
    explore(3, || {
        let (mut producer, mut consumer) =
            leak(spsc::Queue::<[u32; 16], 2>::new()).split().unwrap();
        let producer = offer(0..4, move |item| producer.push([item; 16]).is_ok());
        assert!(collect(3, [producer], || consumer.pop().map(|item| item[15])).len() >= 2);
    });
}

#[test]
fn spsc_slices_cross_groups_and_laps() {
    explore(3, || {
        let (mut producer, mut consumer) = leak(spsc::Queue::<_, 3>::new()).split().unwrap();
        let items = [0, 1, 2, 3, 4];
        let producer = thread::spawn(move || {
            let first = producer.push_slice(&items[..1]);
            first + producer.push_slice(&items[first..])
        });
        let mut buffer = [9; 5];
        let (known, mut popped) = (consumer.len(), consumer.pop_slice(&mut buffer));
        assert!(popped >= known);
        let pushed = producer.join().unwrap();
        popped += consumer.pop_slice(&mut buffer[popped..]);
        assert_eq!(buffer[..popped], items[..pushed]);
    });
}

/// The ring starts full, so every slot that the producer gets is one that the consumer has just left.
#[test]
fn spsc_fills_no_slot_before_its_item_has_been_read() {
    explore(3, || {
        let (mut producer, mut consumer) = leak(spsc::Queue::<_, 2>::new()).split().unwrap();
        assert_eq!(producer.push_slice(&[0, 1]), 2);
        let producer = thread::spawn(move || {
            let single = usize::from(producer.push(2).is_ok());
            single + producer.push_slice(&[2, 3, 4][single..])
        });
        let mut popped = Vec::from_iter((0..3).filter_map(|_| consumer.pop()));
        let pushed = 2 + producer.join().unwrap();
        popped.extend(consumer.try_iter());
        assert!(popped.into_iter().eq(0..pushed));
    });
}

#[test]
fn a_second_split_sees_all_that_the_first_ends_did() {
    explore(3, || {
        let (single, shared) = leak((spsc::Queue::<_, 2>::new(), mpsc::Queue::<_, 2>::new()));
        let ends = (single.split().unwrap(), shared.split().unwrap());
        let first = thread::spawn(move || {
            let (mut single, mut shared) = ends;
            assert!((0..2).all(|item| single.0.push(item).is_ok() && shared.0.push(item).is_ok()));
            assert_eq!((single.1.pop(), shared.1.pop()), (Some(0), Some(0)));
        });
        if let Ok((mut producer, mut consumer)) = single.split() {
            producer.push(2).unwrap();
            assert_eq!([consumer.pop(), consumer.pop()], [Some(1), Some(2)]);
        }
        if let Ok((_, mut consumer)) = shared.split() {
            assert_eq!(consumer.pop(), Some(1));
        }
        first.join().unwrap();
    });
}

#[test]
fn lanes_keep_each_producers_order() {
    explore(2, || {
        let ([mut a, mut b], mut consumer) = leak(lanes::Queue::<_, 2, 1>::new()).split().unwrap();
        let a = offer([1, 2], move |item| a.push(item).is_ok());
        let b = offer([11, 12], move |item| b.push(item).is_ok());
        assert!(collect(3, [a, b], || consumer.pop()).len() >= 2);
    });
}

/// Afterwards the queue must hold exactly `N` again.
fn mpsc_model<const N: usize>(preemptions: usize, pushes: [u32; 2], pops: usize) {
    explore(preemptions, move || {
        let queue = leak(mpsc::Queue::<_, N>::new());
        let (_, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        collect(pops, [offer(0..pushes[0], push), offer(10..10 + pushes[1], push)], || {
            consumer.pop()
        });
        assert_eq!((0..=N as u32).filter(|&item| push(item)).count(), N);
    });
}

#[test]
fn mpsc_with_one_slot() {
    mpsc_model::<1>(2, [1, 2], 2);
}

#[test]
fn mpsc_with_two_slots() {
    mpsc_model::<2>(2, [1, 3], 2);
}

/// The slot is held before the race begins, so that few preemptions reach every later state.
#[test]
fn mpsc_passes_a_held_slot_as_its_push_finishes() {
    explore(long(3), || {
        let queue = leak(mpsc::Queue::<_, 2>::new());
        let (producer, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        let mut racers = None;
        let stalled = || {
            assert!(push(1));
            assert_eq!(consumer.pop(), Some(1));
            let popper = thread::spawn(move || ([consumer.pop(), consumer.pop()], consumer));
            racers = Some((offer([2, 3], push), popper));
            0
        };
        assert!(producer.push_with(stalled).is_ok());
        let (pusher, popper) = racers.unwrap();
        let (early, mut consumer) = popper.join().unwrap();
        let (mut early, mut stalled) = (early.into_iter().flatten(), 0);
        let mut pop = || early.next().or_else(|| consumer.pop());
        let others = || {
            std::iter::from_fn(&mut pop).find(|&item| {
                stalled += u32::from(item == 0);
                item != 0
            })
        };
        assert_eq!(collect(0, [pusher], others).first(), Some(&2));
        assert_eq!(stalled, 1);
        assert_eq!((0..3).filter(|&item| push(item)).count(), 2);
    });
}

/// Both of a producer's pushes may be stepped over, for the sake of another producer's item.
#[test]
fn mpsc_keeps_the_order_of_pushes_that_are_held_together() {
    explore(3, || {
        let queue = leak(mpsc::Queue::<_, 3>::new());
        let (_, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        assert_eq!(
            collect(2, [offer([0, 1], push), offer([10], push)], || consumer.pop()).len(),
            3
        );
    });
}

/// The other producer's item makes the consumer step over, and hold, both slots of the slice.
#[test]
fn mpsc_keeps_a_slice_in_order_while_it_is_held() {
    explore(3, || {
        let queue = leak(mpsc::Queue::<_, 4>::new());
        let (producer, mut consumer) = queue.split().unwrap();
        let slice = thread::spawn(move || [0, 1][..producer.push_slice(&[0, 1])].to_vec());
        let single = offer([10], move |item| queue.push(item).is_ok());
        assert_eq!(collect(2, [slice, single], || consumer.pop()).len(), 3);
    });
}

#[test]
fn mpsc_takes_back_a_slot_whose_push_panicked() {
    explore(3, || {
        let queue = leak(mpsc::Queue::<_, 2>::new());
        let (producer, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        let failing = thread::spawn(move || {
            let push = || producer.push_with(|| resume_unwind(Box::new(()))).is_ok();
            assert_ne!(catch_unwind(AssertUnwindSafe(push)).ok(), Some(true));
            Vec::new()
        });
        collect(2, [failing, offer([1, 2], push)], || consumer.pop());
        assert_eq!((0..3).filter(|&item| push(item)).count(), 2);
    });
}

#[test]
fn an_mpsc_consumer_never_passes_the_tail_over_pushes_that_panicked() {
    explore(3, || {
        let (producer, mut consumer) = leak(mpsc::Queue::<u32, 3>::new()).split().unwrap();
        let failing = thread::spawn(move || {
            let push = || producer.push_with(|| resume_unwind(Box::new(()))).is_ok();
            (0..2).for_each(|_| assert!(catch_unwind(AssertUnwindSafe(push)).is_err()));
        });
        assert_eq!((consumer.pop(), consumer.len()), (None, 0));
        failing.join().unwrap();
    });
}

#[cfg(feature = "alloc")]
#[test]
fn the_last_end_of_a_heap_queue_drops_only_what_is_left() {
    explore(3, || {
        let item = std::sync::Arc::new(());
        let (mut producer, mut consumer) = spsc::with_capacity(1).unwrap();
        producer.push(item.clone()).unwrap();
        let consumer = thread::spawn(move || consumer.pop());
        drop(producer);
        let popped = consumer.join().unwrap();
        assert_eq!((popped.is_some(), std::sync::Arc::strong_count(&item)), (true, 2));
    });
}

#[test]
fn a_list_publishes_each_node_once() {
    explore(3, || {
        let list = leak(List::<&'static mut Node<loom::cell::Cell<u32>>>::new());
        let push = move |item| {
            let node = Box::leak(Box::new(Node::new(loom::cell::Cell::new(0))));
            node.set(item);
            list.push(node).is_ok()
        };
        let mut taken = Vec::new().into_iter();
        collect(2, [offer([1, 2], push), offer([11], push)], || {
            if taken.len() == 0 {
                taken = Vec::from_iter(list.take_fifo().map(|node| node.get())).into_iter();
            }
            taken.next()
        });
    });
}

#[test]
fn a_shared_node_is_in_one_list_at_a_time() {
    explore(3, || {
        let (lists, node) = (leak([List::new(), List::new()]), leak(Node::new(())));
        let pushers =
            [0, 1].map(|i| thread::spawn(move || usize::from(lists[i].push(node).is_ok())));
        let early = lists[0].take_lifo().count();
        let pushed: usize = pushers.map(|thread| thread.join().unwrap()).iter().sum();
        assert_eq!(early + lists.iter().flat_map(List::take_lifo).count(), pushed);
    });
}

#[test]
fn whoever_takes_a_node_sees_what_preceded_a_push_that_was_refused() {
    explore(3, || {
        let (list, node) = (leak(List::new()), leak(Node::new(AtomicBool::new(false))));
        list.push(node).unwrap();
        let pusher = thread::spawn(move || {
            node.store(true, Relaxed);
            list.push(node).is_ok()
        });
        let saw_it = list.take_lifo().next().unwrap().load(Relaxed);
        assert!(pusher.join().unwrap() || saw_it);
    });
}

#[test]
fn a_node_that_moves_to_another_list_keeps_its_new_link() {
    explore(3, || {
        let (old, new) = leak((List::new(), List::new()));
        let (node, other) = leak((Node::new(()), Node::new(())));
        old.push(node).unwrap();
        new.push(other).unwrap();
        let pusher = thread::spawn(move || usize::from(new.push(node).is_ok()));
        assert_eq!(old.take_fifo().count(), 1);
        assert_eq!(1 + pusher.join().unwrap(), new.take_lifo().count());
    });
}

#[test]
fn an_mpsc_that_is_not_empty_has_an_item_to_pop() {
    explore(2, || {
        let queue = leak(mpsc::Queue::<_, 2>::new());
        let (_, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        collect(2, [offer([0], push), offer([10], push)], || {
            let (was_empty, item) = (consumer.is_empty(), consumer.pop());
            assert!(was_empty || item.is_some());
            item
        });
    });
}

/// An earlier gap has left its flag raised, so the consumer lowers it just as a producer needs it again.
#[test]
fn an_mpsc_push_that_has_returned_is_found_beyond_a_stalled_one() {
    explore(3, || {
        let queue = leak(mpsc::Queue::<_, 4>::new());
        let (producer, mut consumer) = queue.split().unwrap();
        let push = move |item| queue.push(item).is_ok();
        assert!(producer.push_with(|| u32::from(push(1))).is_ok());
        assert_eq!([consumer.pop(), consumer.pop()], [Some(1); 2]);
        let stalled = || {
            assert_eq!(collect(2, [offer([2], push)], || consumer.pop()), [2]);
            3
        };
        assert!(producer.push_with(stalled).is_ok());
        assert_eq!(consumer.pop(), Some(3));
    });
}
