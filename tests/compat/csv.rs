//! CSV files.

use std::error::Error;
use std::fs;

use hubsync::csv::{self, Column, ColumnType, CsvConnector, DateOrder, DecimalMark, Layout};
use hubsync::{Call, Connector, Domain, Read, Value};

#[test]
fn a_layout_reads_typed_columns() -> Result<(), Box<dyn Error>> {
    let (root, domain) = (tempfile::tempdir()?, Domain::new("parts"));
    let path = root.path().join("parts.csv");
    fs::write(&path, b"Shop;Code;Name;Tags;Count;Price;Sold;Made;Seen\nB;7;\xa3;x|y;3;1,250;yes;01/02/2030;2030-01-31 09:00\n")?;
    let layout = Layout::key_fields(["Shop", "Code"])
        .columns(["Shop", "Code"])
        .field("Name", "name")
        .column(Column::new("Tags").field("tags").holds(ColumnType::Text).list('|'))
        .column(Column::new("Count").holds(ColumnType::Integer))
        .column(Column::new("Price").holds(ColumnType::Decimal))
        .column(Column::new("Sold").holds(ColumnType::Boolean))
        .column(Column::new("Made").holds(ColumnType::Date))
        .column(Column::new("Seen").holds(ColumnType::DateTime))
        .date_order(DateOrder::DayFirst)
        .decimal_mark(DecimalMark::Comma)
        .encoding("windows-1250");
    assert_ne!(layout, layout.clone().date_order(DateOrder::MonthFirst).decimal_mark(DecimalMark::Point));
    assert_eq!(csv::headers(&path, Some("windows-1250"), |header| header == "Code")?.len(), 9);

    let sheet = CsvConnector::new().file("parts", path, layout);
    let reads = sheet.read(&Call::new("me", &domain), &["B+7".into()])?;
    let [Read::Found(row)] = &reads[..] else { return Err(format!("{reads:?}").into()) };
    assert_eq!(
        (row.fields.text("name"), row.fields.get("tags")),
        (Some("Ł"), Some(&Value::list(["x", "y"])))
    );
    let shown = ["Count", "Price", "Sold", "Made"].map(|field| row.fields.get(field).map(Value::to_string));
    assert_eq!(shown.map(Option::unwrap_or_default), ["3", "1.250", "true", "2030-02-01"]);
    Ok(())
}

#[test]
fn each_account_can_be_given_a_file() -> Result<(), Box<dyn Error>> {
    let (root, domain) = (tempfile::tempdir()?, Domain::new("parts"));
    for (account, layout, header) in
        [("keyed", Layout::key_column("Id"), "Id,Name"), ("keyless", Layout::recognised_by(["Name"]), "Name")]
    {
        let sheets = CsvConnector::default().file_per_account("parts", root.path(), layout.columns(["Name"]));
        sheets.create(&Call::new(account, &domain))?;
        assert_eq!(
            fs::read_to_string(root.path().join(format!("{account}.csv")))?,
            format!("\u{feff}{header}\r\n")
        );
    }
    Ok(())
}

#[test]
fn settings_have_names() -> Result<(), Box<dyn Error>> {
    let settings = (ColumnType::DateTime, DateOrder::DayFirst, DecimalMark::Comma);
    assert_eq!(settings, serde_json::from_str(r#"["date_time", "day_first", "comma"]"#)?);
    assert_eq!(serde_json::to_string(&ColumnType::default())?, r#""text""#);
    Ok(())
}
