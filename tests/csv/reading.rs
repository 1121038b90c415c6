use hubsync::Read;
use hubsync::csv::{Column, ColumnType, DateOrder, DecimalMark, Layout};

use crate::{File, names, typed, utf16};

/// What the cells of one column read as.
fn column(layout: Layout, cells: &[&str]) -> Vec<String> {
    let rows: String = cells.iter().enumerate().map(|(at, cell)| format!("{at}\t{cell}\n")).collect();
    let rows = File::new(layout, format!("id\tx\n{rows}")).rows();
    rows.iter().map(|row| row.splitn(3, ' ').last().unwrap().to_owned()).collect()
}

fn each_alone(kind: ColumnType, cases: &[(&str, &str)]) {
    for (cell, expected) in cases {
        assert_eq!(column(typed(kind), &[cell]), [*expected], "{cell}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let plain = "id,name\n007,Zoë\n2,\"a, b\"\n";
    let forms: [Vec<u8>; 18] = [
        format!("```csv\n{plain}```\n").into(),
        "id,name,pay\n007,Zoë,1\n2,\"a, b\",2\nTotal,,3\n".into(),
        plain.into(),
        "id;name\r\n007;Zoë\r\n2;a, b".into(),
        "id\tname\r007\tZoë\r2\ta, b\r".into(),
        "id|name\r\r\n007|Zoë\n2|a, b\r\n\u{1a}".into(),
        format!("\u{feff}{plain}").into(),
        utf16(&format!("\u{feff}{plain}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{plain}"), u16::to_be_bytes),
        utf16(plain, u16::to_le_bytes),
        utf16(plain, u16::to_be_bytes),
        b"id,name\n007,Zo\xeb\n2,\"a, b\"\n".into(),
        " NAME ,notes, ID,\nZoë ,x, 007,\n \"a, b\" ,,2,\n".into(),
        "Staff, by id; 2030\n\n;;\nid;name\n\n007;Zoë\n;\n# a note\n2;a, b\n\n".into(),
        "sep=;\n\"id\";\"name\"\n\"007\";\"Zoë\"\n\"2\";\"a, b\"\n".into(),
        "id,name\n=\"007\",Zoë\n2,\"a, b\"\n".into(),
        "id,name\n007,Zoë\n\u{feff}id,name\n2,\"a, b\"\n".into(),
        "id,name,pay\n007,Zoë\n2,\"a, b\",5\n,,5\n".into(),
    ];
    for form in forms {
        assert_eq!(
            File::new(names(), &form).rows(),
            ["007 name: Zoë", "2 name: a, b"],
            "{}",
            form.escape_ascii()
        );
    }
}

#[test]
fn quotes_are_read_as_written_or_as_typed() {
    let file = File::new(
        names(),
        "id,name\r\n1,\"say \"\"hi\"\"\r\ntwice\"\r\n2,5\" disk\r\n3,\"Big\" Al\r\n4,\" x \"\r\n",
    );
    assert_eq!(
        file.rows(),
        [r#"1 name: say "hi"\ntwice"#, "2 name: 5\" disk", "3 name: \"Big\" Al", "4 name:  x "]
    );
}

#[test]
fn a_file_that_cannot_be_trusted_is_an_error_and_never_empty_or_cleared() {
    let cases: [(&[u8], &str); 10] = [
        (b"", r#"is empty; it needs the columns ["id", "name"]"#),
        (b"1,Ada\n", r#"has no header row; it needs the columns ["id", "name"]"#),
        (b"id,nome\n1,Ada\n", r#"lacks the column "name"; its header row has ["id", "nome"]"#),
        (b"id,Name,NAME\n", r#"has the column "name" more than once"#),
        (b"id,name\n1,\"Ada\n2,Bob\n", "has a quote that is never closed in row 2"),
        (b"id,name\n1,\"Ada\n2,\"Bob\"\n", "has a quote that does not close at the end of a cell in row 2"),
        (b"id,name\n1,Zo\xc3\xab\n2,Zo\xeb\n", "is not UTF-8 text at line 3"),
        (b"id,name\n1,Ada\0\0\0\0", "has a NUL character at line 2"),
        (b"id,name\n1,\xc8\xe2\xe0\xed\n", "is in none of UTF-8, UTF-16 and Windows-1252"),
        (b"PK\x03\x04", "is a workbook or an archive; save it as CSV"),
    ];
    for (bytes, expected) in cases {
        let refusal = File::new(names(), bytes).refusal();
        assert!(refusal.starts_with(expected), "{refusal}");
    }
    let wide = format!("id,name\n{}", ",".repeat(20_000));
    assert_eq!(File::new(names(), wide).refusal(), "has more than 16,384 columns in row 2");
}

#[test]
fn western_names_are_not_taken_for_a_neighbouring_code_page() {
    let cases: [(&[u8], &str); 3] = [(b"H\xe9l\xe8ne", "Hélène"), (b"Ana\xefs", "Anaïs"), (b"\xa35", "£5")];
    for (bytes, name) in cases {
        let file = File::new(names(), [b"id,name\n1,", bytes, b"\n"].concat());
        assert_eq!(file.rows(), [format!("1 name: {name}")]);
    }
}

#[test]
fn another_encoding_can_be_named() {
    assert_eq!(
        File::new(names().encoding("windows-1251"), b"id,name\n1,\xc8\xe2\xe0\xed\n").rows(),
        ["1 name: Иван"]
    );
}

#[test]
fn a_file_saved_again_as_utf8_is_not_read_in_the_encoding_that_was_named() {
    assert_eq!(File::new(names().encoding("windows-1251"), "id,name\n1,Иван\n").rows(), ["1 name: Иван"]);
}

#[test]
fn a_bad_row_is_reported_by_number_and_spoils_no_other() {
    let file = File::new(names(), "name,id,x\nAda,1,\nBob,,\nCy,2,\nDi,2,\nEve, Jr,3,x\nFay,4");
    assert_eq!(
        file.rows(),
        [
            "1 name: Ada",
            r#"(row 3) ! row 3 has no key; fill in ["id"]"#,
            "2 ! rows 4 and 5 have the same key",
            "Jr ! row 6 has more cells than the header; quote any that holds ','",
            "4 ! row 7 seems to be cut short; if it is whole, end it with a line break",
        ]
    );
    assert!(matches!(file.read("3"), Read::Unreadable(_)), "a key that slipped is no deleted row");
    assert_eq!(file.read("5"), Read::Absent);
}

#[test]
fn a_row_that_comes_to_look_like_a_total_is_not_taken_for_deleted() {
    let file = File::new(names(), "id,name,staff\nTotal,Paris,9\n");
    assert_eq!(file.rows(), ["Total name: Paris"]);
    file.save("id,name,staff\nTotal,,9\n");
    let reason = "row 2 looks like a note or a row of totals, which is not synced";
    assert_eq!((file.rows(), file.read("Total")), (vec![], Read::Unreadable(reason.into())));
}

#[test]
fn numbers_are_read_with_either_mark_and_any_grouping() {
    each_alone(
        ColumnType::Decimal,
        &[
            ("1234,5", "1234.5"),
            ("1.234,50", "1234.50"),
            ("1,234.50", "1234.50"),
            ("1\u{202f}234,5", "1234.5"),
            ("1'234.5", "1234.5"),
            ("12,34,567", "1234567"),
            ("0,125", "0.125"),
            ("-.5", "-0.5"),
            ("-$15.25", "-15.25"),
            ("15,25 €", "15.25"),
            ("(12.5)", "-12.5"),
            ("1.25E+3", "1250"),
            ("1,5e-3", "0.0015"),
            ("1.2.3", r#"cell B2 ("x") holds "1.2.3", which is not a number"#),
        ],
    );
    each_alone(
        ColumnType::Integer,
        &[("007", "7"), ("12,0", "12"), ("1 000", "1000"), ("1,200", "1200"), ("1.200", "1200")],
    );
}

#[test]
fn an_ambiguous_number_needs_a_neighbour_or_the_setting() {
    let doubt = r#"cell B2 ("x") holds "1.234", which could have a fraction or thousands; say which with `Layout::decimal_mark`"#;
    let layout = || typed(ColumnType::Decimal);
    assert_eq!(column(layout(), &["1.234"]), [doubt]);
    assert_eq!(column(layout(), &["1.234", "2,5"]), ["1234", "2.5"]);
    assert_eq!(column(layout(), &["1.234", "2,5", "2.5"])[0], doubt);
    assert_eq!(column(layout().decimal_mark(DecimalMark::Point), &["1.234", "1,234"]), ["1.234", "1234"]);
}

#[test]
fn dates_and_times_are_read_as_spreadsheets_write_them() {
    let forms = [
        "2030-02-01",
        "2030/2/1",
        "01.02.2030",
        "1 Feb 2030",
        "February 1, 2030",
        "20300201",
        "2030-02-01 00:00:00",
    ];
    each_alone(ColumnType::Date, &forms.map(|form| (form, "2030-02-01")));
    each_alone(
        ColumnType::DateTime,
        &[
            ("1/31/2030 9:05 PM", "2030-01-31T21:05:00"),
            ("31.01.2030 09:05:01,5", "2030-01-31T09:05:01.500"),
            ("2030-01-31 09:05:00 +0100", "2030-01-31T09:05:00+01:00"),
            ("2030-01-31T09:05:00+0000", "2030-01-31T09:05:00Z"),
            ("2030-01-31T09:05:00[Europe/Berlin]", "2030-01-31T09:05:00[Europe/Berlin]"),
            ("2030-01-31T09:05Z", "2030-01-31T09:05:00Z"),
            (
                "1/2/30",
                r#"cell B2 ("x") holds "1/2/30", which leaves its century open; write the year in full"#,
            ),
            ("2030-02-30", r#"cell B2 ("x") holds "2030-02-30", which is not a date such as 2030-01-31"#),
        ],
    );
}

#[test]
fn an_ambiguous_date_gets_a_message_that_names_the_cell_and_the_setting() {
    let doubt = r#"cell B2 ("x") holds "01/02/2030", which could have its day or its month first; say which with `Layout::date_order`"#;
    let layout = || typed(ColumnType::Date);
    assert_eq!(column(layout(), &["01/02/2030", "03/03/2030"]), [doubt, "2030-03-03"]);
    assert_eq!(column(layout(), &["01/02/2030", "01/13/2030"]), ["2030-01-02", "2030-01-13"]);
    assert_eq!(column(layout(), &["01/02/2030", "01/13/2030", "13/01/2030"])[0], doubt);
    assert_eq!(column(layout().date_order(DateOrder::DayFirst), &["01/02/2030"]), ["2030-02-01"]);
}

#[test]
fn a_cell_can_be_a_list_or_a_flag() {
    assert_eq!(column(Layout::key_column("id").column(Column::new("x").list(';')), &["a; b;"]), ["[a, b]"]);
    assert_eq!(column(typed(ColumnType::Boolean), &["TRUE", "no", "1"]), ["true", "false", "true"]);
}

#[test]
fn a_date_order_that_the_column_belies_is_not_used() {
    let read = column(typed(ColumnType::Date).date_order(DateOrder::DayFirst), &["01/02/2030", "01/13/2030"]);
    assert!(read[0].ends_with("dates that are in the other order") && read[1] == "2030-01-13", "{read:?}");
}
