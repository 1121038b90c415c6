//! Reads a file's bytes, up to a limit, and tells them apart.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use siphasher::sip::SipHasher13;

/// Tells contents apart. It is stored, in versions and in the names of displaced files.
pub(crate) fn digest(bytes: &[u8]) -> u64 {
    SipHasher13::new().hash(bytes)
}

pub(crate) fn check_size(bytes: u64, most: u64) -> io::Result<()> {
    match bytes > most {
        true => {
            Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", most >> 20)))
        }
        false => Ok(()),
    }
}

/// Reads a file whose `metadata` has just been asked for. A pipe is refused, for opening it would block.
pub(crate) fn read(path: &Path, metadata: &Metadata, most: u64) -> io::Result<Vec<u8>> {
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a file"));
    }
    check_size(metadata.len(), most)?;
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or(0) + 1);
    File::open(path)?.take(most + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, most).map(|()| bytes)
}
