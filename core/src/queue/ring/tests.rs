//! The counts wrap after 2³² items, so these tests start them just short of that.

use super::{Memory, READ, Reader, Rings, WRITE, Writer};
use crate::atomic::Ordering::Relaxed;

fn stream<const N: usize>(start: usize) {
    let memory = [Memory::<usize, N>::new()];
    // SAFETY: the ring exists, and gets one writer and one reader.
    let (mut writer, mut reader) = unsafe {
        let ring = Rings::new(&memory).get(0);
        for side in [READ, WRITE] {
            ring.bookmark(side).count.store(start, Relaxed);
            (0..N).for_each(|slot| ring.locate(slot).0.as_ref()[side].store(start as u32, Relaxed));
        }
        (Writer::new(ring), Reader::new(ring))
    };
    let (mut pushed, mut popped) = (0, 0);
    for round in 0..100 {
        while writer.push(pushed).is_ok() {
            pushed += 1;
        }
        assert_eq!((pushed - popped, reader.len(usize::MAX)), (N, N));
        for _ in 0..=round % N {
            assert_eq!(reader.pop(), Some(popped));
            popped += 1;
        }
        assert_eq!(reader.peek().is_some(), popped < pushed);
    }
}

#[test]
fn nothing_is_lost_doubled_or_reordered_as_the_counts_wrap() {
    for limit in [i32::MAX as usize, u32::MAX as usize, usize::MAX] {
        for start in limit - 25..=limit {
            stream::<1>(start);
            stream::<3>(start);
            stream::<5>(start);
            stream::<10>(start);
        }
    }
}
