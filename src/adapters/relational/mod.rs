//! What the SQLite and PostgreSQL stores have in common.

mod columns;
mod failure;
mod ledger;

pub use columns::{link_columns, mark_rows};
#[cfg(feature = "sqlite")]
pub use failure::unstorable;
pub use failure::{Failure, Result, decode, encode, encode_user};
pub use ledger::read_ledger;
