//! What the first release read differently from cards and tasks. It kept a group's kind and members and a task's
//! parent among the `extras`, and took Apple's 1604 for a year. Stored values are put into today's fields, so that
//! the new reading of a row is no edit, and a real edit still has its base.

use super::meaning::days::Day;
use super::meaning::properties;
use super::uids;
use super::values::{elements, maps};
use crate::config::{Class, Domain};
use crate::record::{Record, Value};
use crate::store::{Entry, RecordEntry};

const EXTRAS: &str = "extras";

/// Puts a record, and what each link has agreed to, into today's fields.
pub fn entry(domain: &Domain, entry: &mut Entry) {
    if let Some((record, links)) = entry.body.record_mut().map(RecordEntry::parts_mut) {
        for old in links.iter_mut().map(|link| &mut link.bases.agreed).chain([&mut record.fields]) {
            fields(domain, old);
            maps::adopt(domain, old);
        }
    }
}

/// The same for what a row last held, unless its system keeps the old fields as it was sent them.
pub fn seen(domain: &Domain, seen: &mut Record, observed: &Record) {
    if !fields(domain, &mut observed.clone()) {
        fields(domain, seen);
    }
}

/// Returns whether it changed anything.
fn fields(domain: &Domain, fields: &mut Record) -> bool {
    let (before, mut extras) = (fields.clone(), Vec::new());
    let mut members = before.elements("members").to_vec();
    for extra in before.elements(EXTRAS) {
        match field_of(domain, extra).zip(extra.unlabelled().as_text()) {
            Some(("members", uid)) if uid.contains(':') => members.push(uid.into()),
            Some(("members", uid)) => members.push(uids::as_uri(uid)),
            Some((field, text)) if fields.get(field).is_none() => drop(fields.insert(field, text)),
            _ => extras.push(extra.clone()),
        }
    }
    if extras.len() < before.elements(EXTRAS).len() {
        fields.put(&EXTRAS.into(), elements::to_value(extras).as_ref());
        fields.put(&"members".into(), elements::to_value(members).as_ref());
    }
    for field in ["birthday", "anniversary"].into_iter().filter(|_| domain.class == Class::Contact) {
        let date = before.get(field).filter(|value| matches!(value, Value::Date(_)));
        if let Some(Day { year: None, month, day }) = date.and_then(Day::read) {
            fields.insert(field, format!("--{month:02}{day:02}"));
        }
    }
    *fields != before
}

/// The field that an extra has today.
fn field_of(domain: &Domain, extra: &Value) -> Option<&'static str> {
    let parameters = properties::part(extra, "parameters").and_then(Value::as_structure);
    let relation = parameters.and_then(|parameters| parameters.text("reltype"));
    match (domain.class, properties::name(extra)?) {
        (Class::Contact, "MEMBER" | "X-ADDRESSBOOKSERVER-MEMBER") if extra.as_structure()?.len() == 2 => {
            Some("members")
        }
        (Class::Contact, "X-ADDRESSBOOKSERVER-KIND") => Some("kind"),
        (Class::Task, "RELATED-TO") if relation.is_none_or(|it| it.eq_ignore_ascii_case("PARENT")) => {
            Some("parent")
        }
        _ => None,
    }
}
