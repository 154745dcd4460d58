//! A stream of frames of 16 to 256 bytes, each filled and read in place.

use bench::{
    Bench,
    traffic::{Traffic, one},
};
use threadbare::queue::frames::Queue;

const BYTES: usize = 1 << 16;
const TRAFFIC: Traffic = Traffic::new(1 << 17, 1);

/// Every length comes equally often, in no simple order.
fn len(number: u64) -> usize {
    16 + (number as usize * 97) % 241
}

/// Reads every byte, and returns the frame's one item and its share of the checksum.
#[inline(always)]
fn read(frame: &[u8]) -> (u64, u64) {
    let value = frame.iter().fold(u8::MAX, |all, byte| all & byte);
    (1, u64::from(value) + frame.len() as u64)
}

pub fn cases(bench: &mut Bench) {
    let Some(case) = bench.case("bytes.frames") else { return };
    let checksum = (0..TRAFFIC.items).map(|number| number % 256 + len(number) as u64).sum();
    case.goal(1.3)
        .work(TRAFFIC.items, "frame", checksum)
        .ours(|| {
            let queue = Box::<Queue<BYTES>>::default();
            TRAFFIC.feed(
                one(queue.split().unwrap()),
                |producer, number| {
                    let Ok(mut grant) = producer.reserve(len(number)) else { return false };
                    grant.fill(number as u8);
                    grant.commit(len(number));
                    true
                },
                |consumer| consumer.pop().map(|frame| read(&frame)),
            )
        })
        .peer("bbqueue", || {
            let queue = Box::new(bbqueue::nicknames::Churrasco::<BYTES>::new());
            TRAFFIC.feed(
                ([queue.framed_producer()], queue.framed_consumer()),
                |producer, number| {
                    let Ok(mut grant) = producer.grant(len(number) as u16) else { return false };
                    grant.fill(number as u8);
                    grant.commit(len(number) as u16);
                    true
                },
                |consumer| {
                    let frame = consumer.read().ok()?;
                    let item = read(&frame);
                    frame.release();
                    Some(item)
                },
            )
        })
        .run();
}
