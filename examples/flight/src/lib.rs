//! A flight controller, and a ground station that takes it through a mission. It is written once, for
//! every board and for the simulator's tests.
//!
//! | From | To | Carries | By |
//! | --- | --- | --- | --- |
//! | The sensor's interrupt | stabiliser | A sample each millisecond | The latest value |
//! | The UART's interrupt | radio | The ground's messages | Frames, filled in place |
//! | radio | parameters | A request, and its reply | A channel and a one-shot |
//! | radio, parameters | stabiliser | The target altitude, and the limits | The latest value |
//! | The failsafe, which radio holds off | stabiliser | That the link is lost | A timer and a flag |
//! | stabiliser | radio, recorder, envelope | Telemetry | A broadcast that loses the oldest |
//! | radio | camera | Shots, which outlast a restart | A channel |
//! | camera | recorder | Pictures | Buffers from a pool |
//!
//! The craft, its sensor and both ends of the radio link are models, which one timer interrupt drives.
#![no_std]
#![forbid(unsafe_code)]

mod camera;
mod craft;
mod ground;
mod hardware;
mod message;
mod parameters;
mod radio;
mod recorder;
mod report;
mod stabiliser;
mod uart;

use core::time::Duration;

use threadbare::{
    Context, Priority,
    channel::{broadcast::lossy, mpsc, spsc},
    layout::{Overdue, Restart},
    thread::Function,
    timer::Dispatcher,
};

use crate::{
    camera::{Camera, Picture},
    ground::Ground,
    parameters::Request,
    radio::Radio,
    recorder::{Envelope, Recorder},
    stabiliser::Telemetry,
    uart::Uart,
};
pub use crate::{
    hardware::{Hardware, TICK},
    report::{Error, Report},
};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

threadbare::layout! {
    /// Consumers come first. The levels are wishes, so an ordinary user on a desktop gets the nearest.
    struct Threads {
        recorder: Recorder { stack: 2048, priority: Priority::Level(-1) },
        envelope: Function<Envelope> { stack: 2048, priority: Priority::Level(-1) },
        camera: Camera {
            stack: 2048,
            priority: Priority::Level(-2),
            restart: Restart::up_to(3).after(ms(50)).reset_after(ms(10_000)),
        },
        parameters: Function { stack: 2048, priority: Priority::Level(1) },
        radio: Radio { stack: 4096, priority: Priority::Level(2), progress: ms(200), hold: true },
        timers: Dispatcher<'static> { stack: 2048, priority: Priority::Level(3), source: true },
        stabiliser: Function<u32> {
            stack: 2048,
            priority: Priority::Level(4),
            progress: ms(50),
            source: true,
        },
    }
}

static TO_CRAFT: Uart = Uart::new();
static TO_GROUND: Uart = Uart::new();
static TELEMETRY: lossy::Channel<Telemetry, 8> = lossy::Channel::new();
static REQUESTS: mpsc::Channel<Request, 2> = mpsc::Channel::new();
static SHOTS: spsc::Channel<u8, 8> = spsc::Channel::new();
static PICTURES: spsc::Channel<Picture, 2> = spsc::Channel::new();

/// Whether the radio and the stabiliser are doing their work. Feed the watchdog only after `Ok`.
///
/// # Errors
///
/// Names a thread that is not.
pub fn check_progress() -> Result<(), Overdue> {
    Threads::check_progress()
}

/// Wires everything up. While the mission flies, call [`Hardware::interrupt`] once each [`TICK`].
///
/// # Panics
///
/// While the results of an earlier call are alive.
pub fn connect() -> (Hardware, Mission) {
    let (to_craft, uplink, from_ground) = TO_CRAFT.split();
    let (to_ground, downlink, from_craft) = TO_GROUND.split();
    let ground = Ground::new(to_craft, from_craft);
    (Hardware::new([uplink, downlink]), Mission { ground, to_ground, from_ground })
}

/// The controller and the ground station, before the flight.
#[derive(Debug)]
pub struct Mission {
    ground: Ground,
    to_ground: uart::Transmitter,
    from_ground: uart::Receiver,
}

impl Mission {
    /// Starts the controller, takes off, takes pictures and cruises. Then the ground station falls
    /// silent, so that the failsafe lands the craft. `log` hears of each step.
    ///
    /// # Errors
    ///
    /// If a thread does not start or end, or a step goes wrong or takes a minute too long.
    pub fn fly(mut self, cx: &Context, cruise: Duration, log: fn(&str)) -> Result<Report, Error> {
        let cx = &cx.timeout(cruise.saturating_add(ms(60_000)));
        let (requests, mut inbox) = REQUESTS.split()?;
        let (shots, orders) = SHOTS.split()?;
        let (pictures, to_store) = PICTURES.split()?;
        let (mut publisher, mut readings) = (TELEMETRY.sender()?, TELEMETRY.subscribe());

        let mut threads = threadbare::start!(
            cx,
            Threads {
                stabiliser: move |cx| stabiliser::run(cx, &mut publisher),
                radio: Radio::new(
                    self.from_ground,
                    self.to_ground,
                    TELEMETRY.subscribe(),
                    requests,
                    shots
                ),
                timers: radio::TIMERS.dispatcher()?,
                parameters: move |cx| parameters::serve(cx, &mut inbox),
                camera: Camera::new(orders, pictures),
                recorder: Recorder::new(to_store, TELEMETRY.subscribe()),
                envelope: move |cx| Envelope::watch(cx, &mut readings),
            }
        )
        .map_err(|error| {
            Error::Start(error.thread, error.cause.map_init(|_| "its `init` failed"))
        })?;

        self.ground.fly(cx, cruise, log)?;
        threads.drain(cx)?;

        const JOINED: &str = "the drain has joined every thread";
        Ok(Report {
            steps: threads.stabiliser.take_output().expect(JOINED),
            envelope: threads.envelope.take_output().expect(JOINED),
            record: threads.recorder.take_output().expect(JOINED),
            bad_frames: threads.radio.take_output().expect(JOINED),
            restarts: Threads::health().map(|thread| thread.restarts).sum(),
            touchdown: hardware::HARDEST_TOUCHDOWN.get(),
        })
    }
}
