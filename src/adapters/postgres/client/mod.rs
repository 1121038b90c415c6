//! Pooled, blocking connections to PostgreSQL, for the store and the SQL connector.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "connections have deadlines, and may need a thread"
)]

mod address;
mod connection;
mod fault;
mod pool;
mod tls;

pub use connection::{Connection, Deadline};
pub use fault::Fault;
pub use pool::{Lent, Password, Pool, Server};
