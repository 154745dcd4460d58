//! The threads draw what a plain loop draws.

#[path = "../src/scene.rs"]
#[expect(dead_code, reason = "colours are only for the image")]
mod scene;

use std::process::Command;

use scene::{BLACK, PARTICLES, Particle};

/// The last of `frames` frames, with no threads and no culling.
fn serial_checksum(frames: usize) -> u32 {
    let mut world = vec![Particle::UNBORN; PARTICLES];
    for _ in 0..frames {
        world.iter_mut().enumerate().for_each(|(index, particle)| particle.step(index));
    }
    let spots: Vec<_> = world.iter().map(Particle::project).collect();
    let mut picture = BLACK;
    for (tile, pixels) in picture.iter_mut().enumerate() {
        scene::draw(pixels, tile, &scene::bake_sprite(), &spots);
    }
    assert_ne!(picture, BLACK);
    scene::checksum(&picture)
}

#[test]
fn any_number_of_workers_draws_the_serial_picture() {
    for frames in [1, 20, 70] {
        let expected = format!("checksum {:08x}\n", serial_checksum(frames));
        for workers in ["0", "1", "2", "8"] {
            let args = ["--frames", &frames.to_string(), "--workers", workers];
            let output = Command::new(env!("CARGO_BIN_EXE_frame")).args(args).output().unwrap();
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(output.status.success() && text.ends_with(&expected), "{args:?}:\n{text}");
        }
    }
}
