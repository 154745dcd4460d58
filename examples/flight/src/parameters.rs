//! The parameters. One thread owns them, and others ask it by request and reply.

use core::ops::RangeInclusive;

use threadbare::{
    Context,
    channel::{mpsc, oneshot},
    sync::latest::Latest,
};

/// The ids of the parameters, which are in centimetres a second.
pub const CLIMB: u8 = 0;
pub const DESCENT: u8 = 1;

const DEFAULTS: [i16; 2] = [100, 100];
const ALLOWED: RangeInclusive<i16> = 10..=300;

/// The parameters as the stabiliser needs them, in metres a second.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub climb: f32,
    pub descent: f32,
}

pub static LIMITS: Latest<Limits> = Latest::new();

impl Limits {
    fn new(values: [i16; 2]) -> Self {
        let metres = |id: u8| f32::from(values[usize::from(id)]) / 100.0;
        Self { climb: metres(CLIMB), descent: metres(DESCENT) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(DEFAULTS)
    }
}

/// Reads a parameter, after setting it if there is a value. The reply to a bad id or value is `None`.
#[derive(Debug)]
pub struct Request {
    pub id: u8,
    pub value: Option<i16>,
    pub reply: oneshot::Sender<'static, Option<i16>>,
}

/// Answers requests until their channel closes.
pub fn serve(cx: &Context, requests: &mut mpsc::Receiver<'_, Request>) {
    let mut limits = LIMITS.writer().expect("only this thread sets the limits");
    let mut values = DEFAULTS;
    for Request { id, value, reply } in requests.iter(cx) {
        let is_allowed = value.is_none_or(|value| ALLOWED.contains(&value));
        let answer = values.get_mut(usize::from(id)).filter(|_| is_allowed).map(|current| {
            *current = value.unwrap_or(*current);
            *current
        });
        limits.set(Limits::new(values));
        _ = reply.send(answer); // The caller may have given up.
    }
}
