//! The contract of a store, in each place where this one can live.

use hubsync::Timestamp;
use hubsync::host::ManualClock;
use hubsync::sqlite::{SqliteOptions, SqliteStore};
use hubsync::testkit::StoreFixture;
use rusqlite::Connection;

/// A store in a file that `prepare` has been run in.
fn in_file(options: SqliteOptions, prepare: &str) -> StoreFixture {
    let (directory, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(Timestamp::EPOCH));
    let (path, options) = (directory.path().join("state.db"), options.clock(clock.clone()));
    Connection::open(&path).unwrap().execute_batch(prepare).unwrap();
    StoreFixture::new(options.clone().open(&path).unwrap(), move |time| clock.advance(time))
        .reopens_with(move || Ok(options.clone().open(&path)?))
        .keeping(directory)
}

hubsync::store_conformance! {
    mod own_file [directory, dispatcher, reopening, shared_leases] =
        in_file(SqliteStore::options(), "");
    mod applications_database [directory, dispatcher, reopening, shared_leases] =
        in_file(SqliteStore::options().table_prefix("Sync"), "CREATE TABLE users (name)");
    mod in_memory [directory, dispatcher] =
        StoreFixture::on_manual_clock(|clock| SqliteStore::options().clock(clock).in_memory().unwrap());
}
