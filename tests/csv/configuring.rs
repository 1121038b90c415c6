//! Layouts and options that are read with serde.

use hubsync::csv::{Column, ColumnType, CsvOptions, DateOrder, DecimalMark, Layout};

#[test]
fn a_layout_reads_as_its_methods_build_it() {
    let text = r#"key_column = "Id"
        decimal_mark = "comma"
        columns = [{ name = "Name" }, { name = "Sizes", field = "sizes", holds = "decimal", list = ";" }]"#;
    let options: CsvOptions = toml::from_str("date_order = 'day_first'\nencoding = 'latin2'").unwrap();
    let sizes = Column::new("Sizes").field("sizes").holds(ColumnType::Decimal).list(';');
    let built = Layout::key_column("Id").columns(["Name"]).column(sizes).decimal_mark(DecimalMark::Comma);
    assert_eq!(
        toml::from_str::<Layout>(text).unwrap().options(options),
        built.date_order(DateOrder::DayFirst).encoding("latin2")
    );
}

#[test]
fn a_layout_needs_one_kind_of_key_and_no_unknown_setting() {
    for (text, why) in [
        ("columns = []", "exactly one of"),
        ("key_column = 'a'\nkey_fields = ['b']\ncolumns = []", "exactly one of"),
        ("key_colum = 'a'\ncolumns = []", "unknown field `key_colum`"),
    ] {
        let error = toml::from_str::<Layout>(text).unwrap_err();
        assert!(error.message().contains(why), "{error}");
    }
}
