//! Stray lines that cost nothing, and damage that must not pass for an edit.

use hubsync::vcard::{Book, Card, ErrorKind, Version};
use hubsync::{Patch, Record, Value};

use crate::{card, record_of, text};

const ADA: &str = "BEGIN:VCARD\r\nFN:Ada\r\nEND:VCARD\r\n";

fn errors(file: &str) -> Vec<(ErrorKind, bool)> {
    let book = Book::parse(file.as_bytes()).unwrap();
    assert_eq!(book.to_bytes(), file.as_bytes());
    book.iter().filter_map(Result::err).map(|error| (error.kind(), error.is_remark())).collect()
}

#[test]
fn an_android_address_continued_with_backslashes_has_its_lines() {
    for version in ["2.1", "3.0"] {
        let record = record_of(&card(version, "ADR;HOME:;;Flat 2\\\n1 Mill Lane\\\nLeeds;;;;\nTEL:1"));
        let address = record.elements("addresses")[0].as_structure().unwrap();
        assert_eq!(address.text("street"), Some("Flat 2\n1 Mill Lane\nLeeds"));
        assert_eq!(record.elements("phones").len(), 1);
    }
}

#[test]
fn a_note_with_bare_line_breaks_is_whole_and_is_replaced_whole() {
    let note = "Met in Leeds\nLikes engines\n\nDoor code: 12\nhttps://example.org/ada";
    let mut card = card("3.0", format!("NOTE:{note}\nemail: ada@example.org"));
    let record = record_of(&card);
    assert_eq!((record.text("note"), record.elements("emails").len()), (Some(note), 1));
    card.apply(&Patch::new().set("note", "Gone")).unwrap();
    assert!(text(&card).contains("\nNOTE:Gone\nemail:"), "{}", text(&card));
}

#[test]
fn a_blank_line_after_a_soft_break_is_no_line_break() {
    let record = record_of(&card("2.1", "NOTE;ENCODING=QUOTED-PRINTABLE:=41=\n\n=42"));
    assert_eq!(record.text("note"), Some("AB"));
}

#[test]
fn a_piece_of_an_extension_is_passed_over_and_stays() {
    let mut card = card("3.0", "NOTE:one\nX-RADIUS=70");
    assert_eq!(record_of(&card), Record::new().with("note", "one"));
    card.apply(&Patch::new().set("note", "two")).unwrap();
    assert!(text(&card).contains("NOTE:two\nX-RADIUS=70\n"));
}

#[test]
fn what_may_be_left_of_a_property_is_never_passed_over() {
    for lines in [
        "TEL:555\n0101",
        "NOTE:a\nTEL 555",
        "NOTE:a\ntel 555",
        "NOTE:a\nitem1.tel+44 555",
        "NOTE:a\nTel;type=cell 555",
        "NOTE:a\nemail ada@example.org",
        "NOTE:a\nEMAILada@example.org",
        "NOTE:a\n\u{1}\u{2}",
        "NOTE:a\0b",
    ] {
        assert_eq!(
            errors(&format!("BEGIN:VCARD\n{lines}\nEND:VCARD\n{ADA}")),
            [(ErrorKind::Malformed, false)],
            "{lines}"
        );
    }
}

#[test]
fn zeros_that_could_have_been_a_card_are_damage_wherever_they_are() {
    let zeros = "\0".repeat(ADA.len());
    for file in [[&zeros, ADA, ADA], [ADA, &zeros, ADA], [ADA, ADA, &zeros], [ADA.trim(), &zeros, "\n"]] {
        assert!(matches!(errors(&file.concat())[..], [(_, false)]), "{file:?}");
    }
    assert_eq!(errors(&format!("{ADA}\0")), []);
}

#[test]
fn words_between_cards_are_a_remark_unless_they_are_left_of_a_card() {
    for (between, is_remark) in
        [("Exported today\n", true), ("BEG", false), ("FN:Bo\n", false), ("GIN:VCARD\n", false)]
    {
        assert_eq!(errors(&format!("{ADA}{between}")), [(ErrorKind::Stray, is_remark)], "{between}");
    }
}

#[test]
fn a_file_of_mostly_junk_is_refused_whole_with_its_cause() {
    let error = Book::parse(&vec![0; 49 << 20]).unwrap_err();
    assert!(error.as_bytes().is_empty() && error.to_string().contains("zero bytes"), "{error}");
}

#[test]
fn a_control_character_gives_a_valid_line_and_comes_back_until_the_text_is_edited() {
    let record = Record::new().with("note", "Leeds.\u{B}Call\0 back");
    for version in [Version::V3_0, Version::V4_0] {
        let written = text(&Card::from_record(&record, version).unwrap()).replace("\r\n ", "");
        assert!(written.contains(":Leeds.\\nCall back\r\n") && !written.contains("QUOTED"), "{written}");
        assert_eq!(Card::parse(written.as_bytes()).unwrap().to_record(), record);
        let edited = Card::parse(written.replace("Leeds", "York").as_bytes()).unwrap();
        assert_eq!(edited.to_record(), Record::new().with("note", "York.\nCall back"));
    }
}

#[test]
fn a_name_with_an_escaped_comma_stays_one_name_and_two_names_stay_two() {
    let lines = "N:King;Ada,Augusta;Mary\\,Ann,Jo;;\nNICKNAME:A\\,B";
    let mut card = card("3.0", lines);
    let record = record_of(&card);
    assert_eq!(record.get("middle_name"), Some(&Value::from("Mary,Ann,Jo")));
    let copy = text(&Card::from_record(&record, Version::V3_0).unwrap());
    assert!(copy.contains(&lines.replace('\n', "\r\n")), "{copy}");
    card.apply(&Patch::new().set("family_name", "Byron")).unwrap();
    assert!(text(&card).contains("N:Byron;Ada,Augusta;Mary\\,Ann,Jo;;"));
}

#[test]
fn a_property_that_looks_like_text_does_not_join_the_address_that_a_copy_puts_above_it() {
    let record = record_of(&card("3.0", "TEL:1\n10:30 coffee\nHOME:geo:1,2\nADR:;;1 Mill Lane"));
    assert_eq!(record.elements("extras").len(), 2);
}

#[test]
fn a_card_with_a_merge_conflict_in_it_is_unreadable() {
    let soft = "NOTE;ENCODING=QUOTED-PRINTABLE:a=\n<<<<<<< HEAD\nb=\n=======\nc=\n>>>>>>> theirs\nd";
    let markers = ["<<<<<<< HEAD", "||||||| base", "=======", ">>>>>>> theirs"];
    let lone = ["FN:Ada", "NOTE:a", "X-A:b"].map(|above| markers.map(|marker| format!("{above}\n{marker}")));
    for lines in lone.as_flattened().iter().map(String::as_str).chain([soft]) {
        let file = format!("BEGIN:VCARD\n{lines}\nEND:VCARD\n{ADA}");
        assert_eq!(errors(&file), [(ErrorKind::Malformed, false)], "{lines}");
    }
    assert_eq!(errors(&format!("<<<<<<< HEAD\n{ADA}")), [(ErrorKind::Stray, false)]);
    assert_eq!(errors(&format!("Friends\n=======\n{ADA}")), [(ErrorKind::Stray, true)]);
}

#[test]
fn a_heading_in_a_note_is_text_unless_the_cards_own_names_are_written_so() {
    let note = "Met in Leeds\nTitle: unknown\nlocation: Hall";
    assert_eq!(record_of(&card("3.0", format!("NOTE:{note}"))), Record::new().with("note", note));

    let mut card = card("3.0", "Note:Met in Leeds\nTitle: Countess");
    card.apply(&Patch::new().set("note", "Gone")).unwrap();
    let record = record_of(&card);
    assert_eq!(record.text("note"), Some("Gone"));
    assert!(text(&card).contains("NOTE:Gone\nTITLE: Countess"), "{}", text(&card));
}

#[test]
fn a_property_in_mixed_case_is_not_swallowed_by_the_line_above() {
    let formed = [
        "Email: ada@example.org",
        "Tel: 555 0100",
        "Tel: +44 (113) 496 0000 ext. 2",
        "Url: https://example.org/ada",
        "Bday: 1985-12-10",
        "Adr: ;;2 Oak Way;York;;;",
        "Uid: 4f2a-11",
    ];
    let is_kept = |above: &str, line: &str| {
        let read = |lines: String| record_of(&card("3.0", lines));
        let apart = read(format!("{above}\nFN:Ada\n{line}"));
        assert_eq!(read(format!("FN:Ada\n{above}\n{line}")), apart, "{line} below {above}");
    };
    for above in ["X-ABUID:1", "ADR:;;1 High St;Leeds;;;UK", "LABEL:1 High St"] {
        formed.iter().chain(&["Title: Countess", "Note: Met in Leeds"]).for_each(|line| is_kept(above, line));
    }
    formed.iter().for_each(|line| is_kept("NOTE:Met in Leeds", line));

    let note = "Met in Leeds\nTel: ask Bo\nEmail: none yet\nBday: in May\nUrl: to follow";
    assert_eq!(record_of(&card("3.0", format!("NOTE:{note}"))), Record::new().with("note", note));
}

#[test]
fn a_number_in_the_middle_of_a_note_is_part_of_it() {
    for lines in ["Tel: 555 0100", "Tel: 555 0100\n", "Tel: 555 0100\nDesk: 4\nEmail: ada@example.org"] {
        let note = format!("Met at the fair\n{lines}\nCall after six");
        assert_eq!(record_of(&card("3.0", format!("NOTE:{note}"))), Record::new().with("note", note));
    }
    let record = record_of(&card("3.0", "NOTE:a\nTel: 555 0100\nAdr: ;;Flat 2\nOak Way;York;;;"));
    assert_eq!((record.text("note"), record.elements("phones").len()), (Some("a"), 1));
    for lines in ["NOTE:a\nTel: 555\nTEL 556", "NOTE:a\nTel:555\n0101", "X-A:a\nTel: 555\n0101"] {
        let file = format!("BEGIN:VCARD\n{lines}\nEND:VCARD\n");
        assert_eq!(errors(&file), [(ErrorKind::Malformed, false)], "{lines}");
    }
}
