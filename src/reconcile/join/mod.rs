//! Finding the record of a new row: [`copies`] if one of our creates made it, or else [`matching`] by keys. The
//! row is then [`attach`]ed to that record, or [`promote`]d to one of its own.

pub mod attach;
pub mod copies;
pub mod matching;
pub mod promote;
