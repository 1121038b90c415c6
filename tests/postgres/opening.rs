//! Making the schema, and what is found in its place.

use std::sync::Barrier;
use std::thread;

use hubsync::postgres::PostgresStore;
use hubsync::store::StoreErrorKind;
use hubsync::{Error, User};

use crate::schema::{Schema, Systems, url};

#[track_caller]
fn fails(result: Result<PostgresStore, hubsync::store::StoreError>, kind: StoreErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
}

fn store_error<T: std::fmt::Debug>(result: Result<T, Error>) -> StoreErrorKind {
    let Err(Error::Store(error)) = result else { panic!("{result:?}") };
    error.kind()
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn workers_that_start_together_make_one_schema() {
    for _ in 0..3 {
        let (schema, start) = (&Schema::new(), &Barrier::new(8));
        thread::scope(|scope| {
            for n in 0..8 {
                scope.spawn(move || {
                    start.wait();
                    Systems::default().hub(schema.open()).add_user(User::new(n.to_string())).unwrap();
                });
            }
        });
        assert_eq!(schema.rows("SELECT count(*) FROM @.users"), ["8"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_role_needs_only_an_empty_schema_and_may_be_given_its_password_late() {
    let schema = Schema::new();
    schema.rows("CREATE ROLE @ LOGIN PASSWORD 'token'");
    let address = format!("postgresql://{}@{}", schema.name, url().split_once('@').unwrap().1);
    let open = |password: &'static str| schema.options().password(move || Ok(password.into())).open(&address);
    fails(open("wrong"), StoreErrorKind::Refused, "password authentication failed");
    let no_token = schema.options().password(|| Err("the vault is shut".into())).open(&address);
    fails(no_token, StoreErrorKind::Unavailable, "the vault is shut");
    fails(open("token"), StoreErrorKind::Refused, "permission denied");

    schema.rows("CREATE SCHEMA @ AUTHORIZATION @");
    let systems = Systems::default();
    let hub = systems.hub(open("token").unwrap());
    let [_, phone] = systems.add(&hub, "ada", 2);
    hub.sync("ada").unwrap();
    assert_eq!(phone.len(), 2);
    schema.rows("DROP OWNED BY @");
    schema.rows("DROP ROLE @");
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn another_programs_schema_is_left_alone() {
    let schema = Schema::new();
    schema.rows("CREATE SCHEMA @");
    schema.rows("CREATE TABLE @.invoices ()");
    fails(schema.options().open(&url()), StoreErrorKind::Refused, "a schema of its own");
    assert_eq!(schema.rows("SELECT tablename::text FROM pg_tables WHERE schemaname = '@'"), ["invoices"]);
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn once_a_later_release_has_migrated_no_store_opens_and_an_open_one_commits_nothing() {
    let (schema, systems) = (Schema::new(), Systems::default());
    let hub = systems.hub(schema.open());
    let [_, phone] = systems.add(&hub, "ada", 1);
    schema.rows("UPDATE @.data_format SET version = 99");
    fails(schema.options().open(&url()), StoreErrorKind::TooNew, "format 99");
    assert_eq!((store_error(hub.sync("ada")), phone.len()), (StoreErrorKind::TooNew, 0));
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn damage_is_named_and_one_users_does_not_stop_another() {
    let (schema, systems) = (Schema::new(), Systems::default());
    let hub = systems.hub(schema.open());
    systems.add(&hub, "ada", 1);
    hub.sync("ada").unwrap();
    schema.rows("UPDATE @.data_entries SET document = left(document, 20)");
    assert_eq!(store_error(hub.records("ada", "contacts").next().unwrap()), StoreErrorKind::Corrupt);
    systems.add(&hub, "bob", 1);
    assert!(hub.sync("bob").unwrap().is_in_step());
    schema.rows("DROP TABLE @.data_ledgers CASCADE");
    assert_eq!(store_error(hub.sync("bob")), StoreErrorKind::Corrupt);
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn removing_a_user_empties_every_table() {
    let (schema, systems) = (Schema::new(), Systems::default());
    let hub = systems.hub(schema.open());
    systems.add(&hub, "ada", 3);
    hub.sync("ada").unwrap();
    assert_eq!(store_error(hub.add_user(User::new("x".repeat(1025)))), StoreErrorKind::Refused);
    hub.remove_user("ada").unwrap();
    let mut tables = schema.rows("SELECT tablename::text FROM pg_tables WHERE schemaname = '@'");
    tables.retain(|table| !schema.rows(&format!("SELECT 1 FROM @.{table}")).is_empty());
    assert_eq!(tables, ["data_format"]);
}

#[test]
fn bad_options_are_refused_before_anything_is_sent() {
    let (options, refused) = (PostgresStore::options, StoreErrorKind::Refused);
    for name in ["", "Sync", "pg_sync", "a\"; DROP SCHEMA b", &"a".repeat(64)] {
        fails(options().schema(name).open(""), refused, "cannot be the schema");
    }
    fails(options().max_connections(0).open(""), refused, "more than zero");
    fails(options().open("state.db"), refused, "address is not valid");
}
