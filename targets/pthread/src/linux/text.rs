//! Reading the kernel's text files without a heap.

use core::{ffi::CStr, fmt};

pub const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Offers each line to `visit` until that returns something. It skips lines too long to hold, such
/// as an overlay mount's.
pub fn find_line<T>(file: &CStr, mut visit: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    // SAFETY: `file` is a C string.
    let file = unsafe { libc::open(file.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) };
    if file < 0 {
        return None;
    }
    let (mut line, mut fits) = (Path::EMPTY, true);
    let mut chunk = [0u8; 1024];
    let found = 'file: loop {
        // SAFETY: `chunk` has the size given.
        let count = unsafe { libc::read(file, chunk.as_mut_ptr().cast(), chunk.len()) };
        if count <= 0 {
            break None;
        }
        for &byte in chunk.iter().take(count as usize) {
            if byte != b'\n' {
                fits &= line.push(&[byte]).is_some();
            } else if fits && let Some(found) = visit(line.bytes()) {
                break 'file Some(found);
            } else {
                (line.length, fits) = (0, true);
            }
        }
    };
    // SAFETY: it was opened above.
    unsafe { libc::close(file) };
    found
}

/// A path or a line of text, without a heap.
pub struct Path {
    buffer: [u8; PATH_MAX],
    pub length: usize,
}

impl Path {
    pub const EMPTY: Self = Self { buffer: [0; PATH_MAX], length: 0 };

    pub fn bytes(&self) -> &[u8] {
        self.buffer.get(..self.length).unwrap_or_default()
    }

    pub fn as_c_str(&mut self) -> Option<&CStr> {
        *self.buffer.get_mut(self.length)? = 0;
        CStr::from_bytes_until_nul(&self.buffer).ok()
    }

    pub fn push(&mut self, bytes: &[u8]) -> Option<()> {
        self.buffer.get_mut(self.length..self.length + bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }
}

impl fmt::Write for Path {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes()).ok_or(fmt::Error)
    }
}
