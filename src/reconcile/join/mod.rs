//! Finding the record of a new row: [`copies`] if one of our creates made it, or else [`matching`] by keys and
//! [`vetoes`]. The row is then [`attach`]ed to that record, or [`promote`]d to one of its own. A row that is attached to a
//! record whose create is in doubt is taken for that create's copy too, but only as a guess.

pub mod at_once;
pub mod attach;
pub mod copies;
pub mod matching;
pub mod promote;
pub mod vetoes;
