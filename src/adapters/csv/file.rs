//! Reads a file whole, and replaces it in one step.
#![allow(clippy::disallowed_methods, reason = "this is the adapter's file access")]

use std::fs;
use std::path::Path;

use crate::AdapterError;
pub(super) use crate::adapters::files::mistake;
use crate::adapters::files::{self, Verdict, failure};

const MOST_BYTES: u64 = 128 << 20;

pub(super) fn read(path: &Path) -> Result<Vec<u8>, AdapterError> {
    let bytes = fs::metadata(path).and_then(|metadata| files::read(path, &metadata, MOST_BYTES));
    bytes.map_err(|error| failure(path, "read", &error))
}

/// Replaces `old` by `new`. Returns false, having changed nothing, if someone has saved the file meanwhile.
pub(super) fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<bool, AdapterError> {
    let verdict =
        files::check_size(new.len() as u64, MOST_BYTES).and_then(|()| files::replace(path, old, new));
    Ok(verdict.map_err(|error| failure(path, "written", &error))? == Verdict::Made)
}

/// Makes a file, unless there is one.
pub(super) fn create(path: &Path, bytes: &[u8]) -> Result<(), AdapterError> {
    files::create(path, bytes).map_err(|error| failure(path, "made", &error))
}
