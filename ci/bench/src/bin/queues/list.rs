//! Nodes pushed onto an intrusive list, and taken all at once.

use std::ptr::NonNull;

use bench::{
    Bench, Placement, Sample,
    traffic::{Traffic, tally},
};
use cordyceps::{Linked, Stack, TransferStack, stack::Links};
use threadbare::queue::list::{Handle, List, Node};

const USUAL: Traffic = Traffic::new(1 << 14, 2);

pub fn cases(bench: &mut Bench) {
    for (shape, traffic, is_fifo) in [
        ("lifo", USUAL, false),
        ("fifo", USUAL, true),
        ("1p", Traffic { producers: 1, ..USUAL }, false),
        ("16p", Traffic { producers: 16, ..USUAL }, false),
        ("trickle", Traffic { burst: 1, rest: 4, items: 1 << 12, ..USUAL }, true),
        ("1cpu", Traffic { placement: Placement::OneCore, ..USUAL }, false),
    ] {
        let Some(case) = traffic.case::<u64>(bench, &format!("shape.list.{shape}")) else {
            continue;
        };
        let nodes = || nodes(traffic, Node::new);
        case.ours(|| ours(traffic, nodes().iter_mut(), is_fifo, |node| **node))
            .peer("cordyceps", || peer(traffic, is_fifo))
            .reference("floor: on one core", || {
                peer(Traffic { placement: Placement::OneCore, ..traffic }, is_fifo)
            })
            // Neither has a peer. A shared node is refused while it is in a list, at the cost of a swap.
            .reference("shared nodes", || ours(traffic, nodes().iter(), is_fifo, |node| **node))
            .reference("boxes, freed", || {
                ours(traffic, nodes().into_iter().map(Box::new), is_fifo, |node| **node)
            })
            .run();
    }
}

/// Each producer's nodes in turn.
fn nodes<N>(traffic: Traffic, new: fn(u64) -> N) -> Vec<N> {
    (0..traffic.total()).map(|index| new(index % traffic.share())).collect()
}

fn run<H: Send>(
    traffic: Traffic,
    mut handles: impl Iterator<Item = H>,
    push: impl Fn(H) -> bool + Sync,
    take: impl Fn() -> Option<(u64, u64)> + Send,
) -> Sample {
    let share = |_| Vec::from_iter(handles.by_ref().take(traffic.share() as usize)).into_iter();
    let shares = Vec::from_iter((0..traffic.producers).map(share));
    traffic.feed((shares, ()), |share, _| share.next().is_some_and(&push), move |()| take())
}

fn ours<H: Handle + Send>(
    traffic: Traffic,
    handles: impl Iterator<Item = H>,
    is_fifo: bool,
    value: impl Fn(H) -> u64 + Sync,
) -> Sample {
    let list = List::new();
    let take = || tally(if is_fifo { list.take_fifo() } else { list.take_lifo() }.map(&value));
    run(traffic, handles, |node| list.push(node).is_ok(), take)
}

fn peer(traffic: Traffic, is_fifo: bool) -> Sample {
    let mut entries = nodes(traffic, |value| Entry { links: Links::new(), value });
    let list = TransferStack::<Entry>::new();
    let push = |entry: &mut Entry| {
        list.push(NonNull::from_mut(entry));
        true
    };
    let take = || {
        let mut batch = list.take_all();
        if is_fifo {
            let mut reversed = Stack::new();
            batch.for_each(|entry| reversed.push(entry));
            batch = reversed;
        }
        // SAFETY: the entries outlive the run, and each is pushed once.
        tally(batch.map(|entry| unsafe { entry.as_ref() }.value))
    };
    run(traffic, entries.iter_mut(), push, take)
}

#[repr(C)]
struct Entry {
    links: Links<Entry>,
    value: u64,
}

// SAFETY: the links come first, and no entry moves during a run.
unsafe impl Linked<Links<Entry>> for Entry {
    type Handle = NonNull<Entry>;

    fn into_ptr(handle: NonNull<Entry>) -> NonNull<Entry> {
        handle
    }

    unsafe fn from_ptr(entry: NonNull<Entry>) -> NonNull<Entry> {
        entry
    }

    unsafe fn links(entry: NonNull<Entry>) -> NonNull<Links<Entry>> {
        entry.cast()
    }
}
