//! The two subscribers that only listen to telemetry. Neither can hold the stabiliser up.

use core::{convert::Infallible, time::Duration};

use threadbare::{
    Context, Runnable, Selected,
    channel::{broadcast::lossy, spsc},
};

use crate::{camera::Picture, stabiliser::Telemetry};

/// Longer than the telemetry's channel lasts.
const TIME_TO_STORE: Duration = Duration::from_millis(250);

/// Stores pictures and telemetry in a slow flash.
pub struct Recorder {
    /// Each is `None` once it has closed, which switches it off in the `select`.
    pictures: Option<spsc::Receiver<'static, Picture>>,
    telemetry: Option<lossy::Subscriber<'static, Telemetry>>,
}

/// What the recorder has stored.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The number of each picture.
    pub pictures: heapless::Vec<u8, 8>,
    /// How many reports of telemetry.
    pub reports: usize,
    /// How many more were overwritten while it stored a picture.
    pub lost: usize,
}

impl Recorder {
    pub fn new(
        pictures: spsc::Receiver<'static, Picture>,
        telemetry: lossy::Subscriber<'static, Telemetry>,
    ) -> Self {
        Self { pictures: Some(pictures), telemetry: Some(telemetry) }
    }
}

impl Runnable for Recorder {
    type Output = Record;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> Record {
        let mut record = Record::default();
        while self.pictures.is_some() || self.telemetry.is_some() {
            match cx.select((self.pictures.as_mut(), self.telemetry.as_mut())) {
                Ok(Selected::First(Ok(picture))) => {
                    _ = cx.sleep(TIME_TO_STORE);
                    _ = record.pictures.push(picture[0]);
                }
                Ok(Selected::Second(Ok(received))) => {
                    record.reports += 1;
                    record.lost += received.lost;
                }
                Ok(Selected::First(Err(_))) => self.pictures = None,
                Ok(Selected::Second(Err(_))) => self.telemetry = None,
                Err(_) => break,
            }
        }
        record
    }
}

/// The extremes of a flight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope {
    /// In metres.
    pub altitude: f32,
    /// To either side, in radians.
    pub roll: f32,
}

impl Envelope {
    /// Follows the telemetry until it ends.
    pub(crate) fn watch(cx: &Context, telemetry: &mut lossy::Subscriber<'_, Telemetry>) -> Self {
        let mut most = Self::default();
        while let Ok(received) = telemetry.recv(cx) {
            most.altitude = most.altitude.max(received.item.altitude);
            most.roll = most.roll.max(received.item.roll.abs());
        }
        most
    }
}
