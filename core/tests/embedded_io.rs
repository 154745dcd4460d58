//! Channels of bytes as readers and writers.
#![cfg(all(feature = "embedded-io", not(loom)))]

use core::time::Duration;

use embedded_io::{Error, ErrorKind, Read, ReadReady, Write, WriteReady};
use threadbare::{
    Context, WaitError, attach,
    channel::{SendError, mpsc, spsc},
    thread::Slot,
};

threadbare::port!(threadbare_std::Std);

#[test]
fn a_text_longer_than_the_channel_arrives_and_then_the_file_ends() {
    static BYTES: mpsc::Channel<u8, 3> = mpsc::Channel::new();
    static SLOT: Slot<4096> = Slot::new();
    const TEXT: &[u8] = b"many times longer than the channel";
    attach("test", |cx| {
        let cx = &cx.timeout(Duration::from_secs(60));
        let (tx, mut rx) = BYTES.split().unwrap();
        let write = move |cx: &Context| tx.writer(cx).write_all(TEXT);
        let mut writer = SLOT.spawn(cx, "writer", write).unwrap();
        let (mut reader, mut text) = (rx.reader(cx), [0; TEXT.len()]);
        reader.read_exact(&mut text).unwrap();
        assert_eq!(text, TEXT);
        assert_eq!(reader.read(&mut text), Ok(0));
        assert_eq!(reader.read_ready(), Ok(true));
        assert_eq!(writer.join(cx).unwrap().output, Ok(()));
    });
}

#[test]
fn only_a_call_that_can_move_no_byte_waits() {
    let bytes = spsc::Channel::<u8, 2>::new();
    attach("test", |cx| {
        let cx = &cx.timeout(Duration::ZERO);
        let (mut tx, mut rx) = bytes.split().unwrap();
        let (mut writer, mut reader) = (tx.writer(cx), rx.reader(cx));
        assert_eq!((reader.read_ready(), writer.write_ready()), (Ok(false), Ok(true)));
        assert_eq!(reader.read(&mut []), Ok(0));
        assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::TimedOut);

        assert_eq!(writer.write(b"abc"), Ok(2));
        assert_eq!((reader.read_ready(), writer.write_ready()), (Ok(true), Ok(false)));
        assert_eq!(writer.write(b""), Ok(0));
        assert_eq!(writer.write(b"c").unwrap_err().kind(), ErrorKind::TimedOut);

        drop(rx);
        assert_eq!(writer.write(b"c").unwrap_err().kind(), ErrorKind::BrokenPipe);
    });
}

#[test]
fn stop_comes_before_bytes_and_room() {
    let bytes = spsc::Channel::<u8, 2>::new();
    attach("test", |cx| {
        let (mut tx, mut rx) = bytes.split().unwrap();
        tx.try_send(1).unwrap();
        cx.stop_token().stop();
        assert_eq!(tx.writer(cx).write(b"a"), Err(SendError::Wait(WaitError::Stopped, ())));
        assert_eq!(rx.reader(cx).read(&mut [0]), Err(WaitError::Stopped));
        assert_eq!(rx.len(), 1);
    });
}
