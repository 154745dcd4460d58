//! The craft's end of the link: it obeys the ground's frames, sends telemetry back, and holds off the failsafe.

use core::{convert::Infallible, time::Duration};

use threadbare::{
    Context, Runnable, Selected,
    channel::{broadcast::lossy, mpsc, oneshot, spsc},
    timer::{Timer, Timers},
};

use crate::{
    message::Message,
    parameters::Request,
    stabiliser::{ALARMS, LINK_LOST, TARGET, Telemetry},
    uart,
};

pub static TIMERS: Timers = Timers::new();

/// Each `Hold` moves it on, so it fires once the ground has been silent for [`SILENCE`].
static FAILSAFE: Timer = Timer::new(&TIMERS, |_| ALARMS.set(LINK_LOST));
pub const SILENCE: Duration = Duration::from_millis(500);

pub struct Radio {
    frames: uart::Receiver,
    transmitter: uart::Transmitter,
    telemetry: lossy::Subscriber<'static, Telemetry>,
    requests: mpsc::Sender<'static, Request>,
    shots: spsc::Sender<'static, u8>,
}

impl Radio {
    pub fn new(
        frames: uart::Receiver,
        transmitter: uart::Transmitter,
        telemetry: lossy::Subscriber<'static, Telemetry>,
        requests: mpsc::Sender<'static, Request>,
        shots: spsc::Sender<'static, u8>,
    ) -> Self {
        Self { frames, transmitter, telemetry, requests, shots }
    }

    /// Waits for a frame from the ground, or for telemetry to send there. `None` ends the thread.
    fn next(&mut self, cx: &Context) -> Option<Option<Message>> {
        Some(match cx.select((&mut self.frames, &mut self.telemetry)).ok()? {
            Selected::First(frame) => Message::decode(&frame.ok()?),
            Selected::Second(received) => {
                let Telemetry { altitude, is_link_lost, .. } = received.ok()?.item;
                Some(Message::Status { centimetres: (altitude * 100.0) as i16, is_link_lost })
            }
        })
    }

    /// Acts on a message, and returns what to send to the ground.
    fn handle(&mut self, cx: &Context, message: Message) -> Option<Message> {
        match message {
            Message::Hold { centimetres } => {
                _ = TARGET.try_set(f32::from(centimetres) / 100.0); // There is no other writer.
                FAILSAFE.start(SILENCE);
                ALARMS.clear(LINK_LOST);
            }
            // The link must not wait for the camera, so a shot that finds its queue full is lost.
            Message::Shoot(number) => _ = self.shots.try_send(number),
            Message::Parameter { id, value } => {
                return Some(Message::Value(self.ask(cx, id, value)));
            }
            Message::Status { .. } => return Some(message),
            Message::Value(_) => {}
        }
        None
    }

    fn ask(&self, cx: &Context, id: u8, value: Option<i16>) -> Option<i16> {
        static REPLY: oneshot::Channel<Option<i16>> = oneshot::Channel::new();
        let (reply, mut answer) = REPLY.split().ok()?;
        self.requests.send(cx, Request { id, value, reply }).ok()?;
        answer.recv(cx).ok()?
    }
}

impl Runnable for Radio {
    /// How many frames were damaged.
    type Output = u32;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> u32 {
        let mut bad_frames = 0;
        while let Some(message) = self.next(cx) {
            bad_frames += u32::from(message.is_none());
            let answer = message.and_then(|message| self.handle(cx, message));
            if answer.is_some_and(|answer| self.transmitter.send(cx, &answer.encode()).is_ok()) {
                cx.progress();
            }
        }
        bad_frames
    }

    fn exit(&mut self, cx: &Context) {
        _ = FAILSAFE.cancel(cx);
    }
}
