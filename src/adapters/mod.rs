//! Everything that does I/O. Each module is behind a feature, and uses only the public API.

#[cfg(feature = "sqlite")]
pub mod sqlite;
