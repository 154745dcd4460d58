//! The work of a frame, in integers, so that every board draws the same picture. No threads here.

use core::ops::Range;

use crc::{CRC_32_ISO_HDLC, Crc};

pub static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

pub const WIDTH: usize = 320;
pub const HEIGHT: usize = 192;
pub const PARTICLES: usize = 4096;

/// The picture is drawn in tiles, each a band of whole rows.
pub const TILES: usize = 8;
const TILE_ROWS: usize = HEIGHT / TILES;

/// A pixel is a heat, which [`colour`] turns into light.
pub type Tile = [[u8; WIDTH]; TILE_ROWS];
pub type Picture = [Tile; TILES];
#[allow(clippy::large_const_arrays, reason = "it only initialises statics")]
pub const BLACK: Picture = [[[0; WIDTH]; TILE_ROWS]; TILES];

/// Positions and speeds are in 256ths of a pixel.
const UNIT: i32 = 256;
const GRAVITY: i32 = 40;

/// A spark of a fountain that stands at the origin.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    position: [i32; 2],
    speed: [i32; 2],
    life: u32,
    launches: u32,
}

impl Particle {
    pub const UNBORN: Self = Self { position: [0; 2], speed: [0; 2], life: 0, launches: 0 };

    /// Moves it on by a frame. `index` is its place among the particles.
    pub fn step(&mut self, index: usize) {
        if self.life == 0 {
            self.launches += 1;
            let random = scramble(index as u32 ^ self.launches << 16);
            let bits = |from: u32, count: u32| (random >> from & ((1 << count) - 1)) as i32;
            self.position = [0; 2];
            self.speed = [bits(0, 10) + bits(10, 10) - 1024, 800 + 2 * bits(20, 9)];
            self.life = 1 + scramble(random) % 160;
        }
        self.life -= 1;
        self.speed[1] -= GRAVITY;
        self.position = [0, 1].map(|axis| self.position[axis] + self.speed[axis]);
        if self.position[1] < 0 {
            (self.position[1], self.speed[1]) = (0, -self.speed[1] / 2);
        }
    }

    /// Where the camera sees it, which may be off the screen.
    pub fn project(&self) -> Spot {
        let [x, y] = self.position.map(|length| length / UNIT);
        Spot { x: (x + WIDTH as i32 / 2) as i16, y: (HEIGHT as i32 - 12 - y) as i16 }
    }
}

fn scramble(seed: u32) -> u32 {
    (0..3).fold(seed, |x, _| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1))
}

/// The top left corner of a sprite, in pixels.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    x: i16,
    y: i16,
}

impl Spot {
    pub const ORIGIN: Self = Self { x: 0, y: 0 };

    /// The rows of a tile that a sprite here covers, or none if it is not wholly on the screen.
    fn rows_in(&self, tile: usize) -> Range<usize> {
        let inside = |at: i16, limit| usize::try_from(at).ok().filter(|at| at + SIDE <= limit);
        let (Some(_), Some(y)) = (inside(self.x, WIDTH), inside(self.y, HEIGHT)) else {
            return 0..0;
        };
        y.max(tile * TILE_ROWS)..(y + SIDE).min((tile + 1) * TILE_ROWS)
    }
}

/// The spots that show in a tile.
pub fn cull(spots: &[Spot], tile: usize) -> impl Iterator<Item = Spot> {
    spots.iter().copied().filter(move |spot| !spot.rows_in(tile).is_empty())
}

const SIDE: usize = 5;
pub type Sprite = [[u8; SIDE]; SIDE];

/// The one asset: a round glow.
pub fn bake_sprite() -> Sprite {
    let away = |at: usize| at.abs_diff(SIDE / 2).pow(2) as u8;
    core::array::from_fn(|y| core::array::from_fn(|x| 48 >> (away(x) + away(y)).min(7)))
}

/// Draws the tile of that number.
pub fn draw(pixels: &mut Tile, tile: usize, sprite: &Sprite, spots: &[Spot]) {
    pixels.as_flattened_mut().fill(0);
    for spot in spots {
        for row in spot.rows_in(tile) {
            let line = pixels[row % TILE_ROWS][spot.x as usize..].iter_mut();
            for (pixel, glow) in line.zip(sprite[row - spot.y as usize]) {
                *pixel = pixel.saturating_add(glow);
            }
        }
    }
}

/// Red, green and blue for a heat.
pub fn colour(heat: u8) -> [u8; 3] {
    [0, 48, 160].map(|threshold| heat.saturating_sub(threshold).saturating_mul(3))
}

/// The CRC-32 of the pixels.
pub fn checksum(picture: &Picture) -> u32 {
    CRC.checksum(picture.as_flattened().as_flattened())
}
