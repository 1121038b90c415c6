//! Cost follows change: round trips, and the rows that the server reads.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use hubsync::postgres::PostgresStore;
use hubsync::sql::Postgres;
use hubsync::store::{CollectionId, ContextId, Dispatcher, JournalQuery, Lookup, Mark};
use hubsync::{SessionId, StateStore, Timestamp, UserId};

use crate::relay::relay;
use crate::schema::{Schema, Systems, rows, until, url};

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_page_with_more_records_takes_no_more_round_trips() {
    let (schema, systems, (url, traffic)) = (Schema::new(), Systems::default(), relay());
    let hub = systems.hub(schema.options().open(&url).unwrap());
    // The first user prepares the statements.
    let trips = [("first", 10), ("ada", 10), ("bob", 90)].map(|(user, people)| {
        let [crm, phone] = systems.add(&hub, user, people);
        traffic.round_trips.store(0, SeqCst);
        hub.sync(user).unwrap();
        crm.rows().into_iter().for_each(|(id, _)| drop(crm.edit(id, [("title", "Buyer")])));
        // Few enough to pass the guard.
        phone.rows().into_iter().take(people / 10).for_each(|(id, _)| drop(phone.remove(id)));
        assert!(!hub.sync(user).unwrap().is_quiet());
        traffic.round_trips.load(SeqCst)
    });
    assert!(trips[2] > 0 && trips[2] <= trips[1], "{trips:?}");
    assert_eq!(traffic.connections.load(SeqCst), 1);
}

/// How many rows, index entries and index pages the server reads for `work`.
fn reads(schema: &Schema, work: impl FnOnce(PostgresStore)) -> u64 {
    let so_far = || {
        // A server process reports its counts as it ends.
        let others = "SELECT 1 FROM pg_stat_activity WHERE application_name = '@'";
        until("the store's connections closed", || schema.rows(others).is_empty());
        let sql = "SELECT ((SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname = '@')
            + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname = '@')
            + (SELECT sum(idx_blks_hit + idx_blks_read) FROM pg_statio_user_indexes WHERE schemaname = '@'))::text";
        schema.rows(sql)[0].parse::<u64>().unwrap()
    };
    let before = so_far();
    work(open(schema));
    so_far() - before
}

fn address(schema: &Schema) -> String {
    format!("{}?application_name={}", url(), schema.name)
}

fn open(schema: &Schema) -> PostgresStore {
    schema.options().open(&address(schema)).unwrap()
}

/// Asks for a little of everything.
fn look_around(store: &PostgresStore, user: &UserId) {
    let (context, after, limit) = (ContextId(1), None, 3);
    let collection = CollectionId::new(&"contacts".into(), &"".into());
    let entry = store.load(user, &Lookup::Collection { collection, after, limit }).unwrap().remove(1);
    let (rows, keys) = (store.rows(user, context, None, limit).unwrap(), entry.keys());
    for lookup in [
        Lookup::Collection { collection: CollectionId(0), after, limit },
        Lookup::Ids(&[entry.id()]),
        Lookup::Rows { context, rows: &[rows[2].0.clone()] },
        Lookup::Keys { keys: &keys, lacking: Some(context), limit_each: limit },
        Lookup::Referring { keys: &keys, after, limit },
        Lookup::Marked { context, mark: Mark::Linked, after, limit },
        Lookup::Due { context, by: Timestamp::EPOCH, after: None, limit },
    ] {
        store.load(user, &lookup).unwrap();
    }
    for query in [JournalQuery::first(limit), JournalQuery::last(limit)] {
        let session = SessionId::from_bytes([0; 16]);
        for query in [query.clone().record(entry.id()), query.clone().session(session), query] {
            store.journal(user, &query).unwrap();
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_large_user_costs_what_a_small_one_does_whatever_the_statistics_say() {
    let (schema, systems) = (Schema::new(), Systems::default());
    let hub = systems.hub(open(&schema));
    let tables = schema.rows("SELECT tablename::text FROM pg_tables WHERE schemaname = '@'");
    let each_table = |sql: &str| {
        // On a connection that ends, or its own reads would be reported during a later measurement.
        let database = Postgres::new(&address(&schema)).unwrap();
        let owned = tables.iter().filter(|table| !["data_users", "data_format"].contains(&table.as_str()));
        owned.for_each(|table| drop(rows(&database, &sql.replace('#', &format!("{}.{table}", schema.name)))));
    };
    each_table("ALTER TABLE # SET (autovacuum_enabled = false)");
    for (user, people) in [("small", 100), ("large", 3000)] {
        systems.add(&hub, user, people);
        (0..2).for_each(|_| drop(hub.sync(user).unwrap()));
    }
    drop(hub);
    // None at all; true ones; and those of a hub whose other users have one row each.
    let misleading = "ALTER TABLE # ALTER owner SET (n_distinct = -1)";
    for (round, statistics) in ["VACUUM #", "ANALYZE #", misleading].into_iter().enumerate() {
        each_table(statistics);
        if statistics == misleading {
            each_table("ANALYZE #");
        }
        let [small, large] = ["small", "large"].map(|user| {
            let crm = systems.crm.folder(user, "contacts");
            crm.edit(crm.find("uid", "uid-50").unwrap(), [("full_name", format!("Renamed {round}"))]);
            crm.remove(crm.find("uid", format!("uid-{round}")).unwrap());
            reads(&schema, |store| {
                look_around(&store, &user.into());
                let report = systems.hub(store).sync(user).unwrap();
                assert_eq!(report.context("phone", "contacts").unwrap().written.total(), 2);
            })
        });
        assert!(small > 0 && large < 2 * small && large < 3000, "after {statistics}: {small} and {large}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn dispatching_does_not_read_the_idle_users() {
    let schema = Schema::new();
    let hub = Systems::default().hub(open(&schema));
    hub.add_user(hubsync::User::new("ada")).unwrap();
    drop(hub);
    let idle = format!(
        "INSERT INTO {}.data_users (id, enabled, due, document)
        SELECT n::text::bytea, n % 2 = 0, 9e18, '' FROM generate_series(1, 20000) n",
        schema.name
    );
    rows(&Postgres::new(&address(&schema)).unwrap(), &idle);
    let read = reads(&schema, |store| {
        let next = |n| store.dispatch(SessionId::from_bytes([n; 16]), Duration::from_hours(1), &[]).unwrap();
        assert_eq!([next(1), next(2)], [Some("ada".into()), None]);
    });
    assert!((1..50).contains(&read), "{read}");
}
