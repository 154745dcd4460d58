//! Checks a port against what Linux itself reports. The test binaries each bind one port.
//!
//! Each case runs in a process of its own, started as the case asks. A case that needs a privilege
//! which the user lacks is reported as ignored.
#![cfg(target_os = "linux")]

mod cores;
mod fork;
mod kernel;
mod launch;
mod leaving;
mod loans;
mod operator;
mod priority;
mod signals;
mod threads;
mod topology;

use std::{convert::Infallible, env, sync::mpsc, time::Duration};

use libtest_mimic::{Arguments, Trial};
use threadbare::{
    Context, Instant, Runnable, WaitError,
    thread::{Config, JoinHandle, Slot, State},
};

use crate::launch::{Case, VARIABLE};

/// Runs every case, or in a case's own process, that one.
pub fn main() {
    let mut cases = [
        cores::CASES,
        fork::CASES,
        leaving::CASES,
        loans::CASES,
        operator::CASES,
        priority::CASES,
        signals::CASES,
        threads::CASES,
        topology::CASES,
    ]
    .into_iter()
    .flatten();
    if let Ok(name) = env::var(VARIABLE) {
        return cases.find(|case| case.name() == name).unwrap().run_here();
    }
    let trial = |case: &'static Case| {
        let lack = case.lack();
        Trial::test(case.name(), || case.launch())
            .with_ignored_flag(lack.is_some())
            .with_kind(lack.map(|lack| format!("needs {lack}")).unwrap_or_default())
    };
    libtest_mimic::run(&Arguments::from_args(), cases.map(trial).collect()).exit();
}

/// What `body` returns on a new thread.
fn on_thread<T: Send + 'static>(
    cx: &Context,
    config: impl Into<Config>,
    body: impl FnOnce(&Context) -> T + Send + 'static,
) -> T {
    idle_slot().spawn(cx, config, body).unwrap().join(cx).unwrap().output
}

/// Starts a thread that sleeps until `deadline` or its stop, and returns the kernel's id for it.
fn sleeper(cx: &Context, deadline: Instant) -> (JoinHandle<'static, Sleeper>, libc::pid_t) {
    let (sender, receiver) = mpsc::channel();
    (idle_slot().start(cx, "sleeper", Sleeper(deadline, sender)).unwrap(), receiver.recv().unwrap())
}

const NEVER: Instant = Instant::from_nanos(u64::MAX);

struct Sleeper(Instant, mpsc::Sender<libc::pid_t>);

impl Runnable for Sleeper {
    type Output = Result<(), WaitError>;
    type Error = Infallible;

    fn run(&mut self, cx: &Context) -> Self::Output {
        self.1.send(kernel::thread_id()).unwrap();
        cx.sleep_until(self.0)
    }
}

fn idle_slot() -> &'static Slot<4096, 512> {
    static SLOTS: [Slot<4096, 512>; 2] = [const { Slot::new() }; 2];
    SLOTS.iter().find(|slot| slot.state() == State::Idle).unwrap()
}

/// Polls until `probe` returns something. The case's watchdog ends a wait in vain.
fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    loop {
        match probe() {
            Some(found) => return found,
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}
