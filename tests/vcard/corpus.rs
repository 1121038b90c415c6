//! Real exports. Only tests that need the corpus belong here, for the test script skips them by name.

#![allow(clippy::disallowed_methods, reason = "the corpus is a folder that the environment names")]

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use hubsync::vcard::{Book, Card};
use hubsync::{Patch, Record, Value};

use crate::inventory::lost;
use crate::merging::{Merge, Status};
use crate::{VERSIONS, record_of};

fn folder() -> PathBuf {
    PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").expect("HUBSYNC_CORPUS is not set")).join("vcard")
}

fn exports(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| folder().join(format!("{name}.vcf"))).collect()
}

fn corpus() -> Vec<(PathBuf, Vec<u8>)> {
    let paths = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

#[test]
#[ignore = "needs the corpus"]
fn every_export_goes_through_a_record_into_every_version_with_nothing_lost() {
    for (path, bytes) in corpus() {
        let book = Book::parse(&bytes).unwrap();
        assert_eq!(book.to_bytes(), bytes, "{path:?}");
        let records: Vec<_> = book.iter().map(|card| record_of(card.unwrap())).collect();
        for version in VERSIONS {
            let copy: Book =
                records.iter().map(|record| Card::from_record(record, version).unwrap()).collect();
            assert_eq!(lost(&bytes, &copy.to_bytes()), [""; 0], "{path:?} as {version}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn an_edit_to_any_export_changes_one_line_and_setting_every_field_again_changes_none() {
    for (path, bytes) in corpus() {
        for original in Book::parse(&bytes).unwrap().iter().map(Result::unwrap) {
            let (mut card, record) = (original.clone(), original.to_record());
            card.apply(&Record::new().diff(&record)).unwrap();
            assert_eq!(&card, original, "{path:?}");

            card.apply(&Patch::new().set("role", "Tester")).unwrap();
            assert_eq!(card.to_record(), record.with("role", "Tester"), "{path:?}");
            let others = |card: &Card| -> Vec<Vec<u8>> {
                let lines = card.as_bytes().split(|byte| *byte == b'\n');
                lines.filter(|line| !line.starts_with(b"ROLE:")).map(<[u8]>::to_vec).collect()
            };
            assert_eq!(others(&card), others(original), "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn any_export_can_be_edited_into_any_other() {
    let books: Vec<Book> = corpus().iter().map(|(_, bytes)| Book::parse(bytes).unwrap()).collect();
    let cards: Vec<&Card> = books.iter().flat_map(Book::iter).map(Result::unwrap).collect();
    for (from, to) in cards.iter().flat_map(|from| cards.iter().map(move |to| (from, to))) {
        let (mut card, wanted) = ((*from).clone(), crate::expressible(&to.to_record(), from.version()));
        card.apply(&card.to_record().diff(&wanted)).unwrap();
        assert_eq!(crate::sorted(&card.to_record()), crate::sorted(&wanted));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_export_goes_through_merge_contacts_alone_with_nothing_lost() {
    for (path, bytes) in corpus() {
        let merge = Merge::of_paths(std::slice::from_ref(&path));
        assert_eq!(merge.status, Status::Merged, "{}", merge.log);
        assert_eq!(lost(&bytes, &merge.book), [""; 0], "{path:?}");
        assert_eq!(merge.records().len(), Book::parse(&bytes).unwrap().iter().len(), "{path:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_export_merged_with_itself_gives_no_duplicate_and_no_conflict() {
    for (path, _) in corpus() {
        let (once, twice) =
            (Merge::of_paths(std::slice::from_ref(&path)), Merge::of_paths(&[path.clone(), path]));
        assert_eq!(twice.status, Status::Merged, "{}", twice.log);
        assert_eq!(twice.book, once.book, "{}", twice.log);
        assert!(!twice.log.contains("conflict"), "{}", twice.log);
        assert!(twice.log.contains(&format!("joined {}\n", once.records().len())), "{}", twice.log);
    }
}

const ONE_JOHN_DOE: [&str; 3] = ["evolution-3.0", "gmail-3.0", "outlook-2.1"];
/// The first has his e-mail address, but another birthday and suffix.
const OTHER_JOHN_DOES: [&str; 4] =
    ["lotus-notes-3.0", "blackberry-2.1", "outlook2003-2.1", "android-2.1-multi"];

#[test]
#[ignore = "needs the corpus"]
fn three_differing_exports_of_john_doe_join_and_keep_every_way_to_reach_him() {
    let paths = exports(&ONE_JOHN_DOE);
    let merge = Merge::of_paths(&paths);
    let [john] = &merge.records()[..] else { panic!("{}", merge.log) };
    let reach = |record: &Record| -> Vec<String> {
        let elements = record.elements("emails").iter().chain(record.elements("phones"));
        let values = elements.map(|element| element.as_structure().unwrap().text("value").unwrap());
        values.map(|value| value.chars().filter(|c| c.is_alphanumeric()).collect()).collect()
    };
    for path in paths {
        for way in reach(&Card::parse(&std::fs::read(&path).unwrap()).unwrap().to_record()) {
            assert!(reach(john).contains(&way), "{way} of {path:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn his_namesakes_join_neither_him_nor_each_other() {
    let others = exports(&OTHER_JOHN_DOES).into_iter().flat_map(|path| Merge::of_paths(&[path]).records());
    let expected: Vec<Record> =
        Merge::of_paths(&exports(&ONE_JOHN_DOE)).records().into_iter().chain(others).collect();
    assert_eq!(expected.len(), 10);
    assert_eq!(
        Merge::of_paths(&exports(&[&ONE_JOHN_DOE[..], &OTHER_JOHN_DOES].concat())).records(),
        expected
    );
}

#[test]
#[ignore = "needs the corpus"]
fn whatever_john_does_merged_card_lacks_is_on_standard_error() {
    let paths = exports(&ONE_JOHN_DOE);
    let merge = Merge::of_paths(&paths);
    let john = &merge.records()[0];
    let is_shown = |value: &Value| match value {
        Value::Bytes(bytes) => merge.log.contains(&BASE64_STANDARD.encode(bytes)),
        _ => merge.log.contains(&format!("\"{value}\"")),
    };
    for path in paths {
        let export = Card::parse(&std::fs::read(&path).unwrap()).unwrap().to_record();
        // These two describe the export, not the person.
        for (field, value) in
            export.iter().filter(|(field, _)| !["product", "revision"].contains(&field.as_str()))
        {
            for element in value.elements() {
                let is_kept = john.elements(field).iter().any(|kept| covers(kept, element));
                // This says only how a name is spelt, and the name itself is checked.
                let is_spelling =
                    element.as_structure().is_some_and(|it| it.len() == 1 && it.get("escaped").is_some());
                assert!(is_kept || is_spelling || is_shown(element), "{path:?}: {field}: {element}");
            }
        }
    }
}

/// Whether `whole` says all that `part` does, punctuation and case aside.
fn covers(whole: &Value, part: &Value) -> bool {
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    match (whole, part) {
        (Value::Structure(whole), Value::Structure(part)) => {
            part.iter().all(|(name, part)| whole.get(name).is_some_and(|whole| covers(whole, part)))
        }
        (Value::Text(whole), Value::Text(part)) => bare(whole) == bare(part),
        _ => whole == part,
    }
}
