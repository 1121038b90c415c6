//! A [`StateStore`](crate::StateStore) in a SQLite file.
//!
//! ```no_run
//! use hubsync::sqlite::SqliteStore;
//!
//! // A file of its own,
//! let store = SqliteStore::open("state.db")?;
//! // or tables in the application's database.
//! let store = SqliteStore::options().table_prefix("sync_").open("app.db")?;
//! # Ok::<(), hubsync::store::StoreError>(())
//! ```

mod backup;
mod commit;
mod database;
mod failure;
mod file;
mod keys;
mod load;
mod open;
mod packing;
mod roster;
mod schema;
mod settings;
mod statements;
mod store;

pub use open::SqliteOptions;
pub use store::SqliteStore;
