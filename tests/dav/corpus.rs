//! Real exports, through the real servers.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hubsync::ical::Component;
use hubsync::{Call, Connector, Domain, Outcome, Patch, Record, Report, Row, Value, Write};

use crate::journey::{Journey, files, folder};
use crate::servers::{Server, setting};

on_servers!([cyrus Cyrus, sogo Sogo, davical Davical] [every_card_travels, every_event_and_task_travels]);

const KINDS: [Component; 3] = [Component::Event, Component::Task, Component::Journal];
/// Fields that a program may bring up to date with any edit, and their properties.
const VOLATILE: [(&str, &str); 4] =
    [("revision", "REV"), ("revision", "LAST-MODIFIED"), ("stamp", "DTSTAMP"), ("sequence", "SEQUENCE")];

#[track_caller]
fn assert_in_step(reports: &[Report]) {
    reports.iter().for_each(|report| assert!(report.is_in_step(), "{report}"));
}

/// The rows without what an edit of their notes may change.
fn unedited(rows: &[(&Domain, Row)]) -> Vec<Record> {
    let mut records = Vec::from_iter(rows.iter().map(|(_, row)| row.fields.clone()));
    for record in &mut records {
        record.retain(|name, _| name != "note" && VOLATILE.iter().all(|(field, _)| name != field));
        // Outlook's HTML of the notes goes with them.
        let is_html =
            |extra: &&Value| extra.as_structure().and_then(|it| it.text("name")) == Some("X-ALT-DESC");
        let extras = Value::list(record.elements("extras").iter().filter(|extra| !is_html(extra)));
        record.insert("extras", extras);
    }
    records.sort_by_cached_key(Record::to_string);
    records
}

fn lines(bytes: &[u8]) -> BTreeSet<String> {
    String::from_utf8_lossy(bytes).replace("\r", "").replace("\n ", "").lines().map(str::to_owned).collect()
}

fn travel(kind: &str, journey: &Journey) {
    let (source, end) = (journey.source(), journey.end());
    for (path, bytes) in files(&Path::new(&setting("HUBSYNC_CORPUS")).join(kind)) {
        fs::write(source.join(path.file_name().unwrap()), bytes).unwrap();
    }
    let (originals, before) = (files(&source), journey.rows(&source));
    assert_in_step(&journey.out());
    let arrived = journey.rows(&end);
    assert!(before.len() >= originals.len() && !originals.is_empty());
    assert_eq!(arrived.len(), before.len());
    journey.assert_quiet();
    assert!(files(&source) == originals, "a source file changed");

    for (domain, row) in &arrived {
        let edit = Write::update(row, Patch::new().set("note", "Edited far away"));
        let far = folder(std::slice::from_ref(domain), &end);
        let outcomes = far.write(&Call::new("ada", domain), &[edit]).unwrap();
        assert!(matches!(outcomes[..], [Outcome::Done(_)]), "{outcomes:?}");
    }
    assert_in_step(&journey.back());
    let after = journey.rows(&source);
    let edited = after.iter().filter(|(_, row)| row.fields.text("note") == Some("Edited far away"));
    assert_eq!(edited.count(), arrived.len());
    unedited(&before)
        .iter()
        .zip(unedited(&after))
        .for_each(|(old, new)| assert_eq!(old.diff(&new), Patch::new()));
    assert_eq!(after.len(), before.len());
    for (path, bytes) in files(&source) {
        for line in lines(&bytes).difference(&lines(&originals[&path])) {
            let is_volatile = VOLATILE.iter().any(|(_, property)| line.starts_with(property));
            assert!(is_volatile || line.ends_with(":Edited far away"), "{path:?} gained {line:?}");
        }
    }
    journey.assert_quiet();
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn every_card_travels_and_only_an_edit_comes_back() {
    travel("vcard", &Journey::new(vec![Domain::contacts()]));
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn every_event_task_and_journal_travels_and_only_an_edit_comes_back() {
    travel("ical", &Journey::new(KINDS.map(Component::domain).into()));
}

fn every_card_travels(server: Server) {
    travel("vcard", &Journey::through(&[server], vec![Domain::contacts()]));
}

fn every_event_and_task_travels(server: Server) {
    // SOGo's calendars have no journals.
    let kinds = KINDS.into_iter().filter(|kind| server != Server::Sogo || *kind != Component::Journal);
    travel("ical", &Journey::through(&[server], kinds.map(Component::domain).collect()));
}
