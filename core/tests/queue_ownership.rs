//! Who drops what, when ends are dropped or forgotten and destructors panic.
#![cfg(not(loom))]

use std::{
    cell::RefCell,
    mem::forget,
    panic::{AssertUnwindSafe, catch_unwind},
};

use threadbare::queue::{
    lanes,
    list::{List, Node},
    mpsc, spsc,
};

/// Logs its number as it is dropped, and then panics if that is 13.
struct Item<'a>(u32, &'a RefCell<Vec<u32>>);

impl Drop for Item<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
        assert_ne!(self.0, 13);
    }
}

/// Runs `$body` for each kind of queue, with `$queue` a new one of 4 items, `$ends` a closure that
/// splits it, and `$log` empty.
macro_rules! for_each_queue {
    (|$queue:ident, $split:ident, $log:ident| $body:block) => {
        for_each_queue!(@one $queue, $split, $log, $body, spsc::Queue<_, 4>, |ends| ends);
        for_each_queue!(@one $queue, $split, $log, $body, mpsc::Queue<_, 4>, |ends| ends);
        for_each_queue!(@one $queue, $split, $log, $body, lanes::Queue<_, 2, 4>, |([_, p], c): ([_; 2], _)| (p, c));
    };
    (@one $queue:ident, $split:ident, $log:ident, $body:block, $kind:ty, $pair:expr) => {{
        let $log = &RefCell::new(Vec::new());
        let $queue = <$kind>::new();
        #[allow(clippy::redundant_closure_call, reason = "only lanes need it")]
        let $split = || $queue.split().map($pair);
        #[allow(unused_mut, reason = "the MPSC pushes through `&self`")]
        $body
    }};
}

fn sorted(log: &RefCell<Vec<u32>>) -> Vec<u32> {
    let mut numbers = log.take();
    numbers.sort_unstable();
    numbers
}

#[test]
fn refused_items_come_back_and_accepted_ones_can_be_iterated() {
    let (one, many) = (spsc::Queue::<u8, 2>::new(), mpsc::Queue::<u8, 2>::new());
    let laned = lanes::Queue::<u8, 1, 2>::new();
    let (mut one, mut many) = (one.split().unwrap(), many.split().unwrap());
    let mut laned = laned.split().unwrap();
    for item in 1..=3 {
        for pushed in [one.0.push(item), many.0.push(item), laned.0[0].push(item)] {
            assert_eq!(pushed.err().map(|full| full.into_inner()), (item == 3).then_some(3));
        }
    }
    assert!(one.1.try_iter().eq([1, 2]));
    assert!(many.1.try_iter().eq([1, 2]));
    assert!(laned.1.try_iter().eq([1, 2]));
}

#[test]
fn a_dropped_queue_drops_each_item_once() {
    for_each_queue!(|queue, split, log| {
        let (mut producer, mut consumer) = split().unwrap();
        for number in 0..7 {
            producer.push(Item(number, log)).unwrap();
            if number < 3 {
                consumer.pop().unwrap();
            }
        }
        drop((producer, consumer));
        assert_eq!(sorted(log), [0, 1, 2]);
        drop(queue);
        assert_eq!(sorted(log), [3, 4, 5, 6]);
    });
}

#[test]
fn a_destructor_that_panics_drops_nothing_twice() {
    for_each_queue!(|queue, split, log| {
        let (mut producer, consumer) = split().unwrap();
        (12..15).for_each(|number| producer.push(Item(number, log)).unwrap());
        drop((producer, consumer));
        assert!(catch_unwind(AssertUnwindSafe(|| drop(queue))).is_err());
        assert!(matches!(sorted(log)[..], [12, 13] | [12, 13, 14]));
    });
}

#[test]
fn a_panic_while_making_an_item_costs_no_slot() {
    for_each_queue!(|queue, split, log| {
        let (mut producer, mut consumer) = split().unwrap();
        for _ in 0..10 {
            let push = || producer.push_with(|| panic!("no item")).is_ok();
            assert!(catch_unwind(AssertUnwindSafe(push)).is_err());
            assert!(consumer.is_empty() && consumer.pop().is_none());
        }
        assert_eq!((0..5).filter(|&n| producer.push_with(|| Item(n, log)).is_ok()).count(), 4);
        assert!(consumer.try_iter().map(|item| item.0).eq(0..4));
    });
}

#[test]
fn a_forgotten_consumer_drops_nothing_twice_and_keeps_the_queue_split() {
    for_each_queue!(|queue, split, log| {
        let (mut producer, mut consumer) = split().unwrap();
        (0..3).for_each(|number| producer.push(Item(number, log)).unwrap());
        consumer.pop().unwrap();
        drop(producer);
        forget(consumer);
        assert!(split().is_err());
        drop(queue);
        assert!(matches!(sorted(log)[..], [0] | [0, 1, 2]));
    });
}

#[test]
fn a_forgotten_producer_leaks_no_item() {
    for_each_queue!(|queue, split, log| {
        let (mut producer, consumer) = split().unwrap();
        (0..3).for_each(|number| producer.push(Item(number, log)).unwrap());
        forget(producer);
        drop(consumer);
        drop(queue);
        assert_eq!(sorted(log), [0, 1, 2]);
    });
}

#[test]
fn nodes_of_a_forgotten_list_or_batch_stay_marked() {
    let nodes = [Node::new(1), Node::new(2), Node::new(3)];
    let lists = [List::new(), List::new(), List::new()];
    lists.iter().zip(&nodes).for_each(|(list, node)| _ = list.push(node).unwrap());
    let [forgotten, emptied, dropped] = lists;
    forget(forgotten);
    forget(emptied.take_fifo());
    drop(dropped);
    assert_eq!(nodes.each_ref().map(|node| emptied.push(node).is_ok()), [false, false, true]);
}

#[test]
fn a_list_of_exclusive_nodes_hands_out_their_values() {
    let mut nodes = [Node::new(1), Node::new(2)];
    let list = List::new();
    nodes.iter_mut().for_each(|node| _ = list.push(node).unwrap());
    list.take_lifo().zip([20, 10]).for_each(|(node, amount)| **node += amount);
    drop(list);
    assert_eq!(nodes.map(Node::into_inner), [11, 22]);
}

#[cfg(feature = "alloc")]
mod heap {
    use threadbare::{
        channel,
        queue::CapacityError::{TooLarge, Zero},
    };

    use super::*;

    threadbare::port!(threadbare_std::Std);

    #[test]
    fn the_last_end_drops_the_items() {
        let log = &RefCell::new(Vec::new());
        let (mut single, single_consumer) = spsc::with_capacity(2).unwrap();
        let (shared, shared_consumer) = mpsc::with_capacity(2).unwrap();
        let (mut lanes, lanes_consumer) = lanes::with_capacity(2, 2).unwrap();
        let (copy, list) = (shared.clone(), List::new());
        drop((single_consumer, shared, shared_consumer, lanes_consumer, lanes.remove(0)));
        single.push(Item(1, log)).unwrap();
        copy.push(Item(2, log)).unwrap();
        lanes[0].push(Item(3, log)).unwrap();
        list.push(Box::new(Node::new(Item(4, log)))).unwrap();
        assert_eq!(sorted(log), []);
        drop((single, copy, lanes, list));
        assert_eq!(sorted(log), [1, 2, 3, 4]);
    }

    #[test]
    fn no_storage_passes_through_the_stack() {
        struct Huge(#[allow(dead_code, reason = "only its size matters")] [u8; 1 << 20]);
        impl Drop for Huge {
            fn drop(&mut self) {}
        }
        fn make_and_drop<T>() {
            drop((spsc::with_capacity::<T>(4).unwrap(), mpsc::with_capacity::<T>(4).unwrap()));
            drop(lanes::with_capacity::<T>(2, 4).unwrap());
            drop(channel::spsc::with_capacity::<T>(4).unwrap());
            drop(channel::mpsc::with_capacity::<T>(4).unwrap());
            drop(channel::lanes::with_capacity::<T>(2, 4).unwrap());
        }
        let both = || (make_and_drop::<[u8; 1 << 20]>(), make_and_drop::<Huge>());
        std::thread::Builder::new().stack_size(64 << 10).spawn(both).unwrap().join().unwrap();
    }

    #[test]
    fn a_destructor_that_panics_as_the_receiver_goes_drops_nothing_twice() {
        let log = &RefCell::new(Vec::new());
        let (mut single, single_rx) = channel::spsc::with_capacity(4).unwrap();
        let (shared, shared_rx) = channel::mpsc::with_capacity(4).unwrap();
        for number in 12..15 {
            single.try_send(Item(number, log)).unwrap();
            shared.try_send(Item(number, log)).unwrap();
        }
        assert!(catch_unwind(AssertUnwindSafe(|| drop(single_rx))).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| drop(shared_rx))).is_err());
        drop((single, shared));
        assert_eq!(sorted(log), [12, 12, 13, 13, 14, 14]);
    }

    #[test]
    fn impossible_capacities_are_errors() {
        for (capacity, error) in [(0, Zero), (usize::MAX / 16, TooLarge), (usize::MAX, TooLarge)] {
            assert_eq!(spsc::with_capacity::<u64>(capacity).err(), Some(error));
            assert_eq!(mpsc::with_capacity::<u64>(capacity).err(), Some(error));
            assert_eq!(lanes::with_capacity::<u64>(2, capacity).err(), Some(error));
            assert_eq!(lanes::with_capacity::<u64>(capacity, 2).err(), Some(error));
        }
    }
}
