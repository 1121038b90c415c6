//! The contracts, for each way to find changes on each database.

use std::time::Duration;

use hubsync::detection::Persistence;
use hubsync::sql::{Column, ColumnType, DeltaTable, MultiValues, SoftDelete, Table, TimestampColumn};
use hubsync::testkit::SystemFixture;
use hubsync::{Domain, Patch, Record, Value};

use crate::db::Db;

fn fixture(db: &Db, key: &str, table: impl FnOnce(Table) -> Table) -> SystemFixture {
    db.run(&format!(
        "CREATE TABLE people (id {key}, tenant text, name text NOT NULL, note text, age text, at timestamp, gone boolean);
         CREATE TABLE lists (id text, tenant text, attribute text, value text)"
    ));
    let people = Table::new("people", ["id"]).scope("tenant").columns(["name", "note"]).page_size(5);
    let people = people.column(Column::new("age").holds(ColumnType::Integer));
    let (damaged, dropped) = (db.clone(), db.clone());
    SystemFixture::new(db.connector(table(people)))
        .domain(Domain::new("user"))
        .samples(|n| Record::from([("name", format!("Sample {n}"))]))
        .refuses([("note", "has no name")])
        .damages_with(move |id| {
            damaged.run(&format!("UPDATE people SET age = 'old' WHERE id = '{id}'"));
            Ok(())
        })
        .vanishes_with(move || {
            dropped.run("DROP TABLE people");
            Ok(())
        })
}

fn snapshots(db: &Db) -> SystemFixture {
    fixture(db, "SERIAL", |table| table)
}

fn delta_view(db: &Db) -> SystemFixture {
    let lists = MultiValues::new("lists", "attribute", "value").attribute("tag", "tags");
    let view = DeltaTable::new("delta").attribute_name("attribute");
    fixture(db, "text PRIMARY KEY", |table| table.client_keys().multi_values(lists).delta(view)).changes(
        |n| Patch::new().set("note", format!("Note {n}")).set("tags", Value::list([format!("tag {n}")])),
    )
}

fn timestamps(db: &Db, persistence: Persistence) -> SystemFixture {
    let column = TimestampColumn::new("at").persistence(persistence).stubs_kept(Duration::from_hours(1));
    let wait = |seconds, db: Db| {
        move || {
            db.advance(seconds);
            Ok(())
        }
    };
    fixture(db, "SERIAL", |table| table.soft_delete(SoftDelete::flag("gone")).timestamp(column))
        .settles_with(wait(100, db.clone()))
        .expires_with(wait(3600, db.clone()))
}

macro_rules! suites {
    ($(#[$attribute:meta])* on $db:expr) => {
        use super::*;

        hubsync::connector_conformance! {
            $(#[$attribute])*
            mod snapshots [writes, versions, checked_versions, rejections, missing_source, damaged_rows] =
                snapshots(&$db);
            $(#[$attribute])*
            mod client_keys_and_lists
                [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
                delta_view(&$db);
            $(#[$attribute])*
            mod soft_deletes [writes, versions, checked_versions, rejections, missing_source, damaged_rows] =
                timestamps(&$db, Persistence::AfterRead);
        }

        hubsync::delta_source_conformance! {
            $(#[$attribute])*
            mod view [deletes, missing_source] = delta_view(&$db);
            $(#[$attribute])*
            mod after_read [current, deletes, expiry, missing_source] = timestamps(&$db, Persistence::AfterRead);
            $(#[$attribute])*
            mod end_of_cycle [current, deletes, expiry, missing_source] = timestamps(&$db, Persistence::EndOfCycle);
        }
    };
}

mod sqlite {
    suites!(on Db::sqlite());
}

#[cfg(feature = "postgres")]
mod postgres {
    suites!(
        #[ignore = "needs PostgreSQL: source tests/postgres.sh"]
        on Db::postgres()
    );
}
