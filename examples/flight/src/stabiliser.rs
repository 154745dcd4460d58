//! The 1 kHz control loop. It waits only for the sensor, and reads the latest of everything else.

use threadbare::{
    Context,
    channel::broadcast::lossy,
    sync::{Flags, latest::Latest},
};

use crate::{
    craft::{Craft, GRAVITY, LEVERAGE, Thrust},
    hardware::{SAMPLE, THRUST},
    parameters::{LIMITS, Limits},
};

/// The altitude that the ground has asked for, in metres.
pub static TARGET: Latest<f32> = Latest::new();

pub static ALARMS: Flags = Flags::new();
pub const LINK_LOST: u32 = 1 << 0;

const TICKS_A_REPORT: u32 = 20;
/// Aiming this far below the ground, the craft lands at half a metre a second.
const LANDING_TARGET: f32 = -0.25;

#[derive(Clone, Copy, Debug)]
pub struct Telemetry {
    pub altitude: f32,
    pub roll: f32,
    pub is_link_lost: bool,
}

/// Runs until it is stopped, and returns how many steps it took.
pub fn run(cx: &Context, telemetry: &mut lossy::Sender<'_, Telemetry>) -> u32 {
    let mut motors = THRUST.writer().expect("only this thread drives the motors");
    let (mut samples, mut steps, mut reported_at) = (SAMPLE.reader(), 0, 0);
    while let Ok(sample) = samples.changed(cx) {
        let is_link_lost = ALARMS.get() & LINK_LOST != 0;
        let target = TARGET.get().filter(|_| !is_link_lost).unwrap_or(LANDING_TARGET);
        motors.set(control(&sample.craft, target, LIMITS.get().unwrap_or_default()));

        if sample.tick.wrapping_sub(reported_at) >= TICKS_A_REPORT {
            let Craft { altitude, roll, .. } = sample.craft;
            telemetry.send(Telemetry { altitude, roll, is_link_lost });
            reported_at = sample.tick;
        }
        steps += 1;
        cx.progress();
    }
    motors.set(Thrust::default());
    steps
}

fn control(craft: &Craft, target: f32, limits: Limits) -> Thrust {
    if craft.altitude <= 0.0 && target <= 0.0 {
        return Thrust::default();
    }
    let climb = (2.0 * (target - craft.altitude)).clamp(-limits.descent, limits.climb);
    let lift = GRAVITY + (8.0 * (climb - craft.climb)).clamp(-5.0, 5.0);
    let turn = -(64.0 * craft.roll + 14.0 * craft.roll_rate) / LEVERAGE;
    Thrust { left: (lift - turn) / 2.0, right: (lift + turn) / 2.0 }
}
