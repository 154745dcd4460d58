//! `control SOCKET` runs a pinned 1 kHz control loop, and logs each datagram that reaches a Unix
//! socket. SIGTERM or Ctrl-C stops both, although the logger is blocked in the kernel.
#![forbid(unsafe_code)]

use std::{
    convert::Infallible, env, error::Error, fs, io, net::Shutdown, os::unix::net::UnixDatagram,
    path::PathBuf, time::Duration,
};

use threadbare::{
    Affinity, Context, Priority, Runnable,
    sync::{Event, Ticker},
};

threadbare::port!(threadbare_pthread::Pthread);

threadbare::layout! {
    struct Threads {
        logger: Logger { stack: 16384, priority: Priority::Low },
        // Both are wishes. `Priority::Fifo(80)` and `Affinity::only(1)` would be demands.
        control: Control { stack: 16384, priority: Priority::Highest, affinity: Affinity::prefer(1) },
    }
}

struct Control {
    position: f32,
}

impl Runnable for Control {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        let mut ticker = Ticker::every(Duration::from_millis(1));
        while let Ok(periods) = ticker.wait(cx) {
            self.position += (1.0 - self.position) * (0.01 * periods as f32).min(1.0);
        }
    }

    fn exit(&mut self, _: &Context) {
        println!("braked at {:.3}", self.position);
    }
}

struct Logger {
    socket: UnixDatagram,
    path: PathBuf,
}

impl Runnable for Logger {
    type Output = io::Result<()>;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> io::Result<()> {
        let unblock = || drop(self.socket.shutdown(Shutdown::Read));
        cx.on_stop(unblock, || {
            let mut message = [0; 1024];
            loop {
                match self.socket.recv(&mut message)? {
                    0 if cx.is_stopped() => return Ok(()),
                    length => println!("log: {}", message[..length].escape_ascii()),
                }
            }
        })
    }
}

impl Drop for Logger {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    static QUIT: Event = Event::manual_reset();
    ctrlc::set_handler(|| QUIT.set())?;
    let path = PathBuf::from(env::args_os().nth(1).ok_or("usage: control SOCKET")?);
    let logger = Logger { socket: UnixDatagram::bind(&path)?, path };

    threadbare::attach("main", |cx| {
        let mut threads = Threads::start(cx, logger, Control { position: 0.0 })?;
        println!("{threads}");
        QUIT.wait(cx)?;
        threads.stop(&cx.timeout(Duration::from_secs(30)))?;
        Ok(threads.logger.take_output().unwrap_or(Ok(()))?)
    })
}
