//! What an administrator sees.

use hubsync::MemoryConnector;
use hubsync::host::ManualClock;
use hubsync::sql::Driver;

use crate::schema::{Schema, Systems, person, url};

const VIEWS: [&str; 6] = ["accounts", "contexts", "history", "links", "marks", "users"];

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn the_views_show_what_is_stored_and_cannot_be_written() {
    let (schema, clock) = (Schema::new(), ManualClock::new("2030-01-31T09:00:00Z".parse().unwrap()));
    let systems =
        Systems { phone: MemoryConnector::new().rejects(|_| Some("full".into())), ..Systems::default() };
    let store = schema.options().clock(clock.clone()).open(&url()).unwrap();
    let hub = systems.builder(store).clock(clock).build().unwrap();
    systems.add(&hub, "zoë", 0)[0].put("row\0", person(1));
    let session = hub.sync("zoë").unwrap().session;
    systems.add(&hub, "bob", 0);

    let (now, soon) = ("'2030-01-31T09:00:00Z'", "'2030-01-31T09:01:00Z'");
    let view = |query: &str| schema.rows(&format!("SELECT v::text FROM (SELECT {query}) v ORDER BY 1"));
    assert_eq!(
        view(&format!("user_id, state, last_sync = {now} FROM @.users")),
        ["(bob,ended,)", "(zoë,ended,t)"]
    );
    assert_eq!(view("* FROM @.accounts WHERE connector = 'crm'"), ["(bob,crm,bob)", "(zoë,crm,zoë)"]);
    assert_eq!(view(&format!("user_id, scope, times, marked = {now} FROM @.marks")), ["(bob,*,1,t)"]);
    assert_eq!(
        view("connector, domain, level FROM @.contexts"),
        ["(crm,contacts,full)", "(phone,contacts,full)"]
    );
    assert_eq!(
        view(&format!("connector, row_id, status, error, due = {soon} FROM @.links")),
        [r#"(crm,"row\\000","in step",,)"#, "(phone,,failing,full,t)"]
    );
    let history = view(&format!("session_id, ended = {now}, taken, written, waiting FROM @.history"));
    assert_eq!(history, [format!("({session},t,1,0,1)")]);

    for view in VIEWS {
        schema.rows(&format!("SELECT v::text FROM @.{view} v"));
        let error = schema.database.execute(&format!("DELETE FROM {}.{view}", schema.name)).unwrap_err();
        assert!(error.to_string().contains("cannot delete from view"), "{error}");
    }
}

#[cfg(feature = "sqlite")]
#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn the_views_and_their_columns_are_those_of_sqlite() {
    let (schema, directory) = (Schema::new(), tempfile::tempdir().unwrap());
    let path = directory.path().join("state.db");
    drop((schema.open(), hubsync::sqlite::SqliteStore::open(&path).unwrap()));
    let sqlite = rusqlite::Connection::open(path).unwrap();
    let sql = "SELECT substr(v.name, 9) || '|' || c.name FROM sqlite_master v, pragma_table_info(v.name) c
        WHERE v.type = 'view' ORDER BY v.name, c.cid";
    let mut statement = sqlite.prepare(sql).unwrap();
    let theirs: Vec<String> =
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let ours = schema.rows(
        "SELECT table_name::text, column_name::text FROM information_schema.columns
        WHERE table_schema = '@' AND table_name NOT LIKE 'data%' ORDER BY table_name, ordinal_position",
    );
    assert_eq!(ours, theirs);
}
