//! Saves a picture as an uncompressed PNG with a palette, on any board and with no heap.

use adler2::Adler32;
use board::{File, FileError, io::Write};

use crate::scene::{self, CRC, HEIGHT, Picture, WIDTH};

pub fn save(file: &mut File, picture: &Picture) -> Result<(), FileError> {
    file.write_all(b"\x89PNG\r\n\x1a\n")?;
    let [width, height] = [WIDTH, HEIGHT].map(|pixels| (pixels as u32).to_be_bytes());
    chunk(file, b"IHDR", &[&width, &height, &[8, 3, 0, 0, 0]])?;
    let palette: [_; 256] = core::array::from_fn(|heat| scene::colour(heat as u8));
    chunk(file, b"PLTE", &[palette.as_flattened()])?;

    // A zlib stream, in which each row is a stored block that starts with the filter "none".
    chunk(file, b"IDAT", &[&[0x78, 0x01]])?;
    let (length, mut adler) = (WIDTH as u16 + 1, Adler32::new());
    for (number, row) in picture.as_flattened().iter().enumerate() {
        let is_last = [u8::from(number + 1 == HEIGHT)];
        chunk(
            file,
            b"IDAT",
            &[&is_last, &length.to_le_bytes(), &(!length).to_le_bytes(), &[0], row],
        )?;
        adler.write_slice(&[0]);
        adler.write_slice(row);
    }
    chunk(file, b"IDAT", &[&adler.checksum().to_be_bytes()])?;
    chunk(file, b"IEND", &[])
}

fn chunk(file: &mut File, kind: &[u8; 4], parts: &[&[u8]]) -> Result<(), FileError> {
    let length = parts.iter().map(|part| part.len() as u32).sum::<u32>();
    file.write_all(&length.to_be_bytes())?;
    let mut crc = CRC.digest();
    for part in [&kind[..]].iter().chain(parts) {
        crc.update(part);
        file.write_all(part)?;
    }
    file.write_all(&crc.finalize().to_be_bytes())
}
