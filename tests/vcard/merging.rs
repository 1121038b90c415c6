//! The example `merge_contacts`, from its files to what it prints.

#![allow(clippy::disallowed_methods, reason = "the example reads files")]

#[path = "../../examples/merge_contacts.rs"]
#[expect(dead_code, reason = "the tests take the place of its main")]
mod example;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
pub use example::Status;
use hubsync::vcard::{Book, Version};
use hubsync::{Record, Value};

use crate::inventory::lost;
use crate::{card, text};

/// Files named a.vcf, b.vcf and so on, in a folder that goes when this is dropped.
struct Files {
    folder: PathBuf,
    paths: Vec<PathBuf>,
}

impl Files {
    fn new(contents: &[&str]) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("merge-{}-{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&folder).unwrap();
        let paths: Vec<_> = ('a'..).take(contents.len()).map(|c| folder.join(format!("{c}.vcf"))).collect();
        paths.iter().zip(contents).for_each(|(path, content)| std::fs::write(path, content).unwrap());
        Self { folder, paths }
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

pub struct Merge {
    pub status: Status,
    pub book: Vec<u8>,
    pub log: String,
}

impl Merge {
    pub fn of_paths(paths: &[PathBuf]) -> Self {
        let (mut book, mut log) = (Vec::new(), Vec::new());
        let status = example::run(paths, &mut book, &mut log);
        Self { status, book, log: String::from_utf8(log).unwrap() }
    }

    fn of(contents: &[&str]) -> Self {
        let files = Files::new(contents);
        let merge = Self::of_paths(&files.paths);
        Self { log: merge.log.replace(files.folder.join("").to_str().unwrap(), ""), ..merge }
    }

    pub fn records(&self) -> Vec<Record> {
        Book::parse(&self.book).unwrap().iter().flatten().map(|card| card.to_record()).collect()
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.log.contains(words), "{words:?} is not in:\n{}", self.log);
    }
}

fn v3(lines: &str) -> String {
    text(&card("3.0", lines))
}

#[test]
fn two_exports_of_one_person_become_one_card() {
    let office = v3("FN:Ada King\nEMAIL:ada@example.org\nTITLE:Countess");
    let phone = text(&card("2.1", "FN:Ada King\nEMAIL:ada@example.org\nTITLE:Analyst\nTEL;CELL:555 0100"));
    let merge = Merge::of(&[&office, &(phone + &v3("FN:Mary Somerville"))]);
    assert_eq!(
        merge.log,
        "contacts: in step\n\
         contacts/a.vcf: found 1 new\n\
         contacts/b.vcf: found 1 new; joined 1\n  \
         conflict: Ada King, ada@example.org: title: \
         kept \"Countess\" from a.vcf; \"Analyst\" from b.vcf was saved, and can be brought back\n\
         cards read: 3; written as vCard 3.0: 2\n"
    );
    let ada = card("3.0", "FN:Ada King\nEMAIL:ada@example.org\nTITLE:Countess\nTEL;TYPE=cell:555 0100");
    assert_eq!(merge.records(), [ada.to_record(), Record::from([("full_name", "Mary Somerville")])]);
    assert_eq!(merge.status, Status::Merged);
}

#[test]
fn a_name_an_office_phone_or_a_family_email_alone_joins_no_one() {
    for (one, other) in [
        ("FN:Jo Smith\nN:Smith;Jo\nTEL:555 0101", "FN:Jo Smith\nN:Smith;Jo\nTEL:555 0102"),
        ("FN:Jo Smith\nN:Smith;Jo", "FN:Jo Smith\nN:Smith;Jo\nEMAIL:jo@example.org"),
        ("FN:Jo Smith\nORG:Mill\nTEL;WORK:555 0100", "FN:Al Jones\nORG:Mill\nTEL;WORK:555 0100"),
        ("N:Smith;Jo\nEMAIL:smiths@example.org", "N:Smith;Al\nEMAIL:smiths@example.org"),
        ("N:Smith\nTITLE:Baker\nEMAIL:smiths@example.org", "N:Smith\nEMAIL:smiths@example.org"),
    ] {
        let merge = Merge::of(&[&v3(one), &v3(other)]);
        assert_eq!(merge.records(), [one, other].map(|lines| card("3.0", lines).to_record()));
        assert_eq!(merge.status, Status::Merged);
    }
}

#[test]
fn a_name_in_decomposed_unicode_joins_its_composed_form() {
    let composed = v3("FN:Zo\u{eb} Ng\nTEL:555 0100\nADR:;;Rue d'\u{c9}t\u{e9}");
    let merge = Merge::of(&[&composed, &v3("FN:Zoe\u{308} Ng\nTEL:555 0100\nADR:;;Rue d'E\u{301}te\u{301}")]);
    assert_eq!(merge.book, Merge::of(&[&composed]).book);
    assert!(!merge.log.contains("conflict"), "{}", merge.log);
}

#[test]
fn the_book_is_4_0_only_if_some_card_is() {
    for (versions, written) in
        [(["2.1", "2.1"], Version::V3_0), (["2.1", "3.0"], Version::V3_0), (["3.0", "4.0"], Version::V4_0)]
    {
        let merge = Merge::of(&[&text(&card(versions[0], "FN:Ada")), &text(&card(versions[1], "FN:Mary"))]);
        let book = Book::parse(&merge.book).unwrap();
        assert_eq!(Vec::from_iter(book.iter().map(|card| card.unwrap().version())), [written; 2]);
    }
}

#[test]
fn a_long_note_a_photo_and_a_uid_that_lost_are_shown_in_full() {
    let (note, photo) = ("word ".repeat(40) + "end", base64::prelude::BASE64_STANDARD.encode([7; 300]));
    let ada = |uid: &str, note: &str, photo: &str| {
        v3(&format!("UID:{uid}\nFN:Ada\nTEL:555 0100\nNOTE:{note}\nPHOTO;ENCODING=b:{photo}"))
    };
    let merge = Merge::of(&[&ada("first", "short", "AAEC"), &ada("second", &note, &photo)]);
    assert_eq!(merge.records().len(), 1);
    merge.assert_says(&format!("b.vcf: Ada, 555 0100: the note that lost, in full: \"{note}\"\n"));
    merge.assert_says(&format!("the photo that lost, in full: {{\"$bytes\":\"{photo}\"}}\n"));
    merge.assert_says("b.vcf: Ada, 555 0100: the UID \"second\" gives way to \"first\"\n");
}

#[test]
fn every_conflict_is_named_however_many_there_are() {
    let book = |title: &str| String::from_iter((0..250).map(|n| v3(&format!("UID:{n}\nTITLE:{title} {n}"))));
    let merge = Merge::of(&[&book("Kept"), &book("Lost")]);
    (0..250).for_each(|n| merge.assert_says(&format!("\"Lost {n}\" from b.vcf")));
}

#[test]
fn a_broken_card_is_named_and_reaches_the_book_after_the_others() {
    let (cut_short, odd) = ("BEGIN:VCARD\nFN:Gra", "BEGIN:VCARD\nVERSION:9\nFN:Odd\nEND:VCARD\n");
    let merge = Merge::of(&[&(v3("FN:Ada") + cut_short), &(odd.to_owned() + &v3("FN:Mary"))]);
    merge.assert_says("a.vcf: line 5: the card that begins here is cut short");
    merge.assert_says("b.vcf: line 2: unknown VERSION");
    assert_eq!(merge.records(), ["Ada", "Mary"].map(|name| Record::from([("full_name", name)])));
    assert!(merge.book.ends_with(format!("END:VCARD\r\n{cut_short}\r\n{odd}").as_bytes()));
    assert_eq!(merge.status, Status::PartlyMerged);
}

#[test]
fn a_card_that_could_be_either_of_two_people_is_named_and_reaches_the_book() {
    let two = v3("FN:Jo Smith\nTEL:555 0100\nTITLE:Baker") + &v3("FN:Jo Smith\nTEL:555 0100\nTITLE:Smith");
    let either = v3("FN:Jo Smith\nTEL:555 0100\nNOTE:Owes me a book");
    let merge = Merge::of(&[&two, &either]);
    merge.assert_says("matches several records");
    merge.assert_says("b.vcf: card 1, Jo Smith, 555 0100, is passed on unmerged\n");
    assert_eq!(lost((two + &either).as_bytes(), &merge.book), [""; 0]);
    assert_eq!((merge.records().len(), merge.status), (3, Status::PartlyMerged));
}

#[test]
fn held_and_broken_cards_are_not_doubled_when_a_file_is_merged_with_itself() {
    let whole = v3("UID:1\nFN:Ada") + &v3("UID:1\nFN:Mary") + &v3("FN:Twin") + &v3("FN:Twin");
    let file = whole.clone() + "BEGIN:VCARD\nFN:Gra";
    let (once, twice) = (Merge::of(&[&file]), Merge::of(&[&file, &file]));
    once.assert_says("has the same unique id as another item here");
    assert_eq!((once.records().len(), lost(whole.as_bytes(), &once.book)), (4, vec![]));
    assert_eq!(twice.book, once.book);
}

#[test]
fn cards_too_large_to_be_one_reach_the_book_as_they_were() {
    let ada = |mark: char| {
        v3(&format!("UID:1\nFN:Ada{}", String::from_iter((0..25_000).map(|n| format!("\nX-{mark}:{n}")))))
    };
    let merge = Merge::of(&[&ada('A'), &ada('B')]);
    merge.assert_says("Ada: the card is past the limit of 50000 lines");
    assert_eq!(Vec::from_iter(merge.records().iter().map(|ada| ada.elements("extras").len())), [25_000; 2]);
    assert_eq!(merge.status, Status::PartlyMerged);
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let odd = "\u{1b}[2J\u{7}\u{7f}\u{9b}\u{202e}";
    let ada =
        |title: &str| v3(&format!("UID:{title}{odd}\nFN:Ada{odd}\nTEL:1\nNOTE:{title}{}", odd.repeat(30)));
    let merge = Merge::of(&[&ada("a"), &(ada("b") + &ada("b") + odd)]);
    assert_eq!(merge.records()[0].get("full_name"), Some(&Value::from(format!("Ada{odd}"))));
    let missing = Merge::of_paths(&[format!("no\nsuch{odd}").into()]);
    assert_eq!(missing.log.lines().count(), 1);
    for merge in [merge, missing] {
        merge.assert_says(r"\u{1b}[2J");
        assert!(!merge.log.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'));
    }
}

#[test]
fn a_missing_file_or_one_with_no_cards_is_named_and_nothing_is_written() {
    let no_cards = "merge_contacts: b.vcf: the file has no cards";
    for (merge, message) in [
        (Merge::of_paths(&["absent.vcf".into()]), "merge_contacts: absent.vcf: cannot read the file"),
        (Merge::of(&[&v3("FN:Ada"), ""]), no_cards),
        (Merge::of(&[&v3("FN:Ada"), "name,phone\nAda,555 0100\n"]), no_cards),
        (Merge::of(&[]), "usage: merge_contacts"),
    ] {
        merge.assert_says(message);
        assert_eq!((merge.status, merge.book), (Status::Failed, vec![]));
    }
}

#[test]
fn a_closed_pipe_is_a_failure_and_no_panic() {
    let closed = || -> Box<dyn Write> { Box::new(io::BufWriter::new(io::pipe().unwrap().1)) };
    let (files, mut log) = (Files::new(&[&v3("FN:Ada")]), Vec::new());
    assert_eq!(example::run(&files.paths, &mut closed(), &mut log), Status::Failed);
    assert!(log.ends_with(b"merge_contacts: standard output was closed, so the merged book is incomplete\n"));
    assert_eq!(example::run(&files.paths, &mut Vec::new(), &mut closed()), Status::Failed);
}
