use std::fs;

use hubsync::csv::{Column, ColumnType, CsvConnector, Layout};
use hubsync::{Call, Connector, Decimal, ErrorKind, Outcome, Patch, Value, Write};

use crate::{File, call, create, names, typed, utf16};

const KEY: &str = "01010101-0101-0101-0101-010101010101";

fn set(file: &File, id: &str, field: &str, value: impl Into<Value>) -> Outcome {
    file.write(Write::update(&file.row(id), Patch::new().set(field, value)))
}

#[test]
fn a_write_changes_its_own_cells_and_not_a_byte_besides() {
    let before = "Staff list\r\n\r\nNotes;NAME;Id\r\n\"keep\" ; Ada ;1\r\n=A1;Bob;2\n\"two\nlines\";Cy;3\r\n;;\r\ntotal;;";
    let after = format!(
        "Staff list\r\n\r\nNotes;NAME;Id\r\n\"keep\" ; Ada ;1\r\n=A1;\"B;ë\";2\n;;\r\ntotal;;\r\n;Zoë;{KEY}\r\n"
    );
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for encode in encodings {
        let file = File::new(names(), encode(before));
        let update = Write::update(&file.row("2"), Patch::from([("name", "B;ë")]));
        file.connector
            .write(&call(), &[update, Write::delete(&file.row("3")), create(1, [("name", "Zoë")])])
            .unwrap();
        assert_eq!(file.bytes(), encode(&after));
        assert_eq!(fs::read_dir(file.directory.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_windows_1252_file_stays_so_and_refuses_what_it_cannot_hold() {
    let file = File::new(names(), b"\"id\",\"name\"\n\"1\",\"Zo\xeb\"\n");
    assert_eq!(
        set(&file, "1", "name", "Łucja"),
        Outcome::Rejected(
            r#"the column "name" cannot hold 'Ł' in a windows-1252 file; save the file as UTF-8"#.into()
        )
    );
    set(&file, "1", "name", "5 €");
    assert_eq!(file.bytes(), b"\"id\",\"name\"\n\"1\",\"5 \x80\"\n");
}

#[test]
fn a_windows_1252_file_refuses_text_that_would_make_it_look_like_another_encoding() {
    let file = File::new(names(), b"id,name\n1,Zo\xeb\n2,Ada\n");
    for text in ["Ã© Ã©", "éééééé"] {
        assert!(matches!(set(&file, "2", "name", text), Outcome::Rejected(_)), "{text}");
        assert_eq!(file.rows(), ["1 name: Zoë", "2 name: Ada"]);
    }
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text_and_reads_back_the_same() {
    let cases = [
        ("=1+1", "'=1+1"),
        ("+47 555", "'+47 555"),
        ("-2", "'-2"),
        ("@home", "'@home"),
        (" =1", "' =1"),
        ("\t=1", "\"'\t=1\""),
        ("'=1", "''=1"),
        ("=\"007\"", "\"'=\"\"007\"\"\""),
        ("a;=1", "\"a;=1\""),
        ("'tis", "'tis"),
    ];
    let file = File::new(names(), "id,name\n1,Ada\n");
    for (text, cell) in cases {
        set(&file, "1", "name", text);
        assert_eq!(
            (file.text(), file.row("1").fields.text("name")),
            (format!("id,name\n1,{cell}\n"), Some(text))
        );
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(64))]

    #[test]
    fn any_text_reads_back_the_same(text in "[ '=\"#,;\t\n\u{feff}a-]{0,6}x[ \",\n]{0,3}") {
        let file = File::new(names(), "name,id\nAda,1\nBob,2\n");
        set(&file, "1", "name", &*text);
        let row = file.row("1");
        proptest::prop_assert_eq!(row.fields.text("name"), Some(&*text));
        proptest::prop_assert_eq!(file.rows().len(), 2);
    }
}

#[test]
fn typed_values_are_written_in_the_columns_own_style_unless_that_would_be_ambiguous() {
    let number = |text: &str| Value::from(text.parse::<Decimal>().unwrap());
    let date = |text: &str| Value::Date(text.parse().unwrap());
    let cases = [
        (ColumnType::Decimal, "2,5", number("-7.25"), "-7,25"),
        (ColumnType::Decimal, "2.5", number("1.234"), "1.2340"),
        (ColumnType::Date, "01.02.2030", date("2031-04-03"), "03.04.2031"),
        (ColumnType::Date, "1/31/2030", date("2031-04-23"), "04/23/2031"),
        (ColumnType::Date, "1/31/2030", date("2031-04-03"), "2031-04-03"),
        (ColumnType::Boolean, "Yes", false.into(), "No"),
    ];
    for (kind, before, value, after) in cases {
        let file = File::new(typed(kind), format!("id;x\n1;{before}\n"));
        set(&file, "1", "x", &value);
        assert_eq!(
            (file.text(), file.row("1").fields.get("x")),
            (format!("id;x\n1;{after}\n"), Some(&value))
        );
    }
}

#[test]
fn a_value_that_does_not_fit_its_column_is_rejected() {
    let layout = typed(ColumnType::Integer).column(Column::new("tags").list('|'));
    let file = File::new(layout, "id,x,tags\n1,2,\n");
    for (field, value) in
        [("x", "many".into()), ("x", Value::list([1, 2])), ("tags", Value::list(["a|b"])), ("y", 1.into())]
    {
        assert!(matches!(set(&file, "1", field, value), Outcome::Rejected(_)), "{field}");
    }
    assert_eq!(file.text(), "id,x,tags\n1,2,\n");
}

#[test]
fn key_fields_name_a_row_and_cannot_be_blank_or_taken() {
    let file = File::new(
        Layout::key_fields(["first", "last"]).columns(["first", "last"]),
        "first,last\nAda,Byron\n",
    );
    assert_eq!(file.done(create(1, [("first", "Bob")])), "Bob+");
    assert_eq!(file.done(Write::update(&file.row("Ada+Byron"), Patch::from([("last", "King")]))), "Ada+King");
    for refused in [create(2, [("first", "Bob")]), create(3, [("first", " ")])] {
        assert!(matches!(file.write(refused), Outcome::Rejected(_)));
    }
    assert_eq!(file.text(), "first,last\nAda,King\nBob,\n");
}

#[test]
fn nothing_is_added_after_a_row_that_was_cut_short() {
    let file = File::new(names(), "id,name\n1,Ada\n2");
    assert!(matches!(file.write(create(1, [("name", "Cy")])), Outcome::Rejected(_)));
    assert_eq!(file.text(), "id,name\n1,Ada\n2");
}

#[cfg(unix)]
#[test]
fn a_write_replaces_the_file_behind_a_link_and_keeps_its_permissions() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    let file = File::new(names(), "id,name\n1,Ada\n");
    let real = file.directory.path().join("real.csv");
    fs::rename(file.path(), &real).unwrap();
    symlink(&real, file.path()).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let inode = fs::metadata(&real).unwrap().ino();
    set(&file, "1", "name", "Eve");
    let after = fs::metadata(&real).unwrap();
    assert_eq!(
        (fs::read_to_string(&real).unwrap(), after.mode() & 0o777),
        ("id,name\n1,Eve\n".into(), 0o640)
    );
    assert_ne!(after.ino(), inode, "a write in place could be seen half done");

    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(
        file.connector
            .write(&call(), &[Write::delete(&file.row("1"))])
            .unwrap_err()
            .to_string()
            .ends_with("is read-only")
    );
}

#[test]
fn a_directory_has_a_file_for_each_account_and_no_name_leads_out_of_it() {
    let directory = tempfile::tempdir().unwrap();
    let connector = CsvConnector::new().file_per_account("people", directory.path(), names());
    assert_eq!(connector.list(&call(), None).unwrap_err().kind(), ErrorKind::Misconfigured);
    for (call, path) in [(call(), "ada.csv"), (call().with_target("work"), "ada/work.csv")] {
        connector.create(&call).unwrap();
        connector.write(&call, &[create(1, [("name", "Ada")])]).unwrap();
        connector.create(&call).unwrap();
        assert_eq!(
            fs::read_to_string(directory.path().join(path)).unwrap(),
            format!("\u{feff}id,name\r\n{KEY},Ada\r\n")
        );
    }
    let domain = call().domain().clone();
    for call in [Call::new("..", &domain), Call::new("a/b", &domain), call().with_target("../bob")] {
        assert!(connector.create(&call).unwrap_err().to_string().ends_with("cannot be the name of a file"));
    }
}
