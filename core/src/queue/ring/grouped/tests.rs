//! The counts wrap after 2³² items, so these tests start them just short of that.

use super::{
    super::{Memory, READ, Reader, Ring, Rings, WRITE, Writer},
    locate, saved_cursor,
};
use crate::atomic::Ordering::Relaxed;

fn start_at<T, const SIDE: usize>(ring: Ring<'_, T>, start: usize) {
    saved_cursor::<T, SIDE>(ring).count.store(start, Relaxed);
    for index in 0..ring.capacity {
        // SAFETY: the ring has that slot.
        let (counts, ..) = unsafe { locate::<T, SIDE>(ring, index) };
        counts.of(SIDE).store(start as u32, Relaxed);
    }
}

fn stream<const WORDS: usize, const N: usize>(start: usize) {
    let memory = [Memory::<[usize; WORDS], N>::new()];
    // SAFETY: the ring exists, and gets one writer and one reader.
    let (mut writer, mut reader) = unsafe {
        let ring = Rings::new(&memory).get(0);
        start_at::<_, READ>(ring, start);
        start_at::<_, WRITE>(ring, start);
        (Writer::new(ring), Reader::new(ring))
    };
    let (mut pushed, mut popped) = (0, 0);
    for round in 0..100 {
        while let Some(fill) = writer.claim() {
            fill([pushed; WORDS]);
            pushed += 1;
        }
        assert_eq!((pushed - popped, reader.available()), (N, N));
        for _ in 0..=round % N {
            assert_eq!(reader.pop(), Some([popped; WORDS]));
            popped += 1;
        }
        assert_eq!(reader.peek().is_some(), popped < pushed);
    }
}

#[test]
fn nothing_is_lost_doubled_or_reordered_as_the_counts_wrap() {
    for limit in [i32::MAX as usize, u32::MAX as usize, usize::MAX] {
        for start in limit - 25..=limit {
            stream::<1, 1>(start);
            stream::<1, 3>(start);
            stream::<2, 5>(start);
            stream::<2, 129>(start);
            stream::<1, 10>(start);
            stream::<1, 21>(start);
            stream::<16, 70>(start);
        }
    }
}
