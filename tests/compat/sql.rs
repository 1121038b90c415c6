//! The connector for tables, through a driver of one's own.

use std::error::Error;
use std::time::Duration;

use hubsync::sql::{
    Column, ColumnType, Connection, DeltaTable, Dialect, Driver, MultiValues, Postgres, SoftDelete,
    SqlConnector, SqlValue, Sqlite, Table, TimestampColumn,
};
use hubsync::{AdapterError, Domain, Hub, MemoryStore, User};

struct Pool(Sqlite);

struct Lent<'a>(Box<dyn Connection + 'a>);

impl Driver for Pool {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn connect(&self) -> Result<Box<dyn Connection + '_>, AdapterError> {
        Ok(Box::new(Lent(self.0.connect()?)))
    }
}

impl Connection for Lent<'_> {
    fn query(&mut self, sql: &str, parameters: &[SqlValue]) -> Result<Vec<Vec<SqlValue>>, AdapterError> {
        self.0.query(sql, parameters)
    }
}

#[test]
fn a_table_with_triggers_syncs_with_one_with_timestamps() -> Result<(), Box<dyn Error>> {
    let db = Sqlite::in_memory()?;
    db.execute("CREATE TABLE staff (id INTEGER PRIMARY KEY AUTOINCREMENT, name, title, tenant, gone)")?;
    db.execute("CREATE TABLE lists (id, tenant, attribute, value)")?;
    db.execute("CREATE TABLE people (id TEXT PRIMARY KEY, full_name, title, stamp INTEGER)")?;
    let staff = (Table::new("staff", ["id"]).schema("main").field("name", "full_name"))
        .column(Column::new("title").field("title").holds(ColumnType::Text))
        .multi_values(MultiValues::new("lists", "attribute", "value").key(["id"]).attribute("mail", "emails"))
        .scope("tenant")
        .soft_delete(SoftDelete::flag("gone"))
        .delta(DeltaTable::new("changes").ordered_by(["change_id"]).change_type("op"))
        .page_size(10);
    let stamp = TimestampColumn::new("stamp").overlap(Duration::from_secs(5));
    let people = Table::new("people", ["id"]).columns(["full_name", "title"]).client_keys().timestamp(stamp);
    let hr = SqlConnector::new(Pool(db.clone())).table("contacts", staff);
    assert!(!hr.trigger_statements()?.is_empty());
    hr.install_triggers()?;
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .connector("hr", hr)
        .connector("crm", SqlConnector::new(db.clone()).table("contacts", people))
        .build()?;
    hub.add_user(User::new("ada").account("hr", "ada").account("crm", "ada"))?;
    db.execute("INSERT INTO staff (name, tenant, gone) VALUES ('Charles Babbage', 'ada', 0)")?;
    assert!(hub.sync("ada")?.is_in_step());
    assert_eq!(db.execute("SELECT full_name FROM people")?, [[SqlValue::from("Charles Babbage")]]);
    Ok(())
}

#[test]
fn postgres_refuses_a_bad_address_before_it_connects() {
    assert!(Postgres::new("no address").is_err());
}
