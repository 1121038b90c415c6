//! Which files may import which.

#![allow(clippy::disallowed_methods, reason = "it reads the sources")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod cycles;
mod layers;
mod source;
