//! What the SQLite and PostgreSQL stores have in common.

mod difference;
mod failure;

pub use difference::{Difference, Edits, Id, link_columns};
pub use failure::{Failure, Result, decode, encode, encode_user};
