//! What happens outside the processor, and the interrupt handlers that meet it.

use core::time::Duration;

use threadbare::sync::latest::{Latest, Writer};

use crate::{
    craft::{Craft, Thrust},
    uart::Line,
};

/// The time between two of the sensor's samples.
pub const TICK: Duration = Duration::from_millis(1);

/// What the sensor has measured, and at which tick.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub tick: u32,
    pub craft: Craft,
}

pub static SAMPLE: Latest<Sample> = Latest::new();
/// The motors' registers.
pub static THRUST: Latest<Thrust> = Latest::new();
/// In metres a second.
pub static HARDEST_TOUCHDOWN: Latest<f32> = Latest::new();

/// The craft, its sensor and both directions of the radio link.
#[derive(Debug)]
pub struct Hardware {
    craft: Craft,
    tick: u32,
    /// The state of a generator of noise, which is the same in every flight.
    noise: u32,
    sensor: Writer<'static, Sample>,
    sensor_fails_at: Option<u32>,
    lines: [Line; 2],
}

impl Hardware {
    pub(crate) fn new(lines: [Line; 2]) -> Self {
        let sensor = SAMPLE.writer().expect("there is one craft");
        Self { craft: Craft::default(), tick: 0, noise: 1, sensor, sensor_fails_at: None, lines }
    }

    /// Has the sensor's interrupt stop coming, so long after the first.
    pub fn unplug_sensor_after(&mut self, time: Duration) {
        self.sensor_fails_at = (time.as_nanos() / TICK.as_nanos()).try_into().ok();
    }

    /// Moves the world on by a [`TICK`], and does what the sensor's and the UARTs' handlers would.
    pub fn interrupt(&mut self) {
        self.tick = self.tick.wrapping_add(1);
        let gust = if self.tick & 512 == 0 { 4.0 } else { -4.0 };
        let thrust = THRUST.get().unwrap_or_default();
        if let Some(speed) = self.craft.step(thrust, gust, TICK.as_secs_f32()) {
            _ = HARDEST_TOUCHDOWN.try_set(speed.max(HARDEST_TOUCHDOWN.get().unwrap_or(0.0)));
        }

        if self.sensor_fails_at.is_none_or(|tick| self.tick < tick) {
            let craft = Craft { roll: self.craft.roll + 0.002 * self.noise(), ..self.craft };
            self.sensor.set(Sample { tick: self.tick, craft });
        }
        self.lines.iter_mut().for_each(Line::interrupt);
    }

    /// From -1 to 1.
    fn noise(&mut self) -> f32 {
        self.noise = self.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.noise.cast_signed() as f32 / i32::MAX as f32
    }
}
