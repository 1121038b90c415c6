//! Tables that are read with serde.

use hubsync::Record;
use hubsync::sql::Table;

use crate::db::{Db, Reader};

const STOCK: &str = r#"name = "stock"
    key = ["id"]
    scope = "owner"
    columns = [{ name = "code", field = "sku" }]
    soft_delete = { flag = "gone" }
"#;

#[test]
fn a_table_from_a_configuration_is_synced_as_it_says() {
    let db = Db::sqlite();
    db.run("CREATE TABLE stock (id text PRIMARY KEY, owner text, code text, gone boolean)");
    db.run("INSERT INTO stock VALUES ('1', 'ada', '007', false), ('2', 'ada', '008', true)");
    let shop = Reader::new(&db.connector(toml::from_str(STOCK).unwrap()), "ada");
    assert_eq!(shop.row("1").fields, Record::from([("sku", "007")]));
    assert_eq!(shop.read("2"), hubsync::Read::Absent);
}

/// The state has its hash, so another spelling would make every table start afresh.
#[test]
fn a_tables_location_keeps_its_spelling() {
    let table: Table = toml::from_str(STOCK).unwrap();
    assert_eq!(table.location_in("shop.db"), r#"["shop.db",null,"stock",["id"],"owner",null]"#);
}

#[test]
fn a_length_of_time_needs_a_unit_and_is_not_zero() {
    let read = |span| {
        toml::from_str::<Table>(&format!(
            "{STOCK}changes.timestamp = {{ column = 'at', overlap = '{span}' }}"
        ))
    };
    assert!(read("90s").is_ok() && read("1h 30m").is_ok());
    for span in ["90", "0s", "soon"] {
        assert!(read(span).unwrap_err().message().contains("not a length of time"), "{span}");
    }
}
