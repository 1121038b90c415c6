//! A server that is slow, silent or gone.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use hubsync::sql::{Driver, Postgres, SqlConnector, Table};
use hubsync::store::{Dispatcher, Expected, StoreErrorKind, UserDirectory};
use hubsync::{Call, Connector, Domain, ErrorKind, Patch, Read, SessionId, User, Write};

use crate::relay::relay;
use crate::schema::{Schema, until, url};

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_silent_server_fails_the_call_and_the_store_works_again_after_it() {
    let (schema, (url, traffic)) = (Schema::new(), relay());
    schema.open();
    let store = schema.options().timeout(Duration::from_secs(2)).max_connections(1).open(&url).unwrap();
    traffic.is_silent.store(true, SeqCst);
    let error = store.user(&"ada".into()).unwrap_err();
    assert!(error.kind() == StoreErrorKind::Unavailable && error.to_string().contains("in time"), "{error}");
    traffic.is_silent.store(false, SeqCst);
    assert!(store.user(&"ada".into()).unwrap().is_none());
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_connection_that_was_closed_while_idle_fails_no_call() {
    let schema = Schema::new();
    let store = schema.options().open(&format!("{}?application_name={}", url(), schema.name)).unwrap();
    let end = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity WHERE application_name = '@'";
    assert_eq!(schema.rows(end), ["true"]);
    until("the connection ended", || schema.rows(end).is_empty());
    store.put_user(&User::new("ada"), Expected::Absent).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn threads_take_turns_on_the_pools_connections() {
    let (schema, (url, traffic)) = (Schema::new(), relay());
    let store = &schema.options().max_connections(2).open(&url).unwrap();
    thread::scope(|scope| {
        for thread in 0..8 {
            let put = move |n| store.put_user(&User::new(format!("{thread}-{n}")), Expected::Absent).unwrap();
            scope.spawn(move || (0..20).for_each(put));
        }
    });
    assert_eq!(store.users(None, 1000).unwrap().len(), 160);
    assert!(traffic.connections.load(SeqCst) <= 2);
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn dispatch_passes_over_a_user_whose_row_is_locked() {
    let schema = Schema::new();
    let store = schema.open();
    ["ada", "bob"].iter().for_each(|id| store.put_user(&User::new(*id), Expected::Absent).unwrap());
    let mut other = schema.database.connect().unwrap();
    other.query("BEGIN", &[]).unwrap();
    other.query(&format!("SELECT FROM {}.data_users WHERE id = 'ada' FOR UPDATE", schema.name), &[]).unwrap();
    let next = |n| store.dispatch(SessionId::from_bytes([n; 16]), Duration::from_hours(1), &[]).unwrap();
    assert_eq!([next(1), next(2)], [Some("bob".into()), None]);
    other.query("ROLLBACK", &[]).unwrap();
    assert_eq!(next(3), Some("ada".into()));
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn the_sql_connector_gives_up_a_write_at_its_deadline_and_it_never_lands() {
    let schema = Schema::new();
    schema.rows("CREATE SCHEMA @");
    schema.rows("CREATE TABLE @.people AS SELECT 'ada' AS id, 'Ada' AS name");
    let table = Table::new("people", ["id"]).schema(&schema.name).columns(["name"]);
    let database = Postgres::new(&format!("{}?application_name={}", url(), schema.name)).unwrap();
    let (hr, domain) = (SqlConnector::new(database).table("contacts", table), Domain::contacts());
    let read = || hr.read(&Call::new("ada", &domain), &["ada".into()]).unwrap().remove(0);
    let Read::Found(row) = read() else { panic!("the row is missing") };

    let mut other = schema.database.connect().unwrap();
    other.query("BEGIN", &[]).unwrap();
    other.query(&format!("SELECT FROM {}.people FOR UPDATE", schema.name), &[]).unwrap();
    let call = Call::new("ada", &domain).with_time_left(Duration::from_secs(1));
    let error = hr.write(&call, &[Write::update(&row, Patch::from([("name", "Late")]))]).unwrap_err();
    assert!(error.kind() == ErrorKind::Retry && error.to_string().contains("in time"), "{error}");
    let waiting = "SELECT 1 FROM pg_stat_activity WHERE application_name = '@'";
    until("the server dropped the statement", || schema.rows(waiting).is_empty());
    other.query("ROLLBACK", &[]).unwrap();
    assert_eq!(read(), Read::Found(row));
}

#[test]
fn a_bad_address_is_refused_before_a_password_is_asked_for() {
    assert!(Postgres::with_password("no address", || panic!("it was asked for")).is_err());
}
