//! What the SQLite and PostgreSQL stores have in common.

mod columns;
mod failure;
mod ledger;

pub use columns::{link_columns, mark_rows};
pub use failure::{Failure, Result, decode, encode, encode_user};
pub use ledger::read_ledger;
