//! A real signal handler ends the foreign wait of a thread that nobody will join.
#![cfg(all(not(loom), target_os = "linux"))]

use std::{
    io::Read,
    os::{fd::AsRawFd, unix::net::UnixStream},
    sync::atomic::{AtomicPtr, Ordering::SeqCst},
    time::Duration,
};

use threadbare::thread::StopToken;

threadbare::port!(threadbare_std::Std);

static TOKEN: AtomicPtr<StopToken<'static>> = AtomicPtr::new(std::ptr::null_mut());

extern "C" fn handler(_: libc::c_int) {
    // SAFETY: the test raises the signal only while the token is alive.
    unsafe { &*TOKEN.load(SeqCst) }.stop_from_interrupt();
}

#[test]
fn a_signal_handler_runs_the_hook_of_an_attached_thread() {
    let (socket, _peer) = UnixStream::pair().unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    threadbare::attach("reader", |cx| {
        let token = cx.stop_token();
        TOKEN.store((&raw const token).cast_mut().cast(), SeqCst);
        // SAFETY: the handler and the hook make only calls that are legal in a signal handler.
        let read = unsafe {
            libc::signal(libc::SIGUSR1, handler as *const () as libc::sighandler_t);
            let unblock = || _ = libc::shutdown(socket.as_raw_fd(), libc::SHUT_RD);
            cx.on_stop_in_handler(unblock, || {
                std::thread::scope(|scope| {
                    scope.spawn(|| libc::raise(libc::SIGUSR1));
                    (&socket).read(&mut [0])
                })
            })
        };
        assert_eq!((read.unwrap(), cx.is_stopped()), (0, true));
    });
}
