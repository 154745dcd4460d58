//! The threads draw what a plain loop draws.

mod reference;

use std::process::Command;

#[test]
fn any_number_of_workers_draws_the_serial_picture() {
    for frames in [1, 20, 70] {
        let (expected, _) = reference::last_of(frames);
        for workers in ["0", "1", "2", "8"] {
            let args = ["--frames", &frames.to_string(), "--workers", workers];
            let output = Command::new(env!("CARGO_BIN_EXE_frame")).args(args).output().unwrap();
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(output.status.success() && text.ends_with(&expected), "{args:?}:\n{text}");
        }
    }
}
