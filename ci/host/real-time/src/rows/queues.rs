//! The rows of the raw queues.

use std::hint::black_box;

use threadbare::{
    Context,
    queue::{
        lanes,
        list::{List, Node},
        mpsc, spsc,
    },
};

use crate::check::Check;

const CAPACITY: usize = 8;

/// Takes a queue from empty to full and back, by items and by slices, and tries it at both limits.
macro_rules! fill_and_drain {
    ($producer:ident, $consumer:ident, $item:expr) => {{
        let mut buffer = [$item; CAPACITY];
        assert!($consumer.pop().is_none() && $consumer.is_empty());
        assert!($producer.push($item).is_ok() && $producer.push_with(|| $item).is_ok());
        assert_eq!($producer.push_slice(&buffer), CAPACITY - 2);
        assert!($producer.push($item).is_err() && $producer.is_full());
        assert_eq!($consumer.len(), CAPACITY);
        assert_eq!($consumer.pop_slice(&mut buffer[..4]), 4);
        assert_eq!($consumer.try_iter().count(), CAPACITY - 4);
        assert_eq!($consumer.pop_slice(&mut buffer), 0);
    }};
}

pub fn spsc_and_lanes(check: &Check, _: &Context) {
    // The size of an item decides the layout of a ring.
    rings(check, 0_u32);
    rings(check, [0_u64; 3]);
}

fn rings<T: Copy>(check: &Check, item: T) {
    let queue = spsc::Queue::<T, CAPACITY>::new();
    check.at_once(|| {
        let (mut producer, mut consumer) = queue.split().unwrap();
        fill_and_drain!(producer, consumer, item);
        black_box((producer.room(), producer.has_room(1), consumer.has_items(1)));
        black_box(consumer.peek());
    });
    let queue = lanes::Queue::<T, 2, CAPACITY>::new();
    check.at_once(|| {
        let ([_idle, mut producer], mut consumer) = queue.split().unwrap();
        fill_and_drain!(producer, consumer, item);
        black_box(consumer.peek());
    });
}

pub fn mpsc_and_list(check: &Check, _: &Context) {
    let queue = mpsc::Queue::<u32, CAPACITY>::new();
    check.at_once(|| {
        let (producer, mut consumer) = queue.split().unwrap();
        fill_and_drain!(producer, consumer, 0);
        // The other calls meet a push that is half done, as if its thread had been preempted.
        let overtaken = producer.push_with(|| {
            assert_eq!((consumer.pop(), queue.push(1), consumer.pop()), (None, Ok(()), Some(1)));
            2
        });
        assert!(overtaken.is_ok() && consumer.pop() == Some(2));
    });
    let nodes = [Node::new(1), Node::new(2)];
    let list = List::new();
    check.at_once(|| {
        for take in [List::take_fifo, List::take_lifo] {
            assert!(nodes.iter().all(|node| list.push(node).is_ok()));
            assert_eq!(take(&list).count(), 2);
        }
    });
}
