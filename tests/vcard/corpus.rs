//! Real exports, and the checker that judges them.

#![allow(clippy::disallowed_methods, reason = "the corpus is a folder that the environment names")]

use std::path::PathBuf;

use hubsync::Patch;
use hubsync::vcard::{Book, Card};

use crate::inventory::lost;
use crate::{VERSIONS, card, record_of};

fn corpus() -> Vec<(PathBuf, Vec<u8>)> {
    let folder = PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").expect("HUBSYNC_CORPUS is not set"));
    let paths = std::fs::read_dir(folder.join("vcard")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn the_inventory_notices_each_kind_of_loss() {
    let whole = "a1.TEL;TYPE=work;X-A=b:1\na1.X-ABLabel:Desk\nNOTE:x\nNOTE:x\nPHOTO;ENCODING=b:AAEC";
    let lost_in = |lines: &str| lost(card("3.0", whole).as_bytes(), card("3.0", lines).as_bytes()).len();
    assert_eq!(lost_in(&whole.replace("a1.", "item7.").replace("TYPE=work", "WORK")), 0);
    for (from, to, count) in [
        (";X-A=b", "", 1),
        ("work", "home", 1),
        ("NOTE:x\nNOTE:x", "NOTE:x", 1),
        ("a1.X", "a2.X", 2),
        ("AAEC", "AAED", 1),
    ] {
        assert_eq!(lost_in(&whole.replace(from, to)), count, "{from}");
    }
    assert_eq!(lost(card("3.0", whole).as_bytes(), b""), ["card 1: all of it"]);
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
            card.apply(&hubsync::Record::new().diff(&record)).unwrap();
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
