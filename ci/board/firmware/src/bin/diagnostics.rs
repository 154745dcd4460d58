//! `diagnostics FOLDER` writes a trace, a layout and a graph whose names are all awkward, and with
//! that feature a `defmt` log. `cargo xtask test` reads them with other people's parsers.
#![no_std]
#![no_main]

use core::{
    convert::Infallible,
    fmt::{self, Display, Write as _},
    time::Duration,
};

use board::{File, io::Write as _};
use heapless::String;
use threadbare::{
    Affinity, Context, Priority, Runnable, graphviz,
    stats::{self, Activity, Timer},
    task::{Graph, Scheduler},
    trace::{self, Trace},
};

const AWKWARD: &str = "\"q\" \\N \\ \n\r\t\0\u{1f}\u{7f} &amp; <b>{a|b}</b> é\u{2028}🧵\\";

static TRACE: Trace<3, 64> = Trace::new();
static TASKS: Scheduler<8> = Scheduler::new();
static NAP: Timer = Timer::new("nap");

/// Makes that many marks inside a timed scope, and sleeps.
struct Marker(usize);

impl Runnable for Marker {
    type Output = ();
    type Error = Infallible;

    fn run(&mut self, cx: &Context) {
        static MARKS: Timer = Timer::new("marks");
        MARKS.time(cx, || (0..self.0).for_each(|_| trace::mark(cx, AWKWARD)));
        _ = cx.sleep(Duration::MAX);
    }
}

threadbare::layout! {
    struct Threads {
        awkward: Marker { stack: 2048, name: AWKWARD, priority: Priority::High },
        noisy: [Marker; 2] { stack: 2048, affinity: Affinity::prefer(0), source: true },
    }
}

board::main!(main);

fn main(cx: &Context) -> u8 {
    let recording = TRACE.start().unwrap();
    let mut threads = Threads::start(cx, Marker(1), [Marker(100)]).unwrap();

    let first = TASKS.task().name("first").spawn(cx, |_| ()).unwrap();
    let mut second = TASKS.task().name("second").after(&first).spawn(cx, |_| ()).unwrap();
    second.wait(cx).unwrap();

    let mut graph: Graph<(), 4, 4> = Graph::new();
    let [top, left, right, bottom] =
        [AWKWARD, "left", "right", "bottom"].map(|name| graph.add(name, |_, _| ()).unwrap());
    for (first, then) in [(top, left), (top, right), (left, bottom), (right, bottom)] {
        graph.order(first, then).unwrap();
    }
    (0..2).for_each(|_| graph.run(cx, &TASKS, &()).unwrap());

    NAP.time(cx, || cx.sleep(Duration::from_millis(20))).unwrap();
    while stats::threads().filter(|it| !matches!(it.activity, Activity::Waiting(_))).count() > 1 {
        cx.sleep(Duration::from_millis(100)).unwrap();
    }
    #[cfg(feature = "defmt")]
    log::everything(threads.awkward.join(&cx.timeout(Duration::ZERO)).map(drop));
    threads.stop(cx).unwrap();

    save("trace.json", recording.stop().chrome_json());
    save("layout.dot", graphviz::layout::<Threads>());
    save("graph.dot", graphviz::graph(&graph));
    0
}

fn create(name: &str) -> File {
    let mut path = String::<512>::new();
    write!(path, "{}/{name}", board::args().next().expect("a folder")).unwrap();
    File::create(&path).unwrap()
}

fn save(name: &str, text: impl Display) {
    struct Text(File);
    impl fmt::Write for Text {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
        }
    }
    write!(Text(create(name)), "{text}").unwrap();
}

#[cfg(feature = "defmt")]
mod log {
    use core::cell::RefCell;

    use critical_section::Mutex;
    use threadbare::{
        stats::{Snapshot, Totals},
        thread::JoinError,
    };

    use super::*;

    static BYTES: Mutex<RefCell<heapless::Vec<u8, 4096>>> =
        Mutex::new(RefCell::new(heapless::Vec::new()));

    #[defmt::global_logger]
    struct Logger;

    // SAFETY: only the main thread logs, and never from inside a log.
    unsafe impl defmt::Logger for Logger {
        fn acquire() {}
        unsafe fn flush() {}
        unsafe fn release() {}
        unsafe fn write(bytes: &[u8]) {
            critical_section::with(|section| {
                BYTES.borrow_ref_mut(section).extend_from_slice(bytes)
            })
            .unwrap();
        }
    }

    pub fn everything(joined: Result<(), JoinError>) {
        let snapshot = Snapshot::<4>::take();
        defmt::println!("{}", snapshot);
        defmt::println!("{}", Totals);
        defmt::println!("{}", snapshot[2]);
        defmt::println!("{}", joined);
        save("table.txt", snapshot);
        let bytes = critical_section::with(|section| BYTES.take(section));
        create("log.defmt").write_all(&bytes).unwrap();
    }
}
