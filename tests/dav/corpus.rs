//! Real exports, through both servers.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hubsync::ical::Component;
use hubsync::{Call, Connector, Domain, Outcome, Patch, Record, Report, Row, Status, Write};

use crate::journey::{Journey, files, folder};
use crate::servers::setting;

/// Fields that a program may bring up to date with any edit, and their properties.
const VOLATILE: [(&str, &str); 3] =
    [("revision", "LAST-MODIFIED"), ("stamp", "DTSTAMP"), ("sequence", "SEQUENCE")];

/// What did not go on, each by its name and with its reason.
fn left_behind(reports: &[Report]) -> Vec<String> {
    let mut named = Vec::new();
    for context in reports.iter().flat_map(|report| &report.contexts) {
        assert_eq!((&context.status, context.in_doubt), (&Status::Synced, 0));
        let refused =
            context.failures.samples.iter().map(|failure| (&failure.description, failure.message.clone()));
        let held =
            context.held_joins.samples.iter().map(|held| (&held.description, format!("{:?}", held.reason)));
        for (name, why) in refused.chain(held) {
            assert!(
                !name.is_empty() && (why.starts_with("the server answered 4") || why == "SameIdentity"),
                "{name}: {why}"
            );
            named.push(format!("{name}: {why}"));
        }
    }
    named
}

/// The rows without what an edit of their notes may change.
fn unedited(rows: &[(&Domain, Row)]) -> Vec<Record> {
    let mut records = Vec::from_iter(rows.iter().map(|(_, row)| row.fields.clone()));
    for record in &mut records {
        record.retain(|name, _| name != "note" && VOLATILE.iter().all(|(field, _)| name != field));
    }
    records.sort_by_cached_key(Record::to_string);
    records
}

fn lines(bytes: &[u8]) -> BTreeSet<String> {
    String::from_utf8_lossy(bytes).replace("\r", "").replace("\n ", "").lines().map(str::to_owned).collect()
}

/// `stranded` is how many items the servers refuse, or share their UID with another.
fn travel(kind: &str, domains: Vec<Domain>, stranded: usize) {
    let journey = Journey::new(domains);
    let (source, end) = (journey.source(), journey.end());
    for (path, bytes) in files(&Path::new(&setting("HUBSYNC_CORPUS")).join(kind)) {
        fs::write(source.join(path.file_name().unwrap()), bytes).unwrap();
    }
    let (originals, before) = (files(&source), journey.rows(&source));
    let reports = journey.out();
    reports.iter().for_each(|report| eprintln!("{report}")); //DEBUG
    let (named, arrived) = (left_behind(&reports), journey.rows(&end));
    eprintln!("{} of {} {named:#?}", arrived.len(), before.len()); //DEBUG
    for (_, a) in &arrived {
        if let Some((_, b)) = before.iter().min_by_key(|(_, b)| {
            b.fields.diff(&a.fields).len()
                + 100
                    * usize::from(
                        b.fields.get("full_name") != a.fields.get("full_name")
                            || b.fields.get("title") != a.fields.get("title"),
                    )
        }) {
            for (n, v) in b.fields.diff(&a.fields).iter() {
                eprintln!("DIFF {} {n}:\n   {:?}\n   {v:?}", b.id, b.fields.get(n));
            }
        }
    } //DEBUG
    assert_eq!(arrived.len() + named.len(), before.len(), "{named:#?}");
    journey.assert_quiet();
    assert!(files(&source) == originals, "a source file changed");

    for (domain, row) in &arrived {
        let edit = Write::update(row, Patch::new().set("note", "Edited far away"));
        let far = folder(std::slice::from_ref(domain), &end);
        let outcomes = far.write(&Call::new("ada", domain), &[edit]).unwrap();
        assert!(matches!(outcomes[..], [Outcome::Done(_)]), "{outcomes:?}");
    }
    assert_eq!(left_behind(&journey.back()).len(), named.len());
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
    assert_eq!(named.len(), stranded, "{named:#?}");
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn every_card_travels_and_only_an_edit_comes_back() {
    travel("vcard", vec![Domain::contacts()], 0);
}

#[test]
#[ignore = "needs the corpus and the servers of tests/dav.sh"]
fn every_event_task_and_journal_travels_and_only_an_edit_comes_back() {
    travel("ical", [Component::Event, Component::Task, Component::Journal].map(Component::domain).into(), 0);
}
