//! A change rewrites only its own lines.

use hubsync::{Patch, Record, Value};

use crate::{card, sorted, text};

/// Applies the patch, checks that the card then says what it should, and compares its lines.
#[track_caller]
fn assert_edit(version: &str, before: impl AsRef<[u8]>, patch: impl Fn(&Record) -> Patch, after: &str) {
    let mut edited = card(version, before);
    let mut record = edited.to_record();
    let patch = patch(&record);
    edited.apply(&patch).unwrap();
    record.apply(&patch);
    assert_eq!(text(&edited), text(&card(version, after)));
    assert_eq!(sorted(&edited.to_record()), sorted(&record));
}

#[test]
fn other_lines_keep_their_folds_case_and_encoding() {
    let lines = |title| format!("fn;quoted-printable:A=\n=64a\n\n{title}\nX-odd;;a=\"b\":c\n\td");
    assert_edit("2.1", lines("TITLE:Old"), |_| Patch::new().set("title", "New"), &lines("TITLE:New"));
}

#[test]
fn an_edited_quoted_printable_line_is_replaced_whole_and_keeps_its_parameters() {
    let after = "N;LANGUAGE=de;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCller;Jo;;;";
    assert_edit(
        "2.1",
        "N;LANGUAGE=de;QUOTED-PRINTABLE:M=FCl=\nler;Al",
        |_| Patch::new().set("given_name", "Jo"),
        after,
    );
}

#[test]
fn reordering_a_set_changes_nothing() {
    let lines = "tel;cell:1\ntel;home:2\ncategories:a,b\ncategories:c";
    let reverse = |record: &Record| {
        Patch::from(
            ["phones", "categories"].map(|field| (field, Value::list(record.elements(field).iter().rev()))),
        )
    };
    assert_edit("2.1", lines, reverse, lines);
}

#[test]
fn a_label_stays_with_its_number() {
    let before = "Item1.tel:1\nItem1.x-ablabel:Boat\nitem2.tel:2\nitem2.x-ablabel:Hut";
    let phones = |phones: &'static [(&str, &str)]| {
        move |_: &Record| {
            Patch::new()
                .set("phones", Value::list(phones.iter().map(|(n, label)| Value::labelled(*n, label))))
        }
    };
    assert_edit("3.0", before, phones(&[("2", "Hut"), ("9", "Boat")]), &before.replace("tel:1", "TEL:9"));
    assert_edit(
        "3.0",
        before,
        phones(&[("1", "Ship"), ("2", "Hut")]),
        &before.replace("x-ablabel:Boat", "X-ABLabel:Ship"),
    );
    assert_edit("3.0", before, phones(&[("2", "work")]), "TEL;TYPE=WORK:2");
    let added = format!("{before}\nitem3.TEL:3\nitem3.X-ABLabel:Car");
    assert_edit("3.0", before, phones(&[("3", "Car"), ("1", "Boat"), ("2", "Hut")]), &added);
}

#[test]
fn a_new_category_joins_the_last_line() {
    let patch = |_: &Record| Patch::new().set("categories", Value::list(["d", "a", "c"]));
    assert_edit("3.0", "categories:a\ncategories:b,c", patch, "categories:a\nCATEGORIES:c,d");
}

#[test]
fn a_cleared_field_is_not_refilled_by_its_repeat() {
    assert_edit("3.0", "NOTE:a\nNOTE:b", |_| Patch::new().clear("note"), "NOTE;X-HUBSYNC-REPEAT=1:b");
}

#[test]
fn a_repeat_never_takes_a_place_before_the_field() {
    let patch = |_: &Record| {
        Patch::new().set("extras", Value::list([Record::from([("name", "NOTE"), ("value", "b")])]))
    };
    assert_edit("3.0", "NOTE:\nNOTE:a", patch, "NOTE:a\nNOTE:b");
}

#[test]
fn a_new_value_comes_before_a_blank_one() {
    assert_edit("3.0", "NOTE:", |_| Patch::new().set("note", "a"), "NOTE:a\nNOTE:");
}

#[test]
fn removing_the_only_charset_leaves_the_other_lines_meaning_the_same() {
    let before = b"FN:\xF0\nLABEL;CHARSET=ISO-8859-9:x";
    assert_edit("3.0", before, |_| Patch::new().clear("extras"), "FN:ğ");
}

#[test]
fn a_made_up_name_follows_the_real_ones() {
    let mut card = card("3.0", "FN:Ada\nN:King;Ada");
    card.apply(&Patch::new().clear("full_name").set("family_name", "Byron")).unwrap();
    assert!(text(&card).contains(":Ada Byron\nN:Byron;Ada;;;\n"));
    assert_eq!(card.to_record(), Record::from([("given_name", "Ada"), ("family_name", "Byron")]));
}

#[test]
fn a_refused_change_leaves_the_card_as_it_was() {
    let mut edited = card("3.0", "FN:Ada");
    assert!(edited.apply(&Patch::new().set("note", "a").set("title", Value::list(["b"]))).is_err());
    assert_eq!(edited, card("3.0", "FN:Ada"));
}
