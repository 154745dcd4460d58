//! The ground station and its script. It knows of the craft only what comes over the link.

use core::time::Duration;

use threadbare::{Context, Instant, Selected, sync::Ticker};

use crate::{
    Error,
    message::Message,
    parameters::{CLIMB, DESCENT},
    radio::SILENCE,
    uart,
};

pub const ALTITUDE_IN_CENTIMETRES: i16 = 200;
pub const SHOTS: [u8; 5] = [1, 2, 3, 4, 5];

#[derive(Debug)]
pub struct Ground {
    transmitter: uart::Transmitter,
    frames: uart::Receiver,
    /// When to repeat `Hold`, while the station does.
    heartbeat: Option<Ticker>,
}

impl Ground {
    pub fn new(transmitter: uart::Transmitter, frames: uart::Receiver) -> Self {
        Self { transmitter, frames, heartbeat: None }
    }

    pub fn fly(&mut self, cx: &Context, cruise: Duration, log: fn(&str)) -> Result<(), Error> {
        log("setting parameters");
        self.ask(cx, CLIMB, Some(200), Some(200))?;
        self.ask(cx, DESCENT, Some(9000), None)?;
        self.ask(cx, DESCENT, None, Some(100))?;

        log("taking off");
        self.heartbeat = Some(Ticker::every(SILENCE / 5).starting_at(Instant::now()));
        self.until_status(cx, |centimetres, _| centimetres >= ALTITUDE_IN_CENTIMETRES - 10)?;

        log("taking pictures");
        let mut damaged = Message::Shoot(0).encode();
        damaged[1] ^= 0x40;
        self.send(cx, &damaged)?;
        SHOTS.into_iter().try_for_each(|shot| self.send(cx, &Message::Shoot(shot).encode()))?;

        log("cruising");
        let end = Instant::after(cruise);
        self.until_status(cx, |_, _| Instant::now() >= end)?;

        log("falling silent");
        self.heartbeat = None;
        self.until_status(cx, |_, is_link_lost| is_link_lost)?;
        log("the failsafe has fired");
        self.until_status(cx, |centimetres, _| centimetres == 0)?;
        // The last centimetre takes a moment more.
        cx.sleep(SILENCE / 5)?;
        log("landed");
        Ok(())
    }

    fn send(&mut self, cx: &Context, frame: &[u8]) -> Result<(), Error> {
        self.transmitter.send(cx, frame).map_err(|_| Error::Mission("the uplink is stuck"))
    }

    /// Sends a request for a parameter, and holds the answer to what is `expected`.
    fn ask(
        &mut self,
        cx: &Context,
        id: u8,
        value: Option<i16>,
        expected: Option<i16>,
    ) -> Result<(), Error> {
        self.send(cx, &Message::Parameter { id, value }.encode())?;
        loop {
            match self.receive(cx)? {
                Message::Value(answer) if answer == expected => return Ok(()),
                Message::Value(_) => return Err(Error::Mission("a parameter has the wrong value")),
                _ => {}
            }
        }
    }

    fn until_status(
        &mut self,
        cx: &Context,
        holds: impl Fn(i16, bool) -> bool,
    ) -> Result<(), Error> {
        while !matches!(self.receive(cx)?, Message::Status { centimetres, is_link_lost } if holds(centimetres, is_link_lost))
        {
        }
        Ok(())
    }

    /// The next message from the craft. It keeps up the heartbeat meanwhile.
    fn receive(&mut self, cx: &Context) -> Result<Message, Error> {
        loop {
            if let Selected::Second(frame) =
                cx.select((self.heartbeat.as_mut(), &mut self.frames))?
            {
                let message = frame.ok().and_then(|frame| Message::decode(&frame));
                return message.ok_or(Error::Mission("the downlink has failed"));
            }
            self.send(cx, &Message::Hold { centimetres: ALTITUDE_IN_CENTIMETRES }.encode())?;
        }
    }
}
