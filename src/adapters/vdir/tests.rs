//! What the connector says that it stores, against what real writes leave.
#![allow(clippy::panic, reason = "a test fails by panicking")]

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use super::VdirConnector;
use crate::adapters::items::{Document, Format, Item};
use crate::ical::Component;
use crate::{Call, Connector, CreateKey, Domain, Outcome, Patch, Read, Record, Row, RowId, Write};

const SAMPLES: [(Format, &str); 5] = [
    (
        Format::Card,
        "BEGIN:VCARD\nVERSION:2.1\nN:King;Ada\nTEL;CELL:1\nNOTE;QUOTED-PRINTABLE:a=0C\nEND:VCARD\n",
    ),
    (
        Format::Card,
        "BEGIN:VCARD\nVERSION:3.0\nFN:Bo\nN:B;Mary\\,Ann\na.EMAIL:b@c\na.X-ABLabel:Boat\nEND:VCARD\n",
    ),
    (Format::Card, "BEGIN:VCARD\nVERSION:4.0\nFN:Cy\nBDAY:--0203\nTEL;VALUE=uri:tel:2\nEND:VCARD\n"),
    (
        EVENT,
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART:20300107T090000Z\nDURATION:PT24H\nEND:VEVENT\nEND:VCALENDAR\n",
    ),
    (
        EVENT,
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:2\nDTEND:20300107\nDESCRIPTION:a\nX-ALT-DESC:a\nEND:VEVENT\nEND:VCALENDAR\n",
    ),
];
const EVENT: Format = Format::Calendar(Component::Event);

/// What a write never changes, or changes without that being an edit.
const UNCOMPARED: [&str; 17] = [
    "uid",
    "vcard_uid",
    "ical_uid",
    "revision",
    "product",
    "vcard_rev",
    "vcard_prodid",
    "vcard_version",
    "created",
    "stamp",
    "sequence",
    "ical_created",
    "ical_dtstamp",
    "ical_last_modified",
    "ical_calendar",
    "ical_stamps",
    "ical_zones",
];

type Field = (String, Vec<String>);

/// The fields that the hub compares, with each set in one order.
fn content(record: &Record, format: Format) -> Vec<Field> {
    let is_reaction = |field: &str| format != Format::Card && matches!(field, "extras" | "time_zones");
    let fields = record
        .iter()
        .filter(|(field, _)| !UNCOMPARED.contains(&field.as_str()) && !is_reaction(field.as_str()));
    let sorted = |(field, value): (&crate::FieldName, &crate::Value)| {
        let mut elements =
            Vec::from_iter(value.elements().iter().map(|it| serde_json::to_string(it).unwrap()));
        elements.sort();
        (field.to_string(), elements)
    };
    fields.map(sorted).collect()
}

/// Edits each item with some fields of another and some typed text, and makes a new item of the result.
fn check(items: &[Item], cases: u32) {
    let typed = select(&["", " ", " padded ", "Zoe\u{308}", "a\r\nb", "a,b;c\\", "bell\u{7}", "tel:1"][..]);
    let field = select(&["note", "title", "location", "given_name", "categories", "phones", "own field"][..]);
    let edits = (any::<Index>(), any::<Index>(), any::<u64>(), field, typed, any::<bool>());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let compared = Cell::new(0);
    let result = TestRunner::new(config).run(&edits, |(item, other, picks, field, typed, is_file)| {
        let item = item.get(items);
        let format = item.format();
        let other = other.get(&Vec::from_iter(items.iter().filter(|it| it.format() == format))).to_record();
        let changes = item.to_record().diff(&other);
        let picked = changes
            .iter()
            .enumerate()
            .filter(|(at, (name, _))| picks >> (at % 64) & 1 == 1 && **name != "uid");
        let patch: Patch = picked.map(|(_, (name, value))| (name.clone(), value.cloned())).collect();

        let domain = if let Format::Calendar(kind) = format { kind.domain() } else { Domain::contacts() };
        let call = Call::new("ada", &domain);
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("item").with_extension(format.extension());
        fs::write(&path, item.as_bytes()).unwrap();
        let connector = match is_file {
            true => VdirConnector::new().file(domain.name(), path),
            false => VdirConnector::new().folder(domain.name(), root.path()),
        };
        let read = |id: &RowId| -> Row {
            match connector.read(&call, std::slice::from_ref(id)).unwrap().remove(0) {
                Read::Found(row) => row,
                other => panic!("{other:?}"),
            }
        };
        let row = read(connector.list(&call, None).unwrap().rows[0].id());
        let patch = patch.set(field, typed);
        let mut fields = row.fields.clone();
        fields.apply(&patch);
        let Some(expected) = format.as_stored(&fields) else { return Ok(()) };
        let create = Write::create(CreateKey::from_bytes([1; 16]), fields.with("uid", "another"));
        for write in [Write::update(&row, patch), create] {
            if let Outcome::Done(receipt) = connector.write(&call, &[write]).unwrap().remove(0) {
                let stored = read(&receipt.id).fields;
                let (stored, expected) = (content(&stored, format), content(&expected, format));
                let odd = |one: &[Field], other: &[Field]| {
                    Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned())
                };
                prop_assert_eq!(odd(&stored, &expected), odd(&expected, &stored));
                compared.set(compared.get() + 1);
            }
        }
        Ok(())
    });
    result.unwrap();
    assert!(compared.get() > cases, "only {} writes were compared", compared.get());
}

#[test]
fn a_write_leaves_what_the_connector_says() {
    check(&SAMPLES.map(|(format, text)| Item::parse(format, text.as_bytes()).unwrap()), 100);
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs the corpus in HUBSYNC_CORPUS"]
    fn a_write_to_any_export_leaves_what_the_connector_says() {
        let corpus = PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").unwrap());
        let mut items = Vec::new();
        for (folder, format) in [("vcard", Format::Card), ("ical", EVENT)] {
            for entry in fs::read_dir(corpus.join(folder)).unwrap() {
                let document = Document::parse(format, &fs::read(entry.unwrap().path()).unwrap()).unwrap();
                items.extend(document.items().into_iter().flatten().map(Result::unwrap));
            }
        }
        check(&items, 800);
    }
}
