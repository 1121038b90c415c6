//! What the SQLite and PostgreSQL stores have in common.

mod columns;
mod failure;

pub use columns::{link_columns, mark_rows};
pub use failure::{Failure, Result, decode, encode, encode_user};
