//! Erasing a person, and moving to another store.

use std::process::Command;

use hubsync::{MemoryStore, store};

use crate::schema::{Schema, Systems, person, url};

#[test]
#[ignore = "needs PostgreSQL"]
fn after_an_erasure_the_persons_values_are_not_in_a_dump() {
    let (schema, systems) = (Schema::new(), Systems::default());
    let hub = systems.hub(schema.open());
    let [crm, phone] = systems.add(&hub, "ada", 20);
    let secrets = ["Mary Somerville", "first secret", "second secret", "a value that lost"];
    let found = || {
        let dump = Command::new("pg_dump").args(["--schema", &schema.name, &url()]).output().unwrap();
        let dump = String::from_utf8(dump.stdout).unwrap();
        let hex = |text: &str| String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
        let has = |text: &str| dump.contains(text) || dump.contains(&hex(text));
        assert!(has("Person 7"));
        secrets.map(has)
    };
    let row = crm.add([("full_name", secrets[0]), ("note", secrets[1])]);
    hub.sync("ada").unwrap();
    crm.edit(&row, [("note", secrets[2])]);
    phone.edit(phone.find("full_name", secrets[0]).unwrap(), [("note", secrets[3])]);
    hub.sync("ada").unwrap();
    assert_eq!(found(), [true; 4]);

    hub.erase("ada", hub.record_of_row("ada", "crm", "contacts", &row).unwrap().unwrap().id).unwrap();
    assert_eq!(found(), [false; 4]);
    assert!(hub.sync("ada").unwrap().is_in_step());
    assert_eq!((found(), crm.len(), phone.len()), ([false; 4], 20, 20));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_is_moved_to_postgresql_and_back_and_syncing_goes_on() {
    let (schema, systems, first) = (Schema::new(), Systems::default(), MemoryStore::new());
    let [crm, phone] = systems.add(&systems.hub(first.clone()), "ada", 20);
    systems.hub(first.clone()).sync("ada").unwrap();
    crm.remove(crm.find("uid", "uid-1").unwrap());
    assert_eq!(store::copy(&first, &schema.open()).unwrap().entries, 20);
    assert!(systems.hub(schema.open()).sync("ada").unwrap().is_in_step());

    #[cfg(feature = "sqlite")]
    let last = hubsync::sqlite::SqliteStore::options().in_memory().unwrap();
    #[cfg(not(feature = "sqlite"))]
    let last = MemoryStore::new();
    phone.remove(phone.find("uid", "uid-2").unwrap());
    phone.add(person(20));
    assert_eq!(store::copy(&schema.open(), &last).unwrap().users, 1);
    assert!(systems.hub(last).sync("ada").unwrap().is_in_step());
    assert_eq!((crm.len(), phone.len(), crm.find("uid", "uid-2")), (19, 19, None));
}
