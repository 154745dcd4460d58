//! The raw queues, on the target's own atomics and under real preemption.

use core::time::Duration;

use threadbare::{
    Context, Instant,
    queue::{
        Full, InUse, lanes,
        list::{List, Node},
        mpsc, spsc,
    },
};

use crate::{
    Board,
    fixture::{Count, CountsDrop, Mailbox, with_timer},
    needs::tests,
};

tests! {
    each_capacity_is_exact_lap_after_lap [],
    empty_and_aligned_items_work [],
    a_queue_is_split_once_at_a_time [],
    a_dropped_queue_drops_its_items_once [],
    a_stalled_producer_holds_up_nobody [],
    a_busy_lane_starves_no_other [],
    a_handler_pushes_in_the_middle_of_any_operation [Interrupts],
}

/// Fills a queue and drains a changing part of it, until the laps' low bits have wrapped.
fn cycle<T: PartialEq>(
    capacity: usize,
    item: fn(usize) -> T,
    push: &mut dyn FnMut(T) -> Result<(), Full<T>>,
    pop: &mut dyn FnMut() -> Option<T>,
) {
    let (mut pushed, mut popped) = (0, 0);
    for round in 0..100 {
        while pushed < popped + capacity {
            assert!(push(item(pushed)).is_ok());
            pushed += 1;
        }
        assert!(push(item(0)) == Err(Full(item(0))));
        for _ in 0..=round % capacity {
            assert!(pop() == Some(item(popped)));
            popped += 1;
        }
        assert!(popped < pushed || pop().is_none());
    }
}

#[inline(never)]
fn cycle_spsc<T: PartialEq, const N: usize>(item: fn(usize) -> T) {
    let queue = spsc::Queue::<T, N>::new();
    let (mut producer, mut consumer) = queue.split().unwrap();
    cycle(N, item, &mut |item| producer.push(item), &mut || consumer.pop());
}

#[inline(never)]
fn cycle_mpsc<T: PartialEq, const N: usize>(item: fn(usize) -> T) {
    let queue = mpsc::Queue::<T, N>::new();
    let (producer, mut consumer) = queue.split().unwrap();
    cycle(N, item, &mut |item| producer.push(item), &mut || consumer.pop());
}

fn each_capacity_is_exact_lap_after_lap(_: &Context, _: &Board) {
    let spsc = [cycle_spsc::<_, 1>, cycle_spsc::<_, 3>, cycle_spsc::<_, 5>, cycle_spsc::<_, 10>];
    let mpsc = [cycle_mpsc::<_, 1>, cycle_mpsc::<_, 3>, cycle_mpsc::<_, 5>, cycle_mpsc::<_, 10>];
    spsc.into_iter().chain(mpsc).for_each(|cycle| cycle(|number| number));
}

fn empty_and_aligned_items_work(_: &Context, _: &Board) {
    #[derive(PartialEq)]
    #[repr(align(32))]
    struct Aligned(usize);

    cycle_spsc::<(), 3>(drop);
    cycle_mpsc::<(), 3>(drop);
    cycle_spsc::<_, 2>(Aligned);
    cycle_mpsc::<_, 2>(Aligned);
}

fn a_queue_is_split_once_at_a_time(_: &Context, _: &Board) {
    let queue = spsc::Queue::<u8, 3>::new();
    let (mut producer, mut consumer) = queue.split().unwrap();
    assert_eq!((producer.push_slice(b"abcd"), consumer.pop()), (3, Some(b'a')));
    drop(consumer);
    assert_eq!(queue.split().err(), Some(InUse));
    drop(producer);

    let (mut producer, mut consumer) = queue.split().unwrap();
    let mut buffer = [0; 4];
    assert_eq!((producer.push_slice(b"de"), consumer.pop_slice(&mut buffer)), (1, 3));
    assert_eq!(&buffer, b"bcd\0");
}

fn a_dropped_queue_drops_its_items_once(_: &Context, _: &Board) {
    let drops = Count::new();
    let queues = (spsc::Queue::<_, 2>::new(), mpsc::Queue::<_, 2>::new());
    for _ in 0..2 {
        queues.0.split().unwrap().0.push(CountsDrop(&drops)).unwrap();
        queues.1.push(CountsDrop(&drops)).unwrap();
    }
    queues.0.split().unwrap().1.pop();
    queues.1.split().unwrap().1.pop();
    assert_eq!(drops.get(), 2);
    drop(queues);
    assert_eq!(drops.get(), 4);
}

fn a_stalled_producer_holds_up_nobody(_: &Context, _: &Board) {
    let queue = mpsc::Queue::<u32, 2>::new();
    let (producer, mut consumer) = queue.split().unwrap();
    for stall in 1..50 {
        let others = || {
            for item in 0..stall {
                assert_eq!((producer.push(item), producer.push(0)), (Ok(()), Err(Full(0))));
                assert_eq!((consumer.pop(), consumer.pop()), (Some(item), None));
            }
            stall
        };
        assert!(producer.push_with(others).is_ok());
        assert_eq!((consumer.pop(), consumer.pop()), (Some(stall), None));
    }
    cycle(2, |number| number as u32, &mut |item| producer.push(item), &mut || consumer.pop());
}

fn a_busy_lane_starves_no_other(_: &Context, _: &Board) {
    let queue = lanes::Queue::<u8, 3, 2>::new();
    let ([mut busy, _, mut quiet], mut consumer) = queue.split().unwrap();
    for _ in 0..10 {
        quiet.push(2).unwrap();
        let mut pop = || {
            while busy.push(0).is_ok() {}
            consumer.pop()
        };
        assert!((0..3).any(|_| pop() == Some(2)));
    }
}

/// The handler would hang if it waited for the thread that it interrupts.
fn a_handler_pushes_in_the_middle_of_any_operation(cx: &Context, board: &Board) {
    const FROM_HANDLER: u32 = 1 << 31;
    static SHARED: mpsc::Queue<u32, 3> = mpsc::Queue::new();
    static SINGLE: spsc::Queue<u32, 3> = spsc::Queue::new();
    static PRODUCER: Mailbox<spsc::Producer<'static, u32>> = Mailbox::new();
    static LIST: List<&Node<()>> = List::new();
    static NODES: [Node<()>; 2] = [const { Node::new(()) }; 2];
    static ACCEPTED: [Count; 3] = [const { Count::new() }; 3];
    fn handler() {
        let [shared, single, list] = &ACCEPTED;
        shared.add(SHARED.push(FROM_HANDLER | shared.get()).is_ok().into());
        let mut producer = PRODUCER.take().unwrap();
        single.add(producer.push(single.get()).is_ok().into());
        PRODUCER.put(producer);
        list.add(LIST.push(&NODES[0]).is_ok().into());
    }

    let ((_, mut shared), (producer, mut single)) =
        (SHARED.split().unwrap(), SINGLE.split().unwrap());
    PRODUCER.put(producer);
    let (mut popped, mut own_pushed, mut own_popped, mut own_nodes) = ([0; 3], 0, 0, 0);
    let mut drain = |own_pushed| {
        while let Some(item) = shared.pop() {
            let next = if item & FROM_HANDLER != 0 { &mut popped[0] } else { &mut own_popped };
            assert_eq!(item & !FROM_HANDLER, *next);
            *next += 1;
        }
        assert_eq!(own_popped, own_pushed);
        while let Some(item) = single.pop() {
            assert_eq!(item, popped[1]);
            popped[1] += 1;
        }
        popped[2] += LIST.take_fifo().count() as u32;
    };
    with_timer(board, Duration::from_micros(100), handler, || {
        while ACCEPTED[0].get() < 500 {
            assert!(own_nodes % 256 != 0 || Some(Instant::now()) < cx.deadline());
            own_pushed += u32::from(SHARED.push(own_pushed).is_ok());
            own_nodes += u32::from(LIST.push(&NODES[1]).is_ok());
            drain(own_pushed);
        }
    });
    drain(own_pushed);
    PRODUCER.take();
    popped[2] -= own_nodes;
    assert_eq!(popped, ACCEPTED.each_ref().map(Count::take));
}
