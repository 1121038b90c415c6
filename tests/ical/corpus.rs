//! Real exports. Only tests that need the corpus belong here, for the test script skips them by name.

#![allow(clippy::disallowed_methods, reason = "the corpus is a folder that the environment names")]

use std::collections::BTreeSet;
use std::path::PathBuf;

use hubsync::ical::{Calendar, Item};
use hubsync::{Patch, Record, Timestamp};

use crate::record_of;

fn corpus() -> Vec<(PathBuf, Vec<u8>)> {
    let folder =
        PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").expect("HUBSYNC_CORPUS is not set")).join("ical");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

fn lines(file: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(file).replace('\r', "").replace("\n ", "").replace("\n\t", "");
    text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn seconds(duration: &str) -> Option<u64> {
    let units = |piece: &str| {
        let (number, unit) = piece.split_at(piece.len() - 1);
        Some(number.parse::<u64>().ok()? * [1, 60, 3600, 86_400, 604_800]["SMHDW".find(unit)?])
    };
    duration
        .trim_start_matches('-')
        .strip_prefix('P')?
        .replace('T', "")
        .split_inclusive(char::is_alphabetic)
        .map(units)
        .sum()
}

/// What a file says, without its spelling, by means that share nothing with the library: each
/// property's words, under the components that it is in and their UID and RECURRENCE-ID.
fn facts(file: &[u8]) -> BTreeSet<String> {
    let mut open: Vec<(String, Vec<String>)> = vec![Default::default()];
    for line in lines(file).iter().map(|line| line.to_uppercase().replace(['\\', '"', ' '], "")) {
        let (head, value) = line.split_once(':').unwrap();
        let name = head.split(';').next().unwrap();
        match name {
            "BEGIN" => open.push((value.to_owned(), Vec::new())),
            "END" => {
                let (component, own) = open.pop().unwrap();
                let is_key = |fact: &&String| {
                    ["UID ", "RECURRENCE-ID ", "TZID "].iter().any(|key| fact.starts_with(key))
                };
                let key: BTreeSet<_> = own.iter().filter(is_key).collect();
                open.last_mut()
                    .unwrap()
                    .1
                    .extend(own.iter().map(|fact| format!("{component}{key:?} {fact}")));
            }
            _ if value.is_empty() || name == "METHOD" => {}
            // An excluded date may move to another zone, and is counted instead.
            "EXDATE" => {
                let own = &mut open.last_mut().unwrap().1;
                value.split(',').for_each(|_| {
                    own.push(format!("EXDATE {}", own.iter().filter(|it| it.starts_with("EXDATE")).count()))
                });
            }
            _ => {
                let is_default = |word: &&str| {
                    word.starts_with("VALUE=D") || ["INTERVAL=1", "WKST=MO", "RELATED=START"].contains(word)
                };
                let words = line.split([';', ':', ',']).skip(1).filter(|word| !is_default(word));
                let word = |word: &str| match name {
                    "TZOFFSETFROM" | "TZOFFSETTO" => format!("{word:0<7}"),
                    _ => seconds(word)
                        .map_or(word.to_owned(), |seconds| format!("{}{seconds}", word.starts_with('-'))),
                };
                open.last_mut()
                    .unwrap()
                    .1
                    .push(format!("{name} {:?}", words.map(word).collect::<BTreeSet<_>>()));
            }
        }
    }
    open.remove(0).1.into_iter().collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_export_goes_through_records_into_new_items_with_nothing_lost() {
    for (path, bytes) in corpus() {
        let calendar = Calendar::parse(&bytes).unwrap();
        assert_eq!(calendar.to_bytes(), bytes, "{path:?}");
        let mut copies = BTreeSet::new();
        for item in calendar.iter().map(Result::unwrap) {
            let record = record_of(item);
            copies.extend(facts(Item::from_record(&record, item.kind()).unwrap().as_bytes()));
            let occurrences =
                item.kind().occurrences(&record, Timestamp::EPOCH).map_or(0, |all| all.take(3).count());
            assert_eq!(occurrences > 0, record.get("start").or(record.get("due")).is_some(), "{path:?}");
        }
        assert_eq!(facts(&bytes).difference(&copies).collect::<Vec<_>>(), [""; 0], "{path:?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn an_edit_to_any_export_changes_one_line_and_setting_every_field_again_changes_none() {
    for (path, bytes) in corpus() {
        for index in 0..Calendar::parse(&bytes).unwrap().iter().len() {
            let mut calendar = Calendar::parse(&bytes).unwrap();
            let item = calendar.get_mut(index).unwrap();
            let (original, record) = (item.clone(), item.to_record());
            item.apply(&Record::new().diff(&record)).unwrap();
            assert_eq!(*item, original, "{path:?}");

            item.apply(&Patch::new().set("url", "urn:edited")).unwrap();
            assert_eq!(item.to_record(), record.with("url", "urn:edited"), "{path:?}");
            let others = |file: &[u8]| -> Vec<u8> {
                file.split_inclusive(|byte| *byte == b'\n')
                    .filter(|line| !line.starts_with(b"URL"))
                    .flatten()
                    .copied()
                    .collect()
            };
            assert_eq!(others(&calendar.to_bytes()), others(&bytes), "{path:?}");
            assert!(lines(&calendar.to_bytes()).contains(&"URL:urn:edited".to_owned()));
        }
    }
}
