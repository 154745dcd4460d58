//! A model of the craft: two rotors on a beam, which can climb and roll, in gusts.

/// In metres a second squared, as thrusts are.
pub const GRAVITY: f32 = 9.81;
/// How much a difference in thrust turns the craft, in radians a second squared.
pub const LEVERAGE: f32 = 20.0;

/// How far each rotor would accelerate the craft.
#[derive(Clone, Copy, Debug, Default)]
pub struct Thrust {
    pub left: f32,
    pub right: f32,
}

/// The craft's state, in metres, radians and seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Craft {
    pub altitude: f32,
    pub climb: f32,
    pub roll: f32,
    pub roll_rate: f32,
}

impl Craft {
    /// Moves on by `seconds`, while a gust turns it. Returns the speed of a touchdown, if there is one.
    pub fn step(&mut self, thrust: Thrust, gust: f32, seconds: f32) -> Option<f32> {
        let [left, right] = [thrust.left, thrust.right].map(|it| it.clamp(0.0, GRAVITY));
        let upright = 1.0 - self.roll * self.roll / 2.0; // Near enough to the cosine.
        let was_airborne = self.altitude > 0.0;
        self.climb += ((left + right) * upright - GRAVITY) * seconds;
        self.altitude += self.climb * seconds;
        self.roll_rate += ((right - left) * LEVERAGE + gust) * seconds;
        self.roll += self.roll_rate * seconds;
        if self.altitude > 0.0 {
            return None;
        }
        let speed = -core::mem::take(self).climb;
        was_airborne.then_some(speed)
    }
}
