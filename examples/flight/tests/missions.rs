//! The whole controller in the simulator, where time is virtual and each seed is another schedule.

use std::{sync::OnceLock, time::Duration};

use flight::{Error, Report, TICK};
use threadbare::{Instant, WaitError, layout::Overdue};
use threadbare_sim::{Interrupt, Simulation};

threadbare::port!(threadbare_sim::Sim);

const SECOND: Duration = Duration::from_secs(1);

/// The first time that the watchdog would have gone hungry, and why.
static OVERDUE: OnceLock<(Duration, Overdue)> = OnceLock::new();
static LOG: std::sync::Mutex<Vec<(String, Duration)>> = std::sync::Mutex::new(Vec::new());

fn now() -> Duration {
    Duration::from_nanos(Instant::now().as_nanos())
}

fn fly(cruise: Duration, unplug_after: Option<Duration>) -> Result<Report, Error> {
    let (mut hardware, mission) = flight::connect();
    unplug_after.inspect(|&time| hardware.unplug_sensor_after(time));
    let _interrupt = Interrupt::every(TICK, move || {
        hardware.interrupt();
        _ = flight::check_progress().map_err(|overdue| OVERDUE.set((now(), overdue)));
    });
    let log = |step: &str| {
        let entry = (step.into(), now());
        LOG.lock().unwrap().push(entry);
    };
    threadbare::attach("main", |cx| mission.fly(cx, cruise, log))
}

fn time_of(step: &str) -> Duration {
    LOG.lock().unwrap().iter().find(|(logged, _)| logged == step).unwrap().1
}

fn assert_good_flight(cruise: Duration) {
    let report = fly(cruise, None).unwrap();
    assert!(report.is_good(), "{report}");
    assert_eq!(OVERDUE.get(), None);

    // The stabiliser has answered every sample, and the slow recorder knows what it missed.
    let ticks = time_of("landed").as_millis() as u32;
    assert!(report.steps.abs_diff(ticks) <= 1, "{report} in {ticks} ticks");
    assert_eq!(report.record.reports + report.record.lost, report.steps as usize / 20);
    assert!(report.record.lost > 0);

    // The last heartbeat was up to 100 ms before the silence, and a report takes up to 20 ms more.
    let silence = time_of("the failsafe has fired") - time_of("falling silent");
    assert!((400..=525).contains(&silence.as_millis()), "{silence:?}");
}

#[test]
fn the_mission_succeeds_on_one_core() {
    Simulation::new().cores(1).seeds(10).check(|| assert_good_flight(SECOND));
}

#[test]
fn the_mission_succeeds_on_four_cores() {
    Simulation::new().cores(4).seeds(10).check(|| assert_good_flight(SECOND));
}

#[test]
fn a_minute_of_flight_goes_well() {
    Simulation::new().cores(1).seeds(1).check(|| assert_good_flight(60 * SECOND));
}

#[test]
fn a_sensor_that_falls_silent_starves_the_watchdog() {
    Simulation::new().cores(1).seeds(2).check(|| {
        assert_eq!(fly(SECOND, Some(SECOND)).unwrap_err(), Error::Wait(WaitError::TimedOut));
        let (time, overdue) = OVERDUE.get().unwrap();
        assert_eq!(overdue.thread.text(), "stabiliser");
        assert!((1049..=1051).contains(&time.as_millis()), "{time:?}");
    });
}
