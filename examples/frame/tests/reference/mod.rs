//! The picture that a plain loop draws, with no threads and no culling.

#[path = "../../src/scene.rs"]
#[expect(dead_code, reason = "the reference does not cull or colour")]
mod scene;

use scene::{BLACK, PARTICLES, Particle};

/// The line of `frame`'s output that gives the last frame's checksum, and that frame's pixels.
pub fn last_of(frames: usize) -> (String, Vec<u8>) {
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
    let line = format!("checksum {:08x}\n", scene::checksum(&picture));
    (line, picture.as_flattened().as_flattened().to_vec())
}
