//! A [`StateStore`](crate::StateStore) in PostgreSQL, which workers on many machines can share.
//!
//! ```no_run
//! use hubsync::postgres::PostgresStore;
//!
//! let store = PostgresStore::open("postgresql://sync@db.example/app?sslmode=verify-full")?;
//! # Ok::<(), hubsync::store::StoreError>(())
//! ```
//!
//! # Addresses
//!
//! An address is a `postgresql://` URL or a `host=... user=...` string, as for libpq. TLS is always
//! verified, and it is the default unless the host is `localhost`, a loopback address or a Unix socket.
//!
//! | Setting | Meaning |
//! |---|---|
//! | `sslmode=verify-full` or `require` | The certificate must be from a trusted authority, and for the host's name. |
//! | `sslmode=verify-ca` | It must be from an authority in `sslrootcert`, under any name. |
//! | `sslmode=disable` | No TLS. |
//! | `sslrootcert=FILE` | The authorities to trust, in PEM, in place of the system's. |
//! | `sslcert=FILE`, `sslkey=FILE` | The client's own certificate and key, in PEM. |

pub(super) mod client;
mod commit;
mod database;
mod failure;
mod load;
mod migration;
mod names;
mod open;
mod roster;
mod schema;
mod statements;
mod store;

pub use open::PostgresOptions;
pub use store::PostgresStore;
