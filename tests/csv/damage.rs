//! What a spreadsheet does to cells that no one has edited.

use hubsync::csv::{Column, ColumnType, CsvConnector, Layout};
use hubsync::{Connector, Decimal, Domain, Record, Value};

use crate::syncing::{hub, sync};
use crate::{File, names};

/// What the hub takes a field for that was `last` and is now `read`.
fn taken(last: impl Into<Value>, read: impl Into<Value>) -> Option<Value> {
    let (last, mut read) = (Record::new().with("x", last), Record::new().with("x", read));
    read.apply(&CsvConnector::new().undo_damage(&Domain::new("people"), &last, &read));
    read.remove("x")
}

#[allow(clippy::disallowed_methods, reason = "a spreadsheet goes by the real clock")]
fn this_year() -> i32 {
    let seconds = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    chrono::Datelike::year(&chrono::DateTime::from_timestamp(seconds as i64, 0).unwrap())
}

#[track_caller]
fn assert_damage(cases: &[(&str, &str)]) {
    let missed =
        Vec::from_iter(cases.iter().filter(|(last, read)| taken(*last, *read) != Some((*last).into())));
    assert!(missed.is_empty(), "taken for edits: {missed:?}");
}

#[test]
fn text_that_was_taken_for_a_number_is_damage() {
    assert_damage(&[
        ("+447700900123", "447700900123"),
        ("07700900456", "7700900456"),
        ("07700900456", "7700900456.0"),
        ("+33 612 345 678", "33612345678"),
        ("01970", "1970"),
        ("000", "0"),
        ("+4915112345678", "4.91511E+12"),
        ("+4915112345678", "4,91511E+12"),
        ("+4915112345678", "4.92E+12"),
        ("+4915112345678", "4.915112345678E+12"),
        ("+4915112345678", "4915110000000"),
        ("4111222233334567", "4111222233334560"),
        ("89441000301641313004", "89441000301641300000"),
        ("555.0100", "555.01"),
        ("1.5", "1,5"),
        ("0.123456789012", "0.123456789"),
        ("(123)", "-123"),
        ("12E3", "1.20E+04"),
        ("true", "TRUE"),
        ("False", "FALSCH"),
        // A new number, of which too little is left to call.
        ("+44 7700 900004", "4.91599E+12"),
    ]);
}

#[test]
fn text_that_was_taken_for_a_formula_is_damage() {
    assert_damage(&[
        ("+44 7700 900004", "#NAME?"),
        ("+44 7700 900004", "#ERROR!"),
        ("+44 7700 900004", "=+44 7700 900004"),
        ("+44 7700 900004", "Err:509"),
        ("- call back", "#¿NOMBRE?"),
        ("+49/0/1", "#DIV/0!"),
        ("1985-12-10", "########"),
        ("+1-555-0100", "-654"),
        ("+1-(555)-010-0100", "-664"),
        ("+49/151/123", "0.002638238"),
        ("=1+2*3", "7"),
        ("=SUM(A1:A3)", "12"),
        ("=HYPERLINK(\"https://example.org\",\"home\")", "home"),
    ]);
}

#[test]
fn text_that_was_taken_for_a_date_is_damage() {
    assert_damage(&[
        ("3/4", "4-Mar"),
        ("3/4", &format!("03/04/{:02}", this_year() % 100)),
        ("1-2", &format!("01.02.{}", this_year())),
        ("1-2", &format!("01.02.{}", this_year() - 1)),
        ("12-2020", "12/1/2020"),
        ("1.2", "01. Feb"),
        ("1.2.3", "01.02.2003"),
        ("MARCH1", "1-Mar"),
        ("12-2020", "Dec-20"),
        ("2020-12-10", "12/10/2020"),
        ("2020-12-10", "10-12-2020"),
        ("2020-12-10", "44175"),
        ("01/02/2020", "1/2/2020"),
        ("9:05", "09:05:00 AM"),
        ("2030-01-31 09:05:07", "1/31/2030 9:05"),
    ]);
}

#[test]
fn a_year_that_no_spreadsheet_would_add_is_an_edit() {
    for read in ["1/2/2021", "1/2/21", "1/2/2001", "1/2/01", &format!("1/2/{}", this_year() + 2)] {
        assert_eq!(taken("1/2", read), Some(read.into()));
    }
}

#[test]
fn letters_that_an_encoding_lost_are_damage() {
    assert_damage(&[
        ("Zoë Łukasz", "Zoë ?ukasz"),
        ("Zoë Łukasz", "Zoë _ukasz"),
        ("Zoë Łukasz", "Zoë Lukasz"),
        ("Иван Петров", "???? ??????"),
        ("cake 🎂?", "cake ???"),
        ("Zoë", "Zo\u{fffd}"),
        ("Zoë", "ZoÃ«"),
        ("Zoë", "Zo√´"),
        ("Zoë", "Zo‘"),
        ("Zoë", "Zoe\u{308}"),
        ("Voilà", "VoilÃ"),
        (&"x".repeat(40_000), &"x".repeat(32_767)),
    ]);
    assert_eq!(taken("Zoë Łukasz", "Dr Zoë ?ukasz-King"), Some("Dr Zoë Łukasz-King".into()));
}

#[test]
fn a_correction_is_an_edit() {
    let cases = [
        ("07700900456", "07700900465"),
        ("07700900456", "7700900465"),
        ("07700900456", "+447700900456"),
        ("7700900456", "07700900456"),
        ("447700900123", "+447700900123"),
        ("+447700900123", "0447700900123"),
        ("+4915110000001", "+4915110000000"),
        ("555 0100", "5550100"),
        ("4111222233334567", "4111222233334568"),
        ("1234", "1230"),
        ("1.1", "1.10"),
        ("1.2", "1.2.1"),
        ("2.54", "2.5"),
        ("+1-555-0100", "5550199"),
        ("+1-555-0100", "+1-555-0010"),
        ("=1+1", "two"),
        ("1-2", "2-1"),
        ("1 May", "1 May 2020"),
        ("1 May", "5 Jan"),
        ("01/02/2020", "02/01/2020"),
        ("1920-12-10", "12/10/2020"),
        ("9:05", "9:05 PM"),
        ("Zoë", "Zoe"),
        ("Zoe", "Zoë"),
        ("Jiří Křal", "Jiří Kral"),
        ("Who", "Who?"),
        ("12", "#12"),
        ("call back", "#URGENT!"),
        ("true", "FALSE"),
    ];
    let ignored =
        Vec::from_iter(cases.iter().filter(|(last, read)| taken(*last, *read) != Some((*read).into())));
    assert!(ignored.is_empty(), "taken for damage: {ignored:?}");
}

#[test]
fn a_typed_value_that_lost_its_precision_is_damage() {
    let number = |text: &str| Value::from(text.parse::<Decimal>().unwrap());
    let time = |text: &str| Value::DateTime(text.parse().unwrap());
    assert_eq!(taken(4_915_112_345_678_i64, 4_915_110_000_000_i64), Some(4_915_112_345_678_i64.into()));
    assert_eq!(taken(1234, 1200), Some(1200.into()));
    assert_eq!(taken(number("0.123456789012"), number("0.123456789")), Some(number("0.123456789012")));
    assert_eq!(taken(number("2.54"), number("2.5")), Some(number("2.5")));
    assert_eq!(
        taken(time("2030-01-31T09:05:07"), time("2030-01-31T09:05:00")),
        Some(time("2030-01-31T09:05:07"))
    );
}

#[test]
fn each_element_of_a_list_is_judged_by_itself() {
    let list = |elements: &[&str]| Value::list(elements.iter().copied());
    assert_eq!(
        taken(list(&["011", "022", "033"]), list(&["33", "099", "11"])),
        Some(list(&["033", "099", "011"]))
    );
    assert_eq!(taken(list(&["+1 2", "+3 4"]), list(&["#NAME?"])), Some(list(&["+1 2", "+3 4"])));
    assert_eq!(taken(list(&["011", "+3 4"]), list(&["012", "#NAME?"])), Some(list(&["012", "+3 4"])));
}

#[test]
fn an_edit_beside_damage_spreads_and_the_report_notes_the_damage_once() {
    let file = File::new(names().columns(["phone"]), "id,name,phone\n1,Ada,07700900456\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    file.save("id,name,phone\n1,Ada King,7700900456\n");
    let report = hub.sync("ada").unwrap();
    let damaged = &report.context("sheet", "people").unwrap().damaged;
    assert!(report.is_in_step() && damaged.count == 1 && damaged.samples[0].fields == ["phone"], "{report}");
    assert_eq!(hub.sync("ada").unwrap().context("sheet", "people").unwrap().damaged.count, 0);

    // Neither a write to the row nor a later edit of it lets the damage in.
    let ada = directory.find("name", "Ada King").unwrap();
    directory.edit(&ada, [("name", "Ada Byron")]);
    sync(&hub);
    file.save(file.text().replace("Byron", "Noel"));
    sync(&hub);
    assert_eq!(directory.rows(), [(ada, Record::from([("name", "Ada Noel"), ("phone", "07700900456")]))]);
}

#[test]
fn a_zero_that_is_removed_in_another_place_is_removed_in_the_file() {
    let file = File::new(names(), "id,name\n1,007\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    let row = directory.find("name", "007").unwrap();
    for name in ["7", "007"] {
        directory.edit(&row, [("name", name)]);
        sync(&hub);
        assert_eq!(file.text(), format!("id,name\n1,{name}\n"));
        assert_eq!(directory.get(&row).unwrap().text("name"), Some(name));
    }
}

#[test]
fn dates_that_a_spreadsheet_restyled_or_subtracted_stay_what_they_were() {
    let layout = names().column(Column::new("born").holds(ColumnType::Date));
    let file = File::new(
        layout,
        "id,name,born\n1,Ada,1985-12-10\n2,Bob,--12-10\n3,Cy,1925-03-04\n4,Di,2001-01-30\n",
    );
    let (hub, directory) = hub(&file, Domain::new("people"));
    let born = || Vec::from_iter(directory.rows().iter().map(|(_, row)| row.get("born").cloned()));
    let before = born();
    for name in ["Ada King", "Ada Byron"] {
        file.save(format!("id,name,born\n1,{name},12/10/1985\n2,Bob {name},2\n3,Cy,3/4/25\n4,Di,36921\n"));
        sync(&hub);
        assert!(born() == before && directory.find("name", format!("Bob {name}")).is_some());
    }
    file.save(file.text().replace("12/10/1985", "10/12/1985"));
    assert!(hub.sync("ada").unwrap().to_string().contains("could have its day or its month first"));
}

#[test]
fn a_key_that_lost_its_zeros_is_the_same_row() {
    for layout in [names(), Layout::key_fields(["id"]).columns(["id", "name"])] {
        let file = File::new(layout, "id,name\n007,James\n008,Bill\n");
        let (hub, directory) = hub(&file, Domain::new("people"));
        let mut expected = directory.rows();
        expected.iter_mut().filter(|(_, row)| row.text("name") == Some("James")).for_each(|(_, row)| {
            row.insert("name", "Jim");
        });
        file.save("id,name\n7,Jim\n8,Bill\n");
        sync(&hub);
        assert_eq!(directory.rows(), expected);
    }
}

#[test]
fn keys_that_a_spreadsheet_made_equal_delete_nothing() {
    let whole = "id,name\n4915112345678,Ada\n4915112345679,Bob\n";
    let file = File::new(names(), whole);
    let (hub, directory) = hub(&file, Domain::new("people"));
    let before = directory.rows();
    file.save("id,name\n4.91511E+12,Ada\n4.91511E+12,Bob\n");
    for _ in 0..2 {
        let report = hub.sync("ada").unwrap();
        assert!(
            report.to_string().contains("have the same key") && report.held_deletes().count() == 0,
            "{report}"
        );
        assert_eq!(directory.rows(), before);
    }
    file.save(whole);
    sync(&hub);
    assert_eq!(directory.rows(), before);
}

#[test]
fn a_stale_copy_that_a_spreadsheet_mangled_is_taken_as_a_whole_one_is() {
    let sheet = |plus: &str| {
        let rows = (0..20).map(|n| format!("{n},P{n},{plus}4477009001{n:02}\n"));
        format!("id,name,phone\n{}", String::from_iter(rows))
    };
    for (changed, is_held) in [(1, false), (3, true)] {
        let file = File::new(names().columns(["phone"]), sheet("+"));
        let (hub, directory) = hub(&file, Domain::new("people"));
        let row = |n| directory.find("name", format!("P{n}")).unwrap();
        for n in 0..changed {
            directory.edit(row(n), [("phone", format!("+4477009009{n:02}"))]);
        }
        sync(&hub);
        file.save(sheet(""));
        for is_first in [true, false] {
            let report = hub.sync("ada").unwrap();
            assert_eq!(report.holds().count(), usize::from(is_held), "{report}");
            let ignored: u64 = report.contexts.iter().map(|context| context.damaged.count).sum();
            assert!(!is_first || ignored == 20 - changed, "{report}");
            let expected = if is_held { "+447700900900" } else { "+447700900100" };
            assert_eq!(directory.get(row(0)).unwrap().text("phone"), Some(expected));
        }
    }
}

#[test]
fn a_new_value_that_a_spreadsheet_mangled_is_reported_until_it_is_typed_again() {
    let sheet = |name: &str, phone: &str| format!("id,name,phone\n1,{name},{phone}\n");
    for (last, read) in [
        ("0170 555", "4.91511E+12"),
        ("+4915199999999", "4.91511E+12"),
        ("123", "#NAME?"),
        ("+4915112345678", "#NAME?"),
        ("", "#NAME?"),
    ] {
        let file = File::new(names().columns(["phone"]), sheet("Ada", last));
        let (hub, directory) = hub(&file, Domain::new("people"));
        let before = directory.rows();
        for name in ["Ada", "Ada", "Ada King"] {
            file.save(sheet(name, read));
            let report = hub.sync("ada").unwrap();
            assert!(!report.is_in_step() && report.to_string().contains("again as text"), "{last}: {report}");
            assert_eq!(directory.rows(), before);
        }
        file.save(sheet("Ada King", "'+49 151 1234"));
        sync(&hub);
        assert_eq!(directory.rows()[0].1, Record::from([("name", "Ada King"), ("phone", "+49 151 1234")]));
    }
}

#[test]
fn a_cut_number_in_a_new_row_is_reported_until_it_is_typed_again() {
    let keyless = Layout::recognised_by(["name"]).columns(["name", "phone"]);
    for layout in [names().columns(["phone"]), keyless] {
        for top in ["id,name,phone\n1,Ada,555\n", "id,name,phone\n"] {
            let file = File::new(layout.clone(), top);
            let (hub, directory) = hub(&file, Domain::new("people"));
            let before = directory.rows();
            for name in ["Bob", "Bob", "Bob Burns"] {
                file.save(format!("{top}2,{name},4.91511E+12\n"));
                let report = hub.sync("ada").unwrap();
                assert!(!report.is_in_step() && report.to_string().contains("again as text"), "{report}");
                assert_eq!(directory.rows(), before);
            }
            file.save(format!("{top}2,Bob Burns,'+4915112345678\n"));
            sync(&hub);
            assert!(directory.find("phone", "+4915112345678").is_some());
        }
    }
}

#[test]
fn an_exponent_syncs_if_it_was_there_first_or_the_hub_wrote_it_or_it_is_marked_as_meant() {
    let layout = names().column(Column::new("mass").holds(ColumnType::Decimal));
    let file = File::new(layout, "id,name,mass\n1,1.1E+12,\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    directory.edit(directory.find("name", "1.1E+12").unwrap(), [("name", "2.2E+12")]);
    sync(&hub);
    file.save(file.text() + "2,Moon,7.3E+12\n3,\"=\"\"6.022E+23\"\"\",\n");
    sync(&hub);
    assert!(["2.2E+12", "Moon", "6.022E+23"].iter().all(|name| directory.find("name", *name).is_some()));
}

#[test]
fn a_wreck_of_the_cells_last_value_stays_damage_while_its_row_is_edited() {
    let sheet = |name: &str, phone: &str| format!("id,name,phone\n1,{name},{phone}\n");
    for (last, read) in [
        ("+4915112345678", "4.91511E+12"),
        ("+4915125000000", "4.91513E+12"),
        ("+4915112345678", "4.92E+12"),
        ("89441000301641313004", "8.94410003016413E+19"),
        ("+44 7700 900004", "#NAME?"),
    ] {
        let file = File::new(names().columns(["phone"]), sheet("Ada", last));
        let (hub, directory) = hub(&file, Domain::new("people"));
        for name in ["Ada", "Ada King"] {
            file.save(sheet(name, read));
            sync(&hub);
            assert_eq!(directory.rows()[0].1, Record::from([("name", name), ("phone", last)]));
        }
    }
}

#[test]
fn a_name_edited_beside_a_number_that_a_narrow_column_cut_spreads() {
    for read in ["5E+12", "4.9E+12", "4.915E+12", "4.9151E+12", "4915000000000", "4915100000000"] {
        let file = File::new(names().columns(["phone"]), "id,name,phone\n1,Ada,+4915112345678\n");
        let (hub, directory) = hub(&file, Domain::new("people"));
        file.save(format!("id,name,phone\n1,Ada King,{read}\n"));
        sync(&hub);
        assert_eq!(directory.rows()[0].1, Record::from([("name", "Ada King"), ("phone", "+4915112345678")]));
    }
}

#[test]
fn a_name_edited_beside_a_cut_number_that_is_cut_again_spreads() {
    let file = File::new(names().columns(["phone"]), "id,name,phone\n1,Ada,+4915112345678\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    for (name, read) in [("Ada", "4.91511E+12"), ("Ada King", "4.92E+12"), ("Ada Byron", "5E+12")] {
        file.save(format!("id,name,phone\n1,{name},{read}\n"));
        sync(&hub);
        assert_eq!(directory.rows()[0].1, Record::from([("name", name), ("phone", "+4915112345678")]));
    }
}

#[test]
fn a_dialled_number_that_was_cut_short_and_shown_in_full_again_is_damage() {
    assert_damage(&[
        ("+4915112345678", "4900000000000"),
        ("+4915112345678", "5000000000000"),
        ("004915112345678", "4900000000000"),
    ]);
    assert_eq!(taken("4915112345678", "4900000000000"), Some("4900000000000".into()));
}

#[test]
fn a_number_that_is_cut_before_its_row_could_be_read_is_reported() {
    let layout = names().columns(["home", "work"]).column(Column::new("born").holds(ColumnType::Date));
    let top = "id,name,home,work,born\n1,Ada,,,\n";
    for first in ["", "2,Bob,555,556,\n"] {
        for (home, born) in [("4.91511E+12", ""), ("555", "soon")] {
            let file = File::new(layout.clone(), format!("{top}{first}"));
            let (hub, directory) = hub(&file, Domain::new("people"));
            let before = directory.rows();
            file.save(format!("{top}2,Bob,{home},+4930123456789,{born}\n"));
            assert!(!hub.sync("ada").unwrap().is_in_step());
            file.save(format!("{top}2,Bob,'+4915112345678,4.93012E+12,\n"));
            let report = hub.sync("ada").unwrap();
            assert!(!report.is_in_step() && report.to_string().contains("again as text"), "{report}");
            assert_eq!(directory.rows(), before);
            file.save(format!("{top}2,Bob,'+4915112345678,'+4930123456789,\n"));
            sync(&hub);
            assert!(directory.find("work", "+4930123456789").is_some());
        }
    }
}

#[test]
fn a_row_that_another_row_makes_readable_has_its_cuts_foreseen() {
    let layout = names().columns(["phone"]).column(Column::new("born").holds(ColumnType::Date));
    let file = File::new(layout, "id,name,phone,born\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    file.save(file.text() + "1,Ada,+4915112345678,3/4/1985\n");
    assert!(!hub.sync("ada").unwrap().is_in_step());
    file.save(file.text() + "2,Bob,,30/4/1985\n");
    sync(&hub);
    file.save(file.text().replace("Ada,+4915112345678", "Ada King,4.91511E+12"));
    sync(&hub);
    assert_eq!(directory.find("name", "Ada King"), Some(directory.find("phone", "+4915112345678").unwrap()));
}
