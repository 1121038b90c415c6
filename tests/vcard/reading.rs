//! What cards say. `record_of` also takes each through all three versions.

use chrono::NaiveDate;
use hubsync::vcard::{Card, Version};
use hubsync::{Bytes, DateTime, Record, Value};

use crate::{card, parts, record_of, text};

#[test]
fn common_properties_become_plain_fields() {
    let lines = "UID:u1\nFN:Dr. Ada King\nN:King;Ada;Augusta,Byron;Dr.;\nORG:Engines\\, Ltd;Notes\nTITLE:Analyst\n\
        BDAY:1815-12-10\nNOTE:one\\ntwo\\; three\nEMAIL;TYPE=HOME:ada@example.org\nTEL;TYPE=FAX,HOME:555 0100\n\
        URL:http\\://example.org/a,b\nADR;TYPE=WORK:;;1 Mill Lane;Leeds;;LS1;\nCATEGORIES:maths,a\\,b\nGENDER:F";
    let address = [("street", "1 Mill Lane"), ("city", "Leeds"), ("postal_code", "LS1"), ("label", "work")];
    let expected = Record::from([
        ("uid", "u1"),
        ("full_name", "Dr. Ada King"),
        ("family_name", "King"),
        ("given_name", "Ada"),
        ("middle_name", "Augusta,Byron"),
        ("name_prefix", "Dr."),
        ("organization", "Engines, Ltd"),
        ("department", "Notes"),
        ("title", "Analyst"),
        ("note", "one\ntwo; three"),
        ("gender", "F"),
    ])
    .with("birthday", NaiveDate::from_ymd_opt(1815, 12, 10).unwrap())
    .with("emails", Value::list([Value::labelled("ada@example.org", "home")]))
    .with("phones", Value::list([Value::labelled("555 0100", "home,fax")]))
    .with("urls", Value::list([Record::from([("value", "http://example.org/a,b")])]))
    .with("addresses", Value::list([Record::from(address)]))
    .with("categories", Value::list(["maths", "a,b"]));
    assert_eq!(record_of(&card("3.0", lines)), expected);
}

#[test]
fn equal_content_in_different_syntax_gives_equal_records() {
    let spellings: [&[(&str, &str)]; 10] = [
        &[("3.0", "UID:a \nEMAIL: b@example.org "), ("3.0", "UID:a\nEMAIL:b@example.org")],
        &[
            ("2.1", "TEL;CELL;PREF;:1"),
            ("3.0", "tel;type=pref;Type=Cell:1"),
            ("4.0", "TEL;PREF=1;TYPE=\"cell\":1"),
        ],
        &[("3.0", "item1.TEL:1\nitem1.X-ABLabel:Boat"), ("3.0", "ITEM3.X-ABLABEL:Boat\nitem3.TEL:1")],
        &[
            ("2.1", "PHOTO;JPEG;BASE64:\n /9j/\n 4A==\n"),
            ("2.1", "PHOTO;BASE64:/9j/\n4A"),
            ("4.0", "PHOTO:data:image/jpeg;base64,/9j/4A=="),
        ],
        &[("3.0", "PHOTO;VALUE=uri:http://a.example/p"), ("4.0", "PHOTO:http://a.example/p")],
        &[("3.0", "BDAY;VALUE=date:1990-02-03"), ("2.1", "BDAY:19900203")],
        &[("3.0", "BDAY:--02-03"), ("4.0", "BDAY:--0203")],
        &[("2.1", "N:A;B\nX-A:c, d\nX-B:e"), ("3.0", "X-B:e\nX-A:c\\, d\nN:A;B;;;")],
        &[("3.0", "GEO:1.5;-2"), ("4.0", "GEO:geo:1.5\\,-2")],
        &[("3.0", "CATEGORIES:a\nCATEGORIES:b"), ("2.1", "CATEGORIES:a, b")],
    ];
    for same in spellings {
        let records: Vec<Record> =
            same.iter().map(|(version, lines)| record_of(&card(version, lines))).collect();
        assert!(!records[0].is_empty() && records.iter().all(|record| *record == records[0]), "{records:#?}");
    }
}

#[test]
fn a_soft_break_inside_a_character_leaves_name_and_photo_exact_in_version_3() {
    let lines = "FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Zo=C3=\n=AB =E6=9D=\n=8E=\n\n\
        NOTE;QUOTED-PRINTABLE:a=0D=\n=0Ab\nPHOTO;ENCODING=BASE64;PNG:iVBO\n Rw==\n";
    let copy = Card::from_record(&record_of(&card("2.1", lines)), Version::V3_0).unwrap();
    let expected = "BEGIN:VCARD\nVERSION:3.0\nFN:Zoë 李\nN:;;;;\nNOTE:a\\nb\nPHOTO;ENCODING=b;TYPE=PNG:iVBORw==\nEND:VCARD\n";
    assert_eq!(text(&copy), expected.replace('\n', "\r\n"));
    assert_eq!(copy.to_record().get("photo"), Some(&Bytes::from(&b"\x89PNG"[..]).into()));
}

#[test]
fn text_is_read_in_its_own_character_set_or_the_cards_or_a_likely_one() {
    let cases: [(&[u8], &str); 8] = [
        (b"FN;CHARSET=ISO-8859-2:\xA3ukasz", "Łukasz"),
        (b"FN:\xC6\xF9\xDE\nNOTE;CHARSET=windows-1253:x", "Ζωή"),
        (b"FN:Ren\xE9e M\xFCller", "Renée Müller"),
        (b"FN:\xC8\xE2\xE0\xED \xCF\xE5\xF2\xF0\xEE\xE2", "Иван Петров"),
        (b"FN;CHARSET=SHIFT_JIS:\x94\x5C\x93\x6F", "能登"),
        ("FN;CHARSET=windows-1252:Renée".as_bytes(), "Renée"),
        (b"FN;CHARSET=UTF-8;QUOTED-PRINTABLE:=C3=A9=C3=A9=C3=A9=80", "ééé€"),
        (b"FN;CHARSET=UTF-8;ENCODING=BASE64:Wm/Dqw==", "Zoë"),
    ];
    for (lines, name) in cases {
        assert_eq!(record_of(&card("2.1", lines)).text("full_name"), Some(name));
    }
}

#[test]
fn a_note_cut_inside_a_character_or_a_wrong_label_spoils_no_other_letter() {
    let cases: [(&[u8], &str); 3] = [
        (b"NOTE:Gr\xC3\xBC\xC3\x9Fe aus K\xC3\xB6ln, sch\xC3", "Grüße aus Köln, schÃ"),
        (b"NOTE;CHARSET=SHIFT_JIS:Ren\xE9", "René"),
        (b"NOTE;CHARSET=UTF-8:\xC8\xE2\xE0\xED \xCF\xE5\xF2\xF0\xEE\xE2", "Иван Петров"),
    ];
    for (line, note) in cases {
        assert_eq!(record_of(&card("2.1", line)).text("note"), Some(note));
    }
}

#[test]
fn a_note_takes_no_line_from_beyond_the_next_property() {
    let record = card("3.0", "NOTE;LANGUAGE=en:a\nTEL:1\nitem1.10:b").to_record();
    assert_eq!((record.text("note"), record.elements("extras").len()), (Some("a"), 1));
}

#[test]
fn quoted_printable_keeps_raw_bytes_and_spaces_at_its_end() {
    let record = record_of(&card("2.1", "NOTE;QUOTED-PRINTABLE:Zoë=20King "));
    assert_eq!(record.text("note"), Some("Zoë King "));
}

#[test]
fn version_2_1_has_few_escapes() {
    let record = record_of(&card("2.1", "NOTE:\\\\host\\new\nN;QUOTED-PRINTABLE:a=3Bb;c\\;d"));
    assert_eq!(
        record,
        Record::from([("note", "\\\\host\\new"), ("family_name", "a;b"), ("given_name", "c;d")])
    );
}

#[test]
fn repeats_blanks_and_damaged_base64_are_extras() {
    let record = record_of(&card("3.0", "TITLE:\nNOTE:a\nNOTE:a\nPHOTO;ENCODING=b:AAAAA\nTEL:"));
    let extra = |name, value| Record::from([("name", name), ("value", value)]);
    let photo = extra("PHOTO", "AAAAA").with("parameters", Record::from([("encoding", "b")]));
    let extras = Value::list([extra("NOTE", "a"), photo, extra("TEL", ""), extra("TITLE", "")]);
    assert_eq!(record, Record::new().with("note", "a").with("extras", extras));
}

#[test]
fn a_line_of_very_many_pieces_stays_one_text() {
    let record = record_of(&card(
        "3.0",
        format!("ORG:{0};a\nCATEGORIES:{1},a", ["a"; 10_000].join(";"), ["a"; 10_000].join(",")),
    ));
    assert_eq!((record.len(), record.elements("extras").len()), (1, 2));
}

#[test]
fn a_group_travels_with_its_property() {
    let lines = "item4.ADR;TYPE=HOME:;;;Oslo\nitem4.X-ABADR:no\nitem5.TEL:1\nitem6.TEL:2\nitem6.X-ABLabel:work\nWork.TEL:3";
    let record = record_of(&card("3.0", lines));
    let companions = Value::list([Record::from([("name", "X-ABADR"), ("value", "no")])]);
    let address = parts([("city", "Oslo".into()), ("label", "home".into()), ("companions", companions)]);
    assert_eq!(record.elements("addresses"), [address]);
    let phones = [
        parts([("value", "1".into()), ("group", true.into())]),
        parts([("value", "2".into()), ("label", "work".into()), ("custom_label", true.into())]),
        parts([("value", "3".into()), ("group", "work".into())]),
    ];
    assert_eq!(record.elements("phones"), phones);
}

#[test]
fn parameters_keep_their_carets_and_quotes() {
    let record = record_of(&card("4.0", "NOTE;X-A=\"a;b:^'c^'^n^^\",d;X-B=5\" disk;ALTID=1:n"));
    let parameters =
        Record::from([("altid", "1"), ("x-b", "5\" disk")]).with("x-a", Value::list(["a;b:\"c\"\n^", "d"]));
    assert_eq!(record.get("vcard_note"), Some(&parts([("parameters", parameters.into())])));
}

#[test]
fn a_tel_uri_is_a_plain_number() {
    let record = record_of(&card("4.0", "TEL;VALUE=uri:tel:+1-555;ext=2"));
    assert_eq!(record.elements("phones")[0].as_structure().unwrap().text("value"), Some("+1-555;ext=2"));
    assert!(
        text(&Card::from_record(&record, Version::V4_0).unwrap()).contains("TEL;VALUE=uri:tel:+1-555;ext=2")
    );
    assert!(text(&Card::from_record(&record, Version::V3_0).unwrap()).contains("TEL:+1-555\\;ext=2"));
}

#[test]
fn a_birthday_is_a_date_a_time_or_text() {
    let birthday = |line| record_of(&card("4.0", line)).get("birthday").cloned().unwrap();
    assert_eq!(
        birthday("BDAY:19900203T0405-0600"),
        "1990-02-03T04:05:00-06:00".parse::<DateTime>().unwrap().into()
    );
    assert_eq!(birthday("BDAY;VALUE=text:about 1800"), "about 1800".into());
    assert_eq!(birthday("BDAY;VALUE=text:1990-02-03"), "1990-02-03".into());
    assert_eq!(birthday("BDAY:1990-02-30"), "1990-02-30".into());
}

#[test]
fn an_agents_card_is_one_value_whether_nested_or_escaped() {
    let nested = record_of(&card("2.1", "AGENT:\nBEGIN:VCARD\nFN:Aide\nEND:VCARD\nFN:Chief"));
    assert_eq!(nested.text("full_name"), Some("Chief"));
    assert_eq!(nested, record_of(&card("3.0", "FN:Chief\nAGENT:BEGIN:VCARD\\nFN:Aide\\nEND:VCARD\\n")));
}

#[test]
fn decomposed_accents_are_composed_in_the_record_and_left_alone_in_the_card() {
    let lines =
        "FN:Zoe\u{308}\nNOTE:a\\n\u{303}\nCATEGORIES:Cafe\u{301}\nUID:e\u{301}\nTITLE:e\u{301}\u{fa19}";
    let mut zoe = card("3.0", lines);
    let expected = Record::from([
        ("full_name", "Zo\u{eb}"),
        ("note", "a\n\u{303}"),
        ("uid", "e\u{301}"),
        ("title", "\u{e9}\u{fa19}"),
    ]);
    assert_eq!(record_of(&zoe), expected.with("categories", Value::list(["Caf\u{e9}"])));

    zoe.apply(&hubsync::Patch::new().set("full_name", "Zo\u{eb}").set("role", "Host")).unwrap();
    assert_eq!(zoe, card("3.0", format!("{lines}\nROLE:Host")));
}
