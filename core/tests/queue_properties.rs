//! Seeded random operations hold each queue against `VecDeque`. No port is bound, as none is needed.
#![cfg(not(loom))]

use std::{collections::VecDeque, fmt::Debug};

use proptest::{prelude::*, test_runner::RngSeed};
use threadbare::queue::{
    Full, lanes,
    list::{List, Node},
    mpsc, spsc,
};

#[derive(Clone, Copy, Debug)]
enum Step {
    Push,
    Pop,
    PushSlice(usize),
    PopSlice(usize),
}

/// The steps between one split and the next, each with a number that picks a lane or a node.
type Sessions = Vec<Vec<(Step, usize)>>;

fn sessions() -> impl Strategy<Value = Sessions> {
    let length = || prop_oneof![0..4usize, 0..150usize];
    let step = prop_oneof![
        3 => Just(Step::Push),
        3 => Just(Step::Pop),
        1 => length().prop_map(Step::PushSlice),
        1 => length().prop_map(Step::PopSlice),
    ];
    prop::collection::vec(prop::collection::vec((step, 0..60usize), 0..400), 1..5)
}

trait Item: Copy + Debug + PartialEq {
    fn new(number: usize) -> Self;
}

macro_rules! items {
    ($($item:ty: $new:expr,)*) => {$(
        impl Item for $item {
            fn new(number: usize) -> Self {
                ($new)(number)
            }
        }
    )*};
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(128))]
struct Aligned(usize);

items! {
    (): |_| (),
    u8: |n| n as u8,
    [u8; 7]: |n| [n as u8; 7],
    (u8, u32): |n| (n as u8, n as u32),
    [u8; 9]: |n| [n as u8; 9],
    [u8; 57]: |n| [n as u8; 57],
    [u8; 121]: |n| [n as u8; 121],
    [u32; 256]: |n| [n as u32; 256],
    Aligned: Aligned,
}

/// What one queue or lane should hold.
struct Model<T> {
    items: VecDeque<T>,
    capacity: usize,
    made: usize,
}

impl<T: Item> Model<T> {
    fn new(capacity: usize) -> Self {
        Self { items: VecDeque::new(), capacity, made: 0 }
    }

    /// Makes `count` items, and takes in those that fit. Returns them all, and how many fit.
    fn offer(&mut self, count: usize) -> (Vec<T>, usize) {
        let items: Vec<T> = (self.made..self.made + count).map(T::new).collect();
        let fit = count.min(self.capacity - self.items.len());
        self.items.extend(&items[..fit]);
        self.made += count;
        (items, fit)
    }

    fn push(&mut self, push: impl FnOnce(T) -> Result<(), Full<T>>) {
        let (items, fit) = self.offer(1);
        assert_eq!(push(items[0]), if fit == 1 { Ok(()) } else { Err(Full(items[0])) });
    }

    fn push_slice(&mut self, count: usize, push: impl FnOnce(&[T]) -> usize) {
        let (items, fit) = self.offer(count);
        assert_eq!(push(&items), fit);
    }

    fn pop_slice(&mut self, most: usize, pop: impl FnOnce(&mut [T]) -> usize) {
        let mut buffer = vec![T::new(0); most];
        let count = pop(&mut buffer);
        assert_eq!(count, most.min(self.items.len()));
        self.expect(&buffer[..count]);
    }

    fn produce(&mut self, producer: &mut spsc::Producer<'_, T>, step: Step) {
        match step {
            Step::Push => self.push(|item| producer.push(item)),
            Step::PushSlice(count) => self.push_slice(count, |items| producer.push_slice(items)),
            Step::Pop | Step::PopSlice(_) => {}
        }
        let room = self.capacity - self.items.len();
        assert_eq!((producer.room(), producer.is_full()), (room, room == 0));
        assert!(producer.has_room(room) && !producer.has_room(room + 1));
    }

    fn expect(&mut self, popped: &[T]) {
        assert!(self.items.drain(..popped.len()).eq(popped.iter().copied()));
    }
}

fn spsc_session<T: Item>(
    (mut producer, mut consumer): (spsc::Producer<'_, T>, spsc::Consumer<'_, T>),
    model: &mut Model<T>,
    steps: &[(Step, usize)],
) {
    for &(step, choice) in steps {
        model.produce(&mut producer, step);
        match step {
            Step::Pop => assert_eq!(consumer.pop(), model.items.pop_front()),
            Step::PopSlice(most) => model.pop_slice(most, |buffer| consumer.pop_slice(buffer)),
            _ if choice % 2 == 0 => {
                assert!(consumer.peek().is_none_or(|item| std::ptr::from_ref(item).is_aligned()));
                assert_eq!(consumer.peek(), model.items.front());
            }
            _ => {}
        }
        let len = model.items.len();
        assert_eq!((consumer.len(), consumer.is_empty()), (len, len == 0));
        assert!(consumer.has_items(len) && !consumer.has_items(len + 1));
    }
}

fn mpsc_session<T: Item>(
    (producer, mut consumer): (mpsc::Producer<'_, T>, mpsc::Consumer<'_, T>),
    model: &mut Model<T>,
    steps: &[(Step, usize)],
) {
    for &(step, _) in steps {
        match step {
            Step::Push => model.push(|item| producer.push(item)),
            Step::PushSlice(count) => model.push_slice(count, |items| producer.push_slice(items)),
            Step::Pop => assert_eq!(consumer.pop(), model.items.pop_front()),
            Step::PopSlice(most) => model.pop_slice(most, |buffer| consumer.pop_slice(buffer)),
        }
        assert_eq!(producer.is_full(), model.items.len() == model.capacity);
        assert_eq!(
            (consumer.len(), consumer.is_empty()),
            (model.items.len(), model.items.is_empty())
        );
    }
}

fn lanes_session<'a, T: Item + 'a>(
    (producers, mut consumer): (impl Into<Vec<spsc::Producer<'a, T>>>, lanes::Consumer<'_, T>),
    models: &mut [Model<T>],
    steps: &[(Step, usize)],
) {
    let mut producers = producers.into();
    for &(step, choice) in steps {
        let lane = choice % models.len();
        models[lane].produce(&mut producers[lane], step);
        let len: usize = models.iter().map(|model| model.items.len()).sum();
        assert_eq!((consumer.len(), consumer.is_empty()), (len, len == 0));
        let (popped, wanted) = match step {
            Step::Pop => {
                let peeked = (choice % 2 == 0).then(|| consumer.peek().copied());
                let popped = consumer.pop();
                assert!(peeked.is_none_or(|peeked| peeked == popped));
                (Vec::from_iter(popped), 1)
            }
            Step::PopSlice(most) => {
                let mut buffer = vec![T::new(0); most];
                let count = consumer.pop_slice(&mut buffer);
                (buffer[..count].to_vec(), most)
            }
            _ => continue,
        };
        assert_eq!(popped.is_empty(), len == 0 || wanted == 0);
        models[consumer.lane()].expect(&popped);
    }
}

fn check<T: Item + 'static, const N: usize>(sessions: &Sessions) {
    // These move between splits, with their items.
    let mut queues = (spsc::Queue::<T, N>::new(), mpsc::Queue::<T, N>::new());
    let lanes = Box::new(lanes::Queue::<T, 3, N>::new());
    let mut models = [(); 5].map(|()| Model::new(N));
    for steps in sessions {
        spsc_session(queues.0.split().unwrap(), &mut models[0], steps);
        mpsc_session(queues.1.split().unwrap(), &mut models[1], steps);
        lanes_session(lanes.split().unwrap(), &mut models[2..], steps);
        queues = std::hint::black_box(queues);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_capacity_is_exact(sessions in sessions()) {
        check::<(u8, u32), 1>(&sessions);
        check::<(u8, u32), 3>(&sessions);
        check::<(u8, u32), 5>(&sessions);
        check::<(u8, u32), 7>(&sessions);
        check::<(u8, u32), 10>(&sessions);
        check::<(u8, u32), 200>(&sessions);
    }

    #[test]
    fn items_of_any_size_and_alignment_work(sessions in sessions()) {
        check::<(), 300>(&sessions);
        check::<u8, 63>(&sessions);
        check::<[u8; 7], 17>(&sessions);
        // The most of these that are laid out as few, and one more.
        check::<[u8; 9], 128>(&sessions);
        check::<[u8; 9], 129>(&sessions);
        check::<[u8; 57], 9>(&sessions);
        check::<[u8; 121], 3>(&sessions);
        check::<[u32; 256], 7>(&sessions);
        check::<Aligned, 3>(&sessions);
    }

    #[test]
    #[cfg(feature = "alloc")]
    fn capacities_chosen_at_run_time_are_exact(sessions in sessions(), capacity in 1..160usize) {
        fn check<T: Item + 'static>(steps: &[(Step, usize)], capacity: usize) {
            let mut models = [(); 4].map(|()| Model::<T>::new(capacity));
            spsc_session(spsc::with_capacity(capacity).unwrap(), &mut models[0], steps);
            mpsc_session(mpsc::with_capacity(capacity).unwrap(), &mut models[1], steps);
            lanes_session(lanes::with_capacity(2, capacity).unwrap(), &mut models[2..], steps);
        }
        check::<()>(&sessions.concat(), capacity);
        check::<u8>(&sessions.concat(), capacity);
        check::<[u8; 9]>(&sessions.concat(), capacity);
        check::<[u8; 57]>(&sessions.concat(), capacity);
        check::<Aligned>(&sessions.concat(), capacity);
    }

    #[test]
    fn a_list_gives_its_nodes_back_in_either_order(sessions in sessions()) {
        let nodes: [_; 8] = std::array::from_fn(Node::new);
        let (list, mut model) = (List::new(), VecDeque::new());
        for (step, choice) in sessions.concat() {
            let number = choice % nodes.len();
            match step {
                Step::PopSlice(most) => {
                    let taken = model.drain(..).rev().take(most);
                    assert!(list.take_lifo().take(most).map(|node: &Node<_>| **node).eq(taken));
                }
                Step::PushSlice(_) => assert!(list.take_fifo().map(|node| **node).eq(model.drain(..))),
                _ if model.contains(&number) => assert!(list.push(&nodes[number]).is_err()),
                _ => {
                    assert_eq!(list.push(&nodes[number]).ok(), Some(model.is_empty()));
                    model.push_back(number);
                }
            }
            assert_eq!(list.is_empty(), model.is_empty());
        }
    }
}
