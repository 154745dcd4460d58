//! The host's files.

use core::fmt;

use embedded_io::{ErrorKind, ErrorType, Read, Seek, SeekFrom, Write};

use crate::system::{
    self, fs,
    io::{self, Read as _, Seek as _, Write as _},
};

/// A file of the host, which firmware reaches by semihosting. It has the traits of
/// [`board::io`](embedded_io), and no buffer.
#[derive(Debug)]
pub struct File {
    file: fs::File,
    /// Semihosting cannot tell it.
    position: u64,
}

impl File {
    /// Opens a file for reading.
    pub fn open(path: &str) -> Result<Self, FileError> {
        Ok(Self { file: system::with_path(path, |path| fs::File::open(path))?, position: 0 })
    }

    /// Creates or empties a file, and opens it for writing.
    pub fn create(path: &str) -> Result<Self, FileError> {
        Ok(Self { file: system::with_path(path, |path| fs::File::create(path))?, position: 0 })
    }

    /// The file's length in bytes.
    pub fn size(&self) -> Result<u64, FileError> {
        Ok(self.file.metadata()?.len())
    }

    fn advance(&mut self, bytes: usize) -> usize {
        self.position += bytes as u64;
        bytes
    }
}

impl ErrorType for File {
    type Error = FileError;
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, FileError> {
        let bytes = self.file.read(buffer)?;
        Ok(self.advance(bytes))
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, FileError> {
        self.file.write_all(bytes)?;
        Ok(self.advance(bytes.len()))
    }

    fn flush(&mut self) -> Result<(), FileError> {
        Ok(())
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> Result<u64, FileError> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size()?.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let position = position.ok_or(io::Error::from(io::ErrorKind::InvalidInput))?;
        self.position = self.file.seek(io::SeekFrom::Start(position))?;
        Ok(self.position)
    }
}

/// Why the host refused. Its text names the cause, but not the file.
#[derive(Debug)]
pub struct FileError(io::Error);

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.kind() {
            // The libraries' own words for it differ, and semihosting's are "entity not found".
            io::ErrorKind::NotFound => f.write_str("no such file or directory"),
            _ => self.0.fmt(f),
        }
    }
}

impl core::error::Error for FileError {}

impl embedded_io::Error for FileError {
    fn kind(&self) -> ErrorKind {
        match self.0.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        }
    }
}
