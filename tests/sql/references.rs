//! References between rows, which each system must get as its own ids.

use hubsync::config::{ElementKey, Field};
use hubsync::sql::{DeltaTable, Table, TimestampColumn};
use hubsync::{Domain, Patch, Record, Value};

use crate::db::Db;
use crate::hr;
use crate::world::World;

on_both!(
    one_report_resolves_and_three_wait_until_their_rows_come,
    managers_reach_the_directory_in_any_order_and_in_a_cycle,
    managers_reach_a_table_with_a_foreign_key_in_any_order_and_in_a_cycle,
    a_manager_who_is_not_known_yet_clears_nothing,
);

fn one_report_resolves_and_three_wait_until_their_rows_come(db: &Db) {
    let domain = Domain::new("user").field("DIRECTS", Field::set(ElementKey::Whole).refers_to("user"));
    let world = World::new(db, hr::managers(db), domain);
    let fields = ["EmployeeID", "LastName", "FirstName", "DIRECTS"];
    let directs = "SELECT STRING_VALUE FROM Lists ORDER BY 1";
    assert_eq!(world.sync().entries(&fields), ["E005|Thorpe|Steven|"]);
    db.run(hr::NEW_REPORT);
    assert_eq!(world.sync().entries(&fields), ["E005|Thorpe|Steven|@E006", "E006|Zeman|Michael|"]);
    assert_eq!(db.rows(directs), ["E001", "E002", "E003", "E006"]);

    let ito = world.directory.add([("EmployeeID", "E007")]);
    let thorpe = world.directory.find("EmployeeID", "E005").unwrap();
    world.directory.edit(thorpe, Patch::new().set("DIRECTS", Value::list([Value::reference(ito)])));
    world.sync();
    assert_eq!(db.rows(directs), ["E001", "E002", "E003", "E007"]);

    db.run("INSERT INTO Employees VALUES ('E002', 'user', 'DeVoe', 'Michael')");
    assert_eq!(
        world.sync().entries(&["EmployeeID", "DIRECTS"]),
        ["E002|", "E005|@E002 @E007", "E006|", "E007|"]
    );
}

/// Tells a story once for each way to find changes.
fn each_way(db: &Db, boss: &str, story: impl Fn(&World)) {
    let table = Table::new("people", ["id"]).columns(["name", "boss"]).page_size(1);
    let timestamp = table.clone().timestamp(TimestampColumn::new("at"));
    for table in [table.clone(), timestamp, table.delta(DeltaTable::new("delta"))] {
        db.run(&format!(
            "CREATE TABLE people (id SERIAL, name text, boss {boss}, at timestamp DEFAULT CURRENT_TIMESTAMP)"
        ));
        story(
            World::new(db, table, Domain::new("user").field("boss", Field::single().refers_to("user")))
                .sync(),
        );
        db.run("DROP TABLE people");
    }
}

const BOSSES: &str = "SELECT p.name, b.name FROM people p LEFT JOIN people b ON b.id = p.boss ORDER BY 1";

fn managers_reach_the_directory_in_any_order_and_in_a_cycle(db: &Db) {
    each_way(db, "integer", |world| {
        db.run("INSERT INTO people (id, name, boss) VALUES (71, 'Ada', 72), (72, 'Bob', 71), (73, 'Cy', 73), (74, 'Di', 75)");
        assert_eq!(world.sync().entries(&["name", "boss"]), ["Ada|@Bob", "Bob|@Ada", "Cy|@Cy", "Di|"]);
        db.run("INSERT INTO people (id, name) VALUES (75, 'Eve')");
        assert_eq!(world.sync().entries(&["name", "boss"])[3..], ["Di|@Eve", "Eve|"]);
    });
}

fn managers_reach_a_table_with_a_foreign_key_in_any_order_and_in_a_cycle(db: &Db) {
    each_way(db, "integer REFERENCES people (id)", |world| {
        for (name, boss) in [("Ada", "Bob"), ("Bob", "Ada"), ("Cy", "Cy"), ("Di", "Eve")] {
            world.directory.put(name, Record::new().with("name", name).with("boss", Value::reference(boss)));
        }
        world.sync();
        assert_eq!(db.rows(BOSSES), ["Ada|Bob", "Bob|Ada", "Cy|Cy", "Di|"]);
        world.directory.put("Eve", [("name", "Eve")]);
        world.sync();
        assert_eq!(db.rows(BOSSES)[3..], ["Di|Eve", "Eve|"]);
    });
}

fn a_manager_who_is_not_known_yet_clears_nothing(db: &Db) {
    each_way(db, "integer", |world| {
        db.run("INSERT INTO people (id, name, boss) VALUES (71, 'Ada', 72), (72, 'Bob', NULL)");
        world.sync();
        db.run("UPDATE people SET boss = 99, at = CURRENT_TIMESTAMP WHERE id = 71");
        assert_eq!(world.sync().entries(&["name", "boss"]), ["Ada|@Bob", "Bob|"]);
        world.directory.edit(world.directory.find("name", "Ada").unwrap(), [("name", "Ada King")]);
        world.sync();
        assert_eq!(db.rows("SELECT name, boss FROM people WHERE id = 71"), ["Ada King|99"]);
        db.run("INSERT INTO people (id, name) VALUES (99, 'Cy')");
        assert_eq!(world.sync().entries(&["name", "boss"]), ["Ada King|@Cy", "Bob|", "Cy|"]);
    });
}
