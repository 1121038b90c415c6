//! Files of many cards, broken ones among them.

use hubsync::Patch;
use hubsync::vcard::{Book, Card, ErrorKind};

use crate::card;

const TWO: &str = "BEGIN:VCARD\nVERSION:3.0\nFN:Zoë\n 😀\nEND:VCARD\n\nbegin:vcard\nfn:Al\nend:vcard";

fn names(book: &Book) -> Vec<String> {
    let name = |card: &Card| card.to_record().text("full_name").unwrap().to_owned();
    book.iter()
        .map(|card| card.map_or_else(|error| format!("{:?} {}", error.kind(), error.line().unwrap()), name))
        .collect()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn one_card_is_rewritten_in_any_encoding_and_the_rest_stays() {
    let encodings: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.into(), |text| utf16(text, u16::to_le_bytes), |text| utf16(text, u16::to_be_bytes)];
    for (encode, mark) in encodings.into_iter().flat_map(|encode| [(encode, ""), (encode, "\u{FEFF}")]) {
        for end in ["\n", "\r\n", "\r", "\r\r\n"] {
            let file = format!("{mark}{}", TWO.replace('\n', end));
            let mut book = Book::parse(&encode(&file)).unwrap();
            assert_eq!(names(&book), ["Zoë😀", "Al"]);
            book.get_mut(1).unwrap().apply(&Patch::new().set("full_name", "Ål")).unwrap();
            assert_eq!(book.to_bytes(), encode(&file.replace("fn:Al", "FN:Ål")));
        }
    }
}

#[test]
fn an_8_bit_card_added_to_a_utf_16_file_keeps_its_letters() {
    let mut book = Book::parse(&utf16(TWO, u16::to_le_bytes)).unwrap();
    book.push(card("3.0", b"FN:Ren\xE9e"));
    book.retain(|index, _| index != 0);
    assert_eq!(names(&Book::parse(&book.to_bytes()).unwrap()), ["Al", "Renée"]);
}

#[test]
fn files_joined_end_to_end_are_read() {
    let file = format!("{TWO}{TWO}\u{FEFF}{TWO}\n\u{1A}");
    let book = Book::parse(file.as_bytes()).unwrap();
    assert_eq!(names(&book), ["Zoë😀", "Al"].repeat(3));
    assert_eq!(book.to_bytes(), file.as_bytes());
}

#[test]
fn a_broken_card_is_an_error_for_itself_only() {
    let file = "Exported today\nBEGIN:VCARD\nFN:Cut\nBEGIN:VCARD\nFN:Good\nEND:VCARD\nBEGIN:VCARD\nno colon\nEND:VCARD\n\
        BEGIN:VCARD\nVERSION:9\nEND:VCARD\nBEGIN:VCARD\nFN";
    let book = Book::parse(file.as_bytes()).unwrap();
    assert_eq!(
        names(&book),
        ["Stray 1", "Truncated 2", "Good", "Malformed 8", "Malformed 11", "Truncated 13"]
    );
    let error = book.iter().nth(1).unwrap().unwrap_err();
    assert_eq!(error.as_bytes(), b"BEGIN:VCARD\nFN:Cut\n");
    assert_eq!(error.to_string(), "line 2: the card that begins here is cut short: it has no END:VCARD");
    assert_eq!(book.to_bytes(), file.as_bytes());
}

#[test]
fn two_cards_with_a_damaged_line_between_them_are_not_taken_for_one() {
    let book = Book::parse(b"BEGIN:VCARD\nFN:A\nEND:VCARD\0BEGIN:VCARD\nFN:B\nEND:VCARD").unwrap();
    assert_eq!(names(&book), ["Malformed 3"]);
}

#[test]
fn a_card_cut_anywhere_is_an_error_and_so_are_two() {
    let whole = b"BEGIN:VCARD\r\nNOTE;QUOTED-PRINTABLE:a=\r\nb\r\nEND:VCARD";
    assert!(Card::parse(whole).is_ok());
    assert!((0..whole.len()).all(|length| Card::parse(&whole[..length]).is_err()));
    assert_eq!(Card::parse(TWO.as_bytes()).unwrap_err().line(), Some(7));
}

#[test]
fn a_card_past_a_limit_is_refused_and_the_next_is_read() {
    let bodies = [
        format!("NOTE:{}\n", "x".repeat(32 << 20)),
        "A:\n".repeat(50_000),
        format!("TEL{}:1\n", ";A".repeat(1001)),
        "AGENT:\nBEGIN:VCARD\n".repeat(8) + &"END:VCARD\n".repeat(8),
    ];
    for body in bodies {
        let book = Book::parse(format!("BEGIN:VCARD\n{body}END:VCARD\n{TWO}").as_bytes()).unwrap();
        let kinds: Vec<_> = book.iter().map(|card| card.err().map(|error| error.kind())).collect();
        assert_eq!(kinds, [Some(ErrorKind::TooLarge), None, None]);
    }
    assert_eq!(
        Book::parse("BEGIN:VCARD\n".repeat(100_001).as_bytes()).unwrap_err().kind(),
        ErrorKind::TooLarge
    );
}
