//! `embedded-hal`'s delays.

use core::time::Duration;

use embedded_hal::delay::DelayNs;

use super::Context;

/// A [`DelayNs`] that sleeps, from [`Context::delay`].
///
/// A driver relies on the whole time having passed, so neither stop nor a deadline ends a delay
/// early. Where the clock counts ticks, even the shortest lasts one or two.
///
/// # Panics
///
/// With interrupts masked, where a thread cannot sleep and the clock may stand still.
#[derive(Clone, Debug)]
pub struct Delay<'t>(Context<'t>);

impl<'t> Context<'t> {
    /// This thread's delay, for a driver.
    ///
    /// ```
    /// # threadbare::port!(threadbare_std::Std);
    /// use core::time::Duration;
    /// use embedded_hal::delay::DelayNs;
    /// use threadbare::Instant;
    ///
    /// fn reset_sensor(delay: &mut impl DelayNs) {
    ///     delay.delay_ms(2);
    ///     delay.delay_us(2_000);
    ///     delay.delay_ns(2_000_000);
    /// }
    ///
    /// threadbare::attach("main", |cx| {
    ///     cx.stop_token().stop();
    ///     let began = Instant::now();
    ///     reset_sensor(&mut cx.timeout(Duration::ZERO).delay());
    ///     assert!(began.elapsed() >= Duration::from_millis(6));
    /// });
    /// ```
    pub fn delay(&self) -> Delay<'t> {
        Delay(self.uninterruptible())
    }
}

impl Delay<'_> {
    fn sleep(&self, duration: Duration) {
        assert!(self.0.sleep(duration).is_ok(), "a delay cannot sleep with interrupts masked");
    }
}

impl DelayNs for Delay<'_> {
    fn delay_ns(&mut self, ns: u32) {
        self.sleep(Duration::from_nanos(ns.into()));
    }

    fn delay_us(&mut self, us: u32) {
        self.sleep(Duration::from_micros(us.into()));
    }

    fn delay_ms(&mut self, ms: u32) {
        self.sleep(Duration::from_millis(ms.into()));
    }
}
