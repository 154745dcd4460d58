//! How a flight went.

use core::fmt;

use threadbare::{Name, WaitError, channel::InUse, layout::ShutdownError, thread::SpawnCause};

use crate::{
    ground::{ALTITUDE_IN_CENTIMETRES, SHOTS},
    recorder::{Envelope, Record},
};

/// A mission that was flown to its end.
#[derive(Clone, Debug)]
pub struct Report {
    /// How often the stabiliser set the motors.
    pub steps: u32,
    /// The greatest altitude and roll.
    pub envelope: Envelope,
    /// What the recorder stored.
    pub record: Record,
    /// How many frames from the ground were damaged.
    pub bad_frames: u32,
    /// How often a thread restarted.
    pub restarts: u32,
    /// The speed of the hardest touchdown, in metres a second.
    pub touchdown: Option<f32>,
}

impl Report {
    /// Whether the craft stayed level, reached its altitude and landed gently, and every picture was stored
    /// in spite of the one damaged frame and the one jam.
    pub fn is_good(&self) -> bool {
        let target = f32::from(ALTITUDE_IN_CENTIMETRES) / 100.0;
        self.envelope.roll < 0.5
            && (self.envelope.altitude - target).abs() < 0.5
            && self.touchdown.is_some_and(|speed| speed < 1.5)
            && self.record.pictures == SHOTS
            && (self.bad_frames, self.restarts) == (1, 1)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            steps, envelope: Envelope { altitude, roll }, record, bad_frames, restarts, ..
        } = self;
        let Record { pictures, reports, lost } = record;
        writeln!(f, "stabiliser: {steps} steps, up to {altitude:.2} m, roll within {roll:.3} rad")?;
        writeln!(f, "radio: {bad_frames} damaged frame refused")?;
        writeln!(f, "camera: {restarts} restart, pictures {pictures:?}")?;
        writeln!(f, "recorder: {reports} reports stored, {lost} lost")?;
        match self.touchdown {
            Some(speed) => writeln!(f, "touchdown: {speed:.2} m/s")?,
            None => writeln!(f, "touchdown: none")?,
        }
        f.write_str(if self.is_good() { "a good flight" } else { "a bad flight" })
    }
}

/// Why a mission was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// This thread did not start.
    Start(Name, SpawnCause<&'static str>),
    /// A step of the script went wrong.
    Mission(&'static str),
    /// The ground station's wait ended early.
    Wait(WaitError),
    /// A thread did not end.
    Shutdown(ShutdownError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(thread, cause) => write!(f, "thread `{thread}` did not start: {cause}"),
            Self::Mission(what) => f.write_str(what),
            Self::Wait(error) => write!(f, "the mission did not end: {error}"),
            Self::Shutdown(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

impl From<InUse> for Error {
    fn from(_: InUse) -> Self {
        Self::Mission("another mission is under way")
    }
}

impl From<WaitError> for Error {
    fn from(error: WaitError) -> Self {
        Self::Wait(error)
    }
}

impl From<ShutdownError> for Error {
    fn from(error: ShutdownError) -> Self {
        Self::Shutdown(error)
    }
}
