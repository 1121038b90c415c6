//! When a user and their contexts are due, and what a wrong clock does to that.

pub mod agenda;
pub mod clock;
pub mod prune;
pub mod rewind;
