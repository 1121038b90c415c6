//! Merging a row into its record. Start at [`table`], which decides each cell.
//!
//! [`fields`] finds the fields that were edited or have no base, and hands each to [`single`] or [`set`].

pub mod cell;
pub mod contested;
mod converted;
pub mod fields;
mod occurrences;
pub mod pairing;
mod rank;
pub mod series;
mod set;
mod single;
mod state;
pub mod table;
pub mod unconfirmed;
