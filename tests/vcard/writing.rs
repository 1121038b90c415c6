//! Cards made from records that no card gave.

use hubsync::vcard::{Card, ErrorKind, Version};
use hubsync::{Bytes, DateTime, Record, Value};

use crate::{VERSIONS, card, parts, record_of, text};

fn written(record: &Record, version: Version) -> String {
    text(&Card::from_record(record, version).unwrap()).replace("\r\n", "\n")
}

#[test]
fn each_version_is_written_in_its_own_syntax() {
    let record =
        card("3.0", "FN:Zoë\nBDAY:1990-02-03\nTEL;TYPE=cell,pref:1\nPHOTO;ENCODING=b:/9j/").to_record();
    let bodies = [
        "FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Zo=C3=AB\nN:;;;;\nBDAY:19900203\n\
         PHOTO;ENCODING=BASE64;TYPE=JPEG:\n /9j/\n\nTEL;CELL;PREF:1",
        "FN:Zoë\nN:;;;;\nBDAY:1990-02-03\nPHOTO;ENCODING=b;TYPE=JPEG:/9j/\nTEL;TYPE=CELL,PREF:1",
        "FN:Zoë\nN:;;;;\nBDAY:19900203\nPHOTO:data:image/jpeg;base64,/9j/\nTEL;PREF=1;TYPE=cell:1",
    ];
    for (version, body) in VERSIONS.into_iter().zip(bodies) {
        assert_eq!(written(&record, version), text(&card(&version.to_string(), body)));
    }
}

#[test]
fn a_crms_plain_texts_labels_and_own_fields_are_all_written() {
    let phone = Record::from([("value", "2"), ("label", "Boat: aft")]).with("verified", true);
    let record = Record::from([("full_name", "Ada"), ("Account Owner", "Charles")])
        .with("score", 7)
        .with("employer", Value::reference("row 9"))
        .with("phones", Value::list([Value::labelled("1", "work"), phone.into()]));
    for version in VERSIONS {
        let plain =
            record.clone().with("emails", "a@example.org").with("addresses", Value::list(["1 Mill Lane"]));
        let expected = record
            .clone()
            .with("emails", Value::list([Record::from([("value", "a@example.org")])]))
            .with("addresses", Value::list([Record::from([("street", "1 Mill Lane")])]));
        assert_eq!(Card::from_record(&plain, version).unwrap().to_record(), expected);
    }
    assert!(written(&record, Version::V3_0).contains("\nX-HUBSYNC-FIELD;X-NAME=Account Owner:Charles\n"));
}

#[test]
fn a_made_up_name_is_not_read_back_until_someone_edits_it() {
    let record = Record::from([("given_name", "Ada"), ("family_name", "King")]);
    let card = written(&record, Version::V3_0);
    assert!(card.contains("\nFN;") && card.contains(":Ada King\n"));
    assert_eq!(Card::parse(card.as_bytes()).unwrap().to_record(), record);
    let edited = Card::parse(card.replace("Ada King", "Countess").as_bytes()).unwrap();
    assert_eq!(edited.to_record(), record.with("full_name", "Countess"));
}

#[test]
fn one_photos_parameters_never_describe_another() {
    let record = record_of(&card("3.0", "PHOTO;ENCODING=b;TYPE=TIFF;X-CROP=1:AAEC"));
    assert!(written(&record, Version::V3_0).contains("PHOTO;ENCODING=b;TYPE=TIFF;X-CROP=1:AAEC\n"));
    let merged = record.with("photo", Bytes::from(&b"GIF89a"[..]));
    assert!(written(&merged, Version::V3_0).contains("PHOTO;ENCODING=b;TYPE=GIF:R0lGODlh\n"));
}

#[test]
fn groups_of_two_cards_stay_apart_when_their_sets_are_united() {
    let lines = |n| format!("item1.TEL:{n}\nitem1.X-ABLabel:L{n}\nitem2.TEL:{n}0\nitem2.URL:u{n}");
    let (a, b) = (record_of(&card("3.0", lines(1))), record_of(&card("3.0", lines(2))));
    let unite = |field| (field, Value::list(a.elements(field).iter().chain(b.elements(field))));
    let union = Record::from(["phones", "urls"].map(unite));
    let merged = Card::from_record(&union, Version::V3_0).unwrap();
    assert_eq!(merged.to_record(), union);
    let groups: Vec<_> =
        union.elements("urls").iter().map(|url| url.as_structure().unwrap().text("group")).collect();
    assert!(groups[0].is_some() && groups[0] != groups[1]);
}

#[test]
fn what_a_card_cannot_hold_is_refused_by_name() {
    let extra = |name: &str, value: &str| parts([("name", name.into()), ("value", value.into())]);
    let phone = |part, value: Value| parts([("value", "1".into()), (part, value)]);
    let cases = [
        ("title", Value::list(["a", "b"])),
        ("given_name", Bytes::from("x").into()),
        ("birthday", "1990-02-03T04:05:06[Europe/Oslo]".parse::<DateTime>().unwrap().into()),
        ("extras", extra("END", "VCARD")),
        ("extras", extra("X-A:b\r\nFN", "c")),
        ("extras", "plain".into()),
        ("phones", phone("group", "a:b".into())),
        ("phones", phone("parameters", Record::from([("a:b", "c")]).into())),
        ("phones", phone("parameters", Record::from([("encoding", "quoted-printable")]).into())),
    ];
    for (field, value) in cases {
        let error = Card::from_record(&Record::new().with(field, value), Version::V3_0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unwritable);
        assert!(error.to_string().contains(&format!("`{field}`")), "{error}");
    }
}

#[test]
fn text_that_looks_like_the_end_of_a_card_stays_text_wherever_the_line_breaks() {
    for (version, length) in
        VERSIONS.into_iter().flat_map(|version| (0..160).map(move |length| (version, length)))
    {
        for tail in ["END:VCARD", "\nEND:VCARD\nBEGIN:VCARD", " =", "é\\"] {
            let record = Record::new().with("note", format!("{}{tail}", "x".repeat(length)));
            let card = Card::from_record(&record, version).unwrap();
            assert_eq!(card.to_record(), record);
            assert!(text(&card).lines().all(|line| line.len() <= 76 && !line.is_empty()));
        }
    }
}
