//! Samples that are taken by another process.

use std::{
    env,
    io::Write,
    process::{self, Command, Stdio},
    time::Duration,
};

use crate::Sample;

/// In a copy of this program, the case for whose isolated peer it takes one sample.
const ISOLATED: &str = "BENCH_ISOLATED";

impl Sample {
    /// Runs a program that reads `input`, and prints its nanoseconds by the wall clock and of CPU
    /// time, and its checksum.
    pub fn of_program(command: &mut Command, input: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
        child.stdin.take().expect("it is piped").write_all(input.as_bytes()).expect("it reads");
        let output = child.wait_with_output().expect("it ends").stdout;
        let output = String::from_utf8_lossy(&output);
        let mut numbers = output.split_whitespace().flat_map(str::parse);
        let mut next = || numbers.next().expect("it prints three numbers");
        let [elapsed, cpu] = [next(), next()].map(Duration::from_nanos);
        Self { elapsed, cpu: Some(cpu), checksum: next(), ..Self::default() }
    }
}

/// The one case that this process is for, if it is such a copy.
pub fn isolated_case() -> Option<String> {
    env::var(ISOLATED).ok()
}

/// In a copy, takes the sample and exits. Otherwise gives the means to start copies.
pub fn isolate(case: String, sample: impl FnOnce() -> Sample) -> Box<dyn FnMut() -> Sample> {
    if isolated_case().is_some() {
        let Sample { elapsed, cpu, checksum, .. } = sample();
        println!("{} {} {checksum}", elapsed.as_nanos(), cpu.unwrap_or_default().as_nanos());
        process::exit(0);
    }
    let mut command = Command::new(env::current_exe().expect("the program has a path"));
    command.env(ISOLATED, case).stderr(Stdio::null());
    Box::new(move || Sample::of_program(&mut command, ""))
}
