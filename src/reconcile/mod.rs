//! The decisions. Everything here is pure and deterministic: it is given entries, rows and the time, and
//! returns values or changes the copy of the entry that it was given. `docs/architecture.md` is its map.
//!
//! A row is [`read`] and [`merge`]d into a copy of its record (after [`join`] if it is new). The [`guard`] keeps
//! that copy, or has the row wait. Then come [`derived`] and [`write`](mod@write). The other modules serve those.

pub mod collections;
pub mod derived;
pub mod due;
pub mod edit;
pub mod effects;
pub mod forgetting;
pub mod groups;
pub mod guard;
pub mod join;
pub mod keys;
pub mod meaning;
pub mod merge;
pub mod moves;
pub mod read;
pub mod references;
pub mod rules;
pub mod shared;
pub mod uids;
pub mod upgrade;
pub mod values;
pub mod write;

#[cfg(test)]
mod tests;
