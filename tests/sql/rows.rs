//! Reading and writing.

use hubsync::sql::{Column, ColumnType, MultiValues, SoftDelete, SqlConnector, Sqlite, Table};
use hubsync::{Connector, DateTime, Decimal, ErrorKind, Outcome, Patch, Read, Record, Value, Write};

use crate::db::{Db, NOTHING, Reader, call, create};

on_both!(
    typed_values_read_back_as_they_were_written,
    a_refused_write_spoils_no_other_in_its_batch,
    keys_come_from_the_database_the_record_or_the_hub,
    an_id_that_the_key_cannot_hold_is_absent,
    numbered_rows_are_paged_in_numeric_order_and_a_repeated_key_is_unreadable,
    a_row_without_a_key_is_reported_until_it_has_one_or_is_deleted,
    a_list_is_written_by_its_differences_and_is_part_of_the_version,
    a_marked_row_is_absent_and_comes_back_under_its_key,
    a_view_can_be_read_and_a_missing_column_is_an_error,
);

fn reader(db: &Db, table: Table) -> Reader {
    Reader::new(&db.connector(table), "hr")
}

fn typed_values_read_back_as_they_were_written(db: &Db) {
    db.run(&format!(
        "CREATE TABLE things (id SERIAL, note text, count bigint, price numeric(12, 2), ratio real, ok boolean,
                              day date, local timestamp, instant timestamptz, photo {}, odd text)",
        db.pick("blob", "bytea")
    ));
    let table = Table::new("things", ["id"])
        .columns(["note", "count", "price", "ratio", "ok", "day", "local", "instant", "photo"])
        .column(Column::new("odd").holds(ColumnType::Boolean));
    let hr = reader(db, table);
    let time = |text: &str| text.parse::<DateTime>().unwrap();
    let fields = Record::new()
        .with("note", "007 O'Neil'); DROP TABLE things; -- \\ 渡辺")
        .with("count", i64::MIN)
        .with("price", "1234.50".parse::<Decimal>().unwrap())
        .with("ratio", "0.000000125".parse::<Decimal>().unwrap())
        .with("ok", false)
        .with("day", time("1815-12-10T00:00:00").local().date())
        .with("local", time("2030-01-31T09:00:00.123456"))
        .with("instant", time("2030-01-31T09:00:00+01:00"))
        .with("photo", Value::Bytes(vec![0, 255, 39].into()))
        .with("odd", true);
    let row = hr.row(&hr.done(create(1, fields.clone())));
    assert_eq!(row.fields, fields.clone().with("instant", time("2030-01-31T08:00:00Z")));
    hr.done(Write::update(&row, fields.diff(&Record::new())));
    assert_eq!(hr.row("1").fields, Record::new());

    db.run("UPDATE things SET odd = 'maybe'");
    assert_eq!(
        hr.read("1"),
        Read::Unreadable(r#"the column "odd" holds "maybe", which is not true or false"#.into())
    );
    assert!(matches!(hr.write(Write::delete(&row)), Outcome::Rejected(_)));
}

fn a_refused_write_spoils_no_other_in_its_batch(db: &Db) {
    db.run(
        "CREATE TABLE people (id SERIAL, name text NOT NULL, age integer,
                              boss integer REFERENCES people (id) DEFERRABLE INITIALLY DEFERRED)",
    );
    let mut hr = reader(db, Table::new("people", ["id"]).columns(["name", "age", "boss"]));
    let named = |name: &str| Record::from([("name", name)]);
    let writes = [
        create(1, named("Ada").with("age", "36")),
        create(2, [("age", 1)]),
        create(3, named("Bob").with("age", "old")),
        create(4, named("Cy").with("boss", Value::reference("999"))),
        create(5, named("Di").with("name", Value::list(["a", "b"]))),
        create(6, named("Eve")),
    ];
    let outcomes = hr.connector.write(&hr.call, &writes).unwrap();
    let are_done = outcomes.iter().map(|outcome| matches!(outcome, Outcome::Done(_)));
    assert_eq!(are_done.collect::<Vec<_>>(), [true, false, false, false, false, true]);
    assert_eq!(outcomes[2], Outcome::Rejected(r#"the column "age" takes a whole number, not "old""#.into()));
    assert_eq!(hr.full_import().len(), 2);
    assert_eq!(db.rows("SELECT name, age FROM people ORDER BY name"), ["Ada|36", "Eve|"]);
}

fn keys_come_from_the_database_the_record_or_the_hub(db: &Db) {
    db.run(
        "CREATE TABLE numbered (id SERIAL, name text DEFAULT 'none', made text UNIQUE);
         CREATE TABLE named (id text, name text);
         CREATE TABLE ours (id uuid PRIMARY KEY, name text)",
    );
    let numbered = Table::new("numbered", ["id"]).columns(["name"]);
    assert_eq!(reader(db, numbered.clone()).done(create(1, Record::new())), "1");
    let keyed = reader(db, numbered.create_key("made"));
    assert_eq!([1, 2, 1].map(|key| keyed.done(create(key, [("name", "Ada")]))), ["2", "3", "2"]);

    let named = reader(db, Table::new("named", ["id"]).columns(["id", "name"]));
    assert_eq!(named.done(create(1, [("id", "ada")])), "ada");
    assert_eq!(
        named.write(create(2, [("id", "ada")])),
        Outcome::Rejected(r#""named" has a row with the key ada already"#.into())
    );
    assert!(matches!(named.write(create(3, [("name", "no key")])), Outcome::Rejected(_)));
    assert_eq!(named.done(Write::update(&named.row("ada"), Patch::from([("id", "countess")]))), "countess");
    assert_eq!(db.rows("SELECT id FROM named"), ["countess"]);

    let ours = reader(db, Table::new("ours", ["id"]).columns(["name"]).client_keys());
    assert_eq!(ours.done(create(0xab, [("name", "Ada")])), "abababab-abab-abab-abab-abababababab");
    assert_eq!(ours.read("not a UUID"), Read::Absent);
}

fn an_id_that_the_key_cannot_hold_is_absent(db: &Db) {
    db.run("CREATE TABLE people (id SERIAL, name text);\n INSERT INTO people VALUES (7, 'Ada')");
    let hr = reader(db, Table::new("people", ["id"]).columns(["name"]));
    for id in ["seven", "007", "99999999999", "7 OR 1=1", "7\0", ""] {
        assert_eq!(hr.read(id), Read::Absent, "{id}");
    }
}

fn numbered_rows_are_paged_in_numeric_order_and_a_repeated_key_is_unreadable(db: &Db) {
    db.run(
        "CREATE TABLE people (id integer, name text);
         INSERT INTO people VALUES (100, 'd'), (9, 'a'), (10, 'b'), (10, 'c'), (NULL, 'no key'), (11, 'e')",
    );
    let mut hr = reader(db, Table::new("people", ["id"]).columns(["name"]).page_size(2));
    assert_eq!(hr.full_import(), ["9 {name: a}", "10 ?", "11 {name: e}", "100 {name: d}", "(no key) ?"]);
    assert_eq!(hr.read("10"), Read::Unreadable(r#"several rows of "people" have this key"#.into()));
}

fn a_row_without_a_key_is_reported_until_it_has_one_or_is_deleted(db: &Db) {
    db.run(
        "CREATE TABLE people (id integer, name text, gone integer);
         INSERT INTO people VALUES (NULL, 'Ada', 0), (NULL, 'Bo', 1)",
    );
    let mut hr =
        reader(db, Table::new("people", ["id"]).columns(["name"]).soft_delete(SoftDelete::flag("gone")));
    assert_eq!(hr.full_import(), ["(no key) ?"]);
    assert!(matches!(hr.read("(no key)"), Read::Unreadable(why) if why.contains("a null in their key")));
    db.run("UPDATE people SET id = 1 WHERE name = 'Ada'");
    assert_eq!(hr.full_import(), ["1 {name: Ada}"]);
    assert_eq!(hr.read("(no key)"), Read::Absent);
}

fn a_list_is_written_by_its_differences_and_is_part_of_the_version(db: &Db) {
    db.run(
        "CREATE TABLE people (id SERIAL, name text);
         CREATE TABLE lists (person integer REFERENCES people (id), attribute text, value text, number integer, since text);
         INSERT INTO people (name) VALUES ('Ada');
         INSERT INTO lists VALUES (1, 'MAIL', 'a@x', NULL, '1843'), (1, 'mail', 'b@x', NULL, NULL), (1, 'other', 'z', NULL, NULL)",
    );
    let lists = MultiValues::new("lists", "attribute", "value").key(["person"]).attribute("mail", "emails");
    let lists = lists.attribute_in("room", Column::new("number").field("rooms"));
    let hr = reader(db, Table::new("people", ["id"]).columns(["name"]).multi_values(lists));
    let emails = Value::list([Value::from("a@x"), Value::labelled("c@x", "home")]);
    hr.done(Write::update(&hr.row("1"), Patch::new().set("emails", emails).set("rooms", Value::list([4]))));
    assert_eq!(
        db.rows("SELECT attribute, value, number, since FROM lists ORDER BY lower(attribute), value"),
        ["MAIL|a@x||1843", "mail|c@x||", "other|z||", "room||4|"]
    );
    let stale = hr.row("1");
    db.run("DELETE FROM lists WHERE attribute = 'room'");
    assert_eq!(hr.write(Write::delete(&stale)), Outcome::Mismatch);
    hr.done(Write::delete(&hr.row("1")));
    assert_eq!(db.rows("SELECT attribute FROM lists"), NOTHING);
}

fn a_marked_row_is_absent_and_comes_back_under_its_key(db: &Db) {
    let marks = [
        ("boolean NOT NULL", SoftDelete::flag("gone")),
        ("integer", SoftDelete::flag("gone")),
        ("timestamp", SoftDelete::time("gone")),
        ("text NOT NULL", SoftDelete::status("gone", "active", "left")),
    ];
    for (kind, mark) in marks {
        db.run(&format!("CREATE TABLE people (id text PRIMARY KEY, name text, title text, gone {kind})"));
        let mut hr =
            reader(db, Table::new("people", ["id"]).columns(["id", "name", "title"]).soft_delete(mark));
        let row = hr.row(&hr.done(create(1, [("id", "a"), ("name", "Ada"), ("title", "Countess")])));
        hr.done(Write::delete(&row));
        assert_eq!((hr.read("a"), hr.full_import()), (Read::Absent, vec![]));
        assert_eq!(hr.write(Write::update(&row, Patch::from([("name", "x")]))), Outcome::Gone);
        assert_eq!(db.rows("SELECT name FROM people"), ["Ada"]);
        hr.done(create(2, [("id", "a"), ("name", "Eve")]));
        assert_eq!(hr.full_import(), ["a {id: a, name: Eve}"]);
        db.run("DROP TABLE people");
    }
}

fn a_view_can_be_read_and_a_missing_column_is_an_error(db: &Db) {
    db.run(
        "CREATE TABLE people (id SERIAL, name text);
         INSERT INTO people (name) VALUES ('Ada');
         CREATE VIEW loud AS SELECT id + 100 AS id, upper(name) AS name FROM people",
    );
    let table = Table::new("loud", ["id"]).columns(["name"]);
    assert_eq!(reader(db, table.clone()).row("101").fields, Record::from([("name", "ADA")]));
    let error = db.connector(table.columns(["title"])).list(&call("hr"), None).unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string()),
        (ErrorKind::Misconfigured, r#""loud" lacks the column "title""#.into())
    );
}

#[test]
fn a_missing_file_is_an_error_and_is_not_made() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("missing.db");
    assert_eq!(Sqlite::open(&path).unwrap_err().kind(), ErrorKind::Misconfigured);
    assert!(!path.exists());
}

#[test]
fn a_target_chooses_among_the_tables_that_were_given_and_names_no_other() {
    let db = Db::sqlite();
    db.run("CREATE TABLE old (id text, name text);\n INSERT INTO old VALUES ('a', 'Ada')");
    let connector =
        SqlConnector::new(db).table_at("user", "archive", Table::new("old", ["id"]).columns(["name"]));
    assert_eq!(connector.folders(&call("hr")).unwrap(), [hubsync::Folder::new("archive", "old")]);
    assert_eq!(connector.list(&call("hr").with_target("archive"), None).unwrap().rows.len(), 1);
    assert_eq!(
        connector.list(&call("hr").with_target("old"), None).unwrap_err().kind(),
        ErrorKind::Misconfigured
    );
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn a_write_waits_for_an_edit_in_progress_and_does_not_overwrite_it() {
    use hubsync::sql::Driver;
    let db = Db::postgres();
    db.run("CREATE TABLE people (id SERIAL, name text);\n INSERT INTO people (name) VALUES ('Ada')");
    let hr = reader(&db, Table::new("people", ["id"]).columns(["name"]));
    let write = Write::update(&hr.row("1"), Patch::from([("name", "ours")]));
    let mut user = db.connect().unwrap();
    user.query("BEGIN", &[]).unwrap();
    user.query("UPDATE people SET name = 'theirs'", &[]).unwrap();
    let blocked =
        "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| hr.write(write));
        while !writing.is_finished() && user.query(blocked, &[]).unwrap().is_empty() {}
        user.query("COMMIT", &[]).unwrap();
        assert_eq!(writing.join().unwrap(), Outcome::Mismatch);
    });
    assert_eq!(db.rows("SELECT name FROM people"), ["theirs"]);
}
