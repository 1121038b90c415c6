//! A short way between the commonest lines and their fields, in vCard 3.0 and 4.0.
//!
//! It must give exactly what the general way does, and leaves to that whatever it is unsure of.

mod read;
#[cfg(test)]
mod tests;
mod types;
mod write;

pub(super) use read::read;
pub(super) use write::write;
