//! Dropping values that the hub should no longer have: by [`fading`] once the journal has lost them, and by
//! [`erasure`] on request.

pub mod deleted;
pub mod erasure;
pub mod fading;
pub mod hashes;
pub mod recovery;
mod reviving;
mod unsure;
