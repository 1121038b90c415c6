//! A store and a connector that keep everything in memory.

mod connector;
mod folder;
mod quirks;
mod store;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use connector::{Calls, MemoryConnector};
pub use folder::MemoryFolder;
pub use quirks::Fault;
pub use store::MemoryStore;

/// A panic in a test's callback must not turn every later call into a panic too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
