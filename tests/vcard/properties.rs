//! Round trips of generated cards and records, and damaged input.

use hubsync::vcard::{Book, Card, Version};
use hubsync::{Bytes, Patch, Record, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{VERSIONS, card, expressible, record_of, sorted};

fn pieces(pieces: &'static [&str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

/// Text made of what the format gives a meaning to.
fn awkward() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a",
        "n",
        " ",
        ";",
        ",",
        ":",
        "\\",
        "\"",
        "^",
        "=",
        "=3B",
        "\n",
        "\t",
        "é",
        "😀",
        "\u{1}",
        "END:VCARD",
        "a long run of words that needs a fold",
    ];
    pieces(PIECES, 8).prop_map(|text| format!("x{text}"))
}

fn line() -> impl Strategy<Value = String> {
    const GROUPS: &[&str] = &["", "", "", "", "item1.", "ITEM1.", "item2.", "home."];
    const NAMES: &[&str] = &[
        "FN",
        "N",
        "NICKNAME",
        "ORG",
        "NOTE",
        "BDAY",
        "PHOTO",
        "KEY",
        "TEL",
        "EMAIL",
        "URL",
        "ADR",
        "CATEGORIES",
        "X-ABLabel",
        "X-A",
        "GEO",
        "GENDER",
        "UID",
    ];
    const PARAMETERS: &[&str] = &[
        ";HOME",
        ";TYPE=pref",
        ";type=\"a b,Voice\"",
        ";PREF=2",
        ";X-P=\"a:^n\",b",
        ";X-E=",
        ";JPEG",
        ";VALUE=text",
    ];
    const VALUES: &[&str] = &[
        "a", "é", " ", ";", ",", "\\;", "\\,", "\\\\", "\\n", "\\", ":", "1.5", "19900203", "http://a",
        "/9j/",
    ];
    let encoding = select(&["", "", "", "", ";ENCODING=QUOTED-PRINTABLE"][..]);
    let text = (select(GROUPS), select(NAMES), pieces(PARAMETERS, 2), encoding, pieces(VALUES, 5)).prop_map(
        |(group, name, parameters, encoding, value)| format!("{group}{name}{parameters}{encoding}:{value}"),
    );
    let binary =
        (select(&["PHOTO", "KEY", "X-A"][..]), pieces(PARAMETERS, 2), pieces(&["/9j/", "A", "QQ"], 3))
            .prop_map(|(name, parameters, value)| format!("{name}{parameters};ENCODING=b:{value}"));
    prop_oneof![9 => text, 1 => binary]
}

fn any_card() -> impl Strategy<Value = Card> {
    (select(&VERSIONS[..]), vec(line(), 1..8))
        .prop_map(|(version, lines)| card(&version.to_string(), lines.join("\n")))
}

fn users_record() -> impl Strategy<Value = Record> {
    (vec(awkward(), 12), vec(any::<u8>(), 1..200)).prop_map(|(text, photo)| {
        let fields = ["full_name", "family_name", "name_suffix", "nickname", "department", "note"];
        let parameters = Record::new().with("x-p", &*text[6]);
        let address =
            Record::from([("street", &*text[7]), ("country", &text[8])]).with("parameters", parameters);
        Record::from_iter(fields.into_iter().zip(text.iter().map(String::as_str)))
            .with("addresses", Value::list([address]))
            .with("urls", Value::list([Value::labelled(text[9].trim(), &text[10])]))
            .with("categories", Value::list([text[11].trim(), text[0].trim()]))
            .with(&*text[1], &*text[2])
            .with("photo", Bytes::from(photo))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(6350),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn users_text_never_leaves_its_place(record in users_record(), version in select(&VERSIONS[..])) {
        prop_assert_eq!(Card::from_record(&record, version).unwrap().to_record(), record);
    }

    #[test]
    fn a_cards_record_survives_every_version(card in any_card()) {
        record_of(&card);
    }

    #[test]
    fn a_card_says_what_it_was_patched_to(mut card in any_card(), other in any_card()) {
        let (original, wanted) = (card.clone(), expressible(&other.to_record(), card.version()));
        card.apply(&Patch::new()).unwrap();
        prop_assert_eq!(&card, &original);
        card.apply(&card.to_record().diff(&wanted)).unwrap();
        prop_assert_eq!(sorted(&card.to_record()), sorted(&wanted), "{}", crate::text(&card));
    }

    #[test]
    fn a_damaged_file_keeps_its_bytes_and_its_readable_cards_still_work(
        cards in vec(any_card(), 1..3),
        is_wide: bool,
        damage in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\r\n =:;\"\xD8\xDC"[..])]), 0..5),
    ) {
        let text: String = cards.iter().map(crate::text).collect();
        let mut file: Vec<u8> = if is_wide { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into() };
        for (at, byte) in damage {
            let at = at.index(file.len());
            file[at] = byte;
        }
        let book = Book::parse(&file).unwrap();
        prop_assert_eq!(book.to_bytes(), file);
        for card in book.iter().flatten() {
            let record = card.to_record();
            prop_assert_eq!(Card::from_record(&record, Version::V3_0).err(), None, "{:?}", record);
            let mut card = card.clone();
            card.apply(&Patch::new().set("role", "é")).unwrap();
            prop_assert_eq!(card.to_record(), record.with("role", "é"));
        }
    }
}
