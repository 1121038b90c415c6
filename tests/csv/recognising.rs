//! Which row is which, when rows have no key or it has changed.

use hubsync::csv::Layout;
use hubsync::{Call, Connector, Domain, Listed, Read, Record, RowId};

use crate::syncing::{hub, sync};
use crate::{File, call};

const HEADER: &str = "name,company,email,phone,born\n";
const OTHERS: &str = "Kim Lee,Acme,kim@example.org,555 0190,\nLou Orr,Acme,lou@example.org,555 0191,\n";

fn layout() -> Layout {
    Layout::recognised_by(["name"]).columns(HEADER.trim().split(','))
}

fn ids(file: &File, call: &Call<'_>) -> Vec<RowId> {
    file.connector.list(call, None).unwrap().rows.iter().map(Listed::id).cloned().collect()
}

/// The ids of a file's rows before and after it is saved again.
fn ids_around(before: &str, after: &str) -> (Vec<RowId>, Vec<RowId>) {
    let (file, call) = (File::new(layout(), format!("{HEADER}{before}")), call());
    let first = ids(&file, &call);
    file.save(format!("{HEADER}{after}"));
    (first, ids(&file, &call))
}

/// What becomes of the first row when another is typed over it. It must be the same the next time.
fn fate(before: &str, after: &str) -> &'static str {
    let (file, call) = (File::new(layout(), format!("{HEADER}{before}\n{OTHERS}")), call());
    let id = ids(&file, &call).remove(0);
    file.save(format!("{HEADER}{after}\n{OTHERS}"));
    let [first, second] =
        [(); 2].map(|()| match &file.connector.read(&call, std::slice::from_ref(&id)).unwrap()[0] {
            Read::Found(_) => "same",
            Read::Unreadable(_) => "held",
            _ => "gone",
        });
    assert_eq!(first, second);
    first
}

#[track_caller]
fn assert_fates(expected: &str, cases: &[(&str, &str)]) {
    let fates = cases.iter().map(|(before, after)| (before, after, fate(before, after)));
    let wrong = Vec::from_iter(fates.filter(|(.., fate)| *fate != expected));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_edited_row_is_the_same_row() {
    assert_fates(
        "same",
        &[
            ("Ada Lovelace,,ada@a.org,555 0101,1985-12-10", "Ada King,,king@a.org,555 0101,1985-12-10"),
            ("Ada Lovelace,Acme,ada@a.org,555 0101,", "Ada Lovelace,Engines,ada@b.org,555 0202,"),
            ("Ada Lovelace,Engines,,,", "Ada King,Engines,,,"),
            ("Jhon Smith,Acme,,,", "John Smith,Acme,,,"),
            ("Bob Ames,,bob@a.org,,", "Robert Ames,,bob@a.org,,"),
            ("Mum,,jane@a.org,555 0101,", "Jane Doe,,jane@a.org,555 0101,"),
            ("Ada Lovelace,,,,", "\"Lovelace, Ada\",,,,"),
            (",,,555 0101,", "Ada,,,555 0101,"),
        ],
    );
}

#[test]
fn a_spreadsheets_damage_does_not_count_as_a_change() {
    assert_fates(
        "same",
        &[
            ("Zoë Łukasz,,,+4915112345678,", "Zoë ?ukasz,,,4.91511E+12,"),
            ("Иван Петров,Завод,,+44 7700 900004,", "???? ??????,?????,,#NAME?,"),
            ("Zoë Brontë,,,,", "ZoÃ« BrontÃ«,,,,"),
            ("Ada Lovelace,,,07700900456,", "Ada King,,,7700900456,"),
            ("Zoë O'Müller,,,,", "Zoe\u{308}\u{a0}O\u{2019}Mu\u{308}ller,,,,"),
            (",,,+1-555-0100,", ",,,-654,"),
            ("-Ada-,,ada@a.org,,", "#NAME?,,ada@a.org,,"),
            ("\"# 1 Fan\",,,,", "# 1 Fan,,,,"),
        ],
    );
}

#[test]
fn a_stranger_is_another_row() {
    assert_fates(
        "gone",
        &[
            ("Alice Ames,Acme,,,", "Bob Burns,Acme,,,"),
            ("Alice Ames,Engines,alice@a.org,555 0101,", "Bob Burns,Engines,bob@a.org,555 0102,"),
            ("Alice Ames,,alice@a.org,,", "Bob Ames,,bob@a.org,,"),
        ],
    );
}

#[test]
fn a_row_that_could_be_either_is_held() {
    assert_fates(
        "held",
        &[
            ("Alice Ames,Engines,,,", "Bob Burns,Engines,,,"),
            ("Alice Ames,Acme,sales@a.org,555 0101,", "Bob Burns,Acme,sales@a.org,555 0101,"),
            ("Alice Ames,,alice@a.org,555 0101,", "Bob Ames,,bob@a.org,555 0101,"),
            ("John Ames,,,555 0101,", "Jane Ames,,,555 0101,"),
            ("Ada Lovelace,,ada@a.org,,", "Ada King,,king@a.org,,"),
            ("Jo Ames,,jo@a.org,555 0101,1950-01-02", "Jo Ames,,ames@b.org,555 0202,1990-03-04"),
        ],
    );
}

#[test]
fn a_held_row_changes_nothing_and_the_advice_settles_it() {
    let (alice, bob) = ("Alice Ames,Engines,,,\n", "Bob Burns,Engines,,,\n");
    let file = File::new(layout(), format!("{HEADER}{alice}{OTHERS}"));
    let (hub, directory) = hub(&file, Domain::new("people"));
    let before = directory.rows();
    // Moving it does not end the doubt.
    for rows in [format!("{bob}{OTHERS}"), format!("{OTHERS}{bob}")] {
        file.save(format!("{HEADER}{rows}"));
        let report = hub.sync("ada").unwrap();
        assert!(!report.is_in_step() && report.to_string().contains("take the row out, sync"), "{report}");
        assert_eq!(directory.rows(), before);
    }
    for rows in [OTHERS.to_owned(), format!("{bob}{OTHERS}")] {
        file.save(format!("{HEADER}{rows}"));
        sync(&hub);
    }
    assert!(directory.find("name", "Alice Ames").is_none() && directory.find("name", "Bob Burns").is_some());
}

#[test]
fn one_row_deleted_and_another_added_are_not_held() {
    let before = format!("John Smith,Engines,smith@a.org,,\n{OTHERS}");
    let (old, new) = ids_around(&before, &format!("{OTHERS}John Doe,Engines,doe@a.org,,\n"));
    assert!(new[..2] == old[1..] && !old.contains(&new[2]) && !new[2].as_str().starts_with("(row"));
}

#[test]
fn a_namesake_who_is_added_as_the_other_is_deleted_is_held() {
    let before = format!("Jo Ames,,jo@a.org,555 0101,\n{OTHERS}");
    let (_, new) = ids_around(&before, &format!("{OTHERS}Jo Ames,,ames@b.org,555 0202,\n"));
    assert_eq!(new[2], "(row 4)");
}

#[test]
fn rows_follow_their_names_when_one_column_is_sorted_alone() {
    let row =
        |name: usize, rest: usize| format!("Kim Lee{name},,k{rest}@a.org,555 01{rest:02},1985-12-1{rest}\n");
    let before = String::from_iter((0..8).map(|at| row(at, at)));
    let (old, new) = ids_around(&before, &String::from_iter((0..8).map(|at| row(7 - at, at))));
    assert_eq!(Vec::from_iter(new.into_iter().rev()), old);
}

#[test]
fn equal_rows_keep_their_ids() {
    let rows = "Jo,\"x \",,,\nJo,x,,,\nJo,\" x\",,,\nJo,x,,,\nJo,x,,,\n";
    let (old, new) = ids_around(rows, rows);
    assert_eq!(new, old);
    let (old, new) = ids_around("Jo,,,,\nJo,,,,\n", "Jo,Acme,,,\nJo,,,,\n");
    assert_eq!(new, old);
    let (old, new) = ids_around("Jo,,,,\nAl,,,,\nJo,,,,\n", "Al,,,,\nJo,,,,\n");
    assert_eq!(new, old[1..]);
}

#[test]
fn a_row_whose_key_field_is_edited_stays_its_record() {
    let layout = Layout::key_fields(["first", "last"]).columns(["first", "last", "phone"]);
    let file = File::new(layout, "first,last,phone\nAda,Byron,555 0101\nBob,Ames,555 0102\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    let ada = directory.find("first", "Ada").unwrap();
    directory.edit(&ada, [("note", "only here")]);
    sync(&hub);
    file.save(file.text().replace("Byron", "King"));
    sync(&hub);
    directory.edit(&ada, [("phone", "555 0199")]);
    sync(&hub);
    let expected =
        Record::from([("first", "Ada"), ("last", "King"), ("phone", "555 0199"), ("note", "only here")]);
    assert_eq!((directory.len(), directory.get(&ada)), (2, Some(expected)));
    assert!(file.text().contains("Ada,King,555 0199"));
}

#[test]
fn a_key_that_was_edited_away_can_be_given_to_another_row_and_deleted() {
    let file =
        File::new(Layout::key_fields(["name"]).columns(["name", "phone"]), "name,phone\nAda,555 0101\n");
    let (hub, directory) = hub(&file, Domain::new("people"));
    for (more, count) in [("", 1), ("Ada,555 0300\n", 2), ("", 1)] {
        file.save(format!("name,phone\nAda King,555 0101\n{more}"));
        sync(&hub);
        assert_eq!(directory.len(), count);
    }
}

#[test]
fn edited_rows_that_vanish_and_return_are_their_records_again() {
    let rows = |company: &str| {
        String::from_iter((0..8).map(|at| format!("Kim Lee{at},{company},,0770090045{at},\n")))
    };
    let file = File::new(layout(), format!("{HEADER}{}", rows("Acme")));
    let (hub, directory) = hub(&file, Domain::new("people"));
    let saved = format!("{HEADER}{}", rows("Engines").replace(",077", ",77"));
    file.save(&saved);
    sync(&hub);
    let before = directory.rows();
    file.save(HEADER);
    assert!(!hub.sync("ada").unwrap().is_in_step());
    file.save(&saved);
    sync(&hub);
    assert_eq!(directory.rows(), before);
}

#[test]
fn a_year_of_everyday_edits_keeps_every_id_and_holds_no_row() {
    const GIVEN: [&str; 7] = ["Ada", "Bob", "Chen", "Di", "Émile", "Fay", "Gita"];
    const FAMILY: [&str; 11] =
        ["Ames", "Burns", "King", "Lee", "Moss", "Orr", "Park", "Rossi", "Shah", "Wu", "Young"];
    let person = |n: usize| {
        let name = format!("{} {}", GIVEN[n % 7], FAMILY[n % 11]);
        [name, format!("Firm {}", n % 13), format!("p{n}@a.org"), format!("555 0{n:04}"), String::new()]
    };
    for size in [30, 300] {
        let mut people = Vec::from_iter((0..size).map(|n| (None, person(n))));
        let (file, call) = (File::new(layout(), ""), call());
        for day in 0..365 {
            let at = day * 17 % size;
            match day % 4 {
                0 => {
                    people[at].1[0] =
                        format!("{} {}", people[at].1[0].split(' ').next().unwrap(), FAMILY[day % 11])
                }
                1 => people[at].1[1..3].clone_from_slice(&[format!("Firm {day}"), format!("d{day}@b.org")]),
                2 => people[at].1[3] = format!("556 0{day:04}"),
                _ => people.sort_by(|one, other| one.1.cmp(&other.1)),
            }
            let (gone, [name, ..]) = people.remove(day * 5 % (size - 1));
            // A namesake who comes just as the other goes is held, for no one could tell that from an edit.
            let mut newcomers = (0..).map(|tries| person(size + day + tries * 1000));
            people.push((None, newcomers.find(|row| row[0] != name).unwrap()));
            file.save(
                HEADER.to_owned() + &String::from_iter(people.iter().map(|(_, row)| row.join(",") + "\n")),
            );
            for ((known, row), id) in people.iter_mut().zip(ids(&file, &call)) {
                let is_right = known.as_ref().map_or(gone.as_ref() != Some(&id), |known| *known == id);
                assert!(is_right && !id.as_str().starts_with("(row"), "day {day}: {row:?} is {id}");
                *known = Some(id);
            }
        }
    }
}
