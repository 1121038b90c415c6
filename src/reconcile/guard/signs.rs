//! What in a row's change could be a sign of an accident.

use std::collections::BTreeSet;

use super::past;
use crate::config::{Domain, Operations, Rule};
use crate::reconcile::{Scene, elements};
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{FormerValue, Key, Link, Suspect};

#[derive(Default)]
pub struct Signs {
    /// Fields that lost their value, and identifying sets that only lost elements.
    pub cleared: BTreeSet<FieldName>,
    /// Hashes of the identifying values that the row no longer has, and of those that it has newly.
    pub given_up: Vec<Key>,
    pub taken: Vec<Key>,
    /// The values that the row had before, and has again.
    pub reverted: Vec<FormerValue>,
}

impl Signs {
    /// `hub` is the record's fields without the change.
    pub fn of(scene: Scene<'_>, hub: &Record, link: &Link, suspect: &Suspect) -> Self {
        let (side, domain, mut signs) = (scene.side, scene.domain(), Self::default());
        if !side.gives.contains(Operations::UPDATE) {
            return signs;
        }
        let (seen, row) = (side.translator.view(&link.seen), side.translator.view(&suspect.fields));
        for field in &suspect.changes {
            // An event whose end became a duration has lost nothing.
            let is_replaced = |member: &FieldName| !is_filled(hub, member) && is_filled(&row, member);
            if is_filled(hub, field) && !is_filled(&row, field) && !domain.unit(field).iter().any(is_replaced)
            {
                signs.cleared.insert(field.clone());
            }
            if identifies(domain, field) {
                let (before, after) = (identities(domain, field, &seen), identities(domain, field, &row));
                if after.len() < before.len() && after.is_subset(&before) {
                    signs.cleared.insert(field.clone());
                }
                signs.given_up.extend(before.difference(&after));
                signs.taken.extend(after.difference(&before));
            }
            let hash = past::hash(domain, field, &row);
            signs
                .reverted
                .extend(link.formers.iter().find(|it| it.field == *field && it.hash == hash).cloned());
        }
        signs
    }

    pub fn is_empty(&self) -> bool {
        self.cleared.is_empty()
            && self.given_up.is_empty()
            && self.taken.is_empty()
            && self.reverted.is_empty()
    }
}

pub fn is_filled(record: &Record, field: &FieldName) -> bool {
    record.get(field).is_some_and(|value| !value.is_blank())
}

/// Whether records are joined by this field or, in a domain that has no keys, named by it.
pub fn identifies(domain: &Domain, field: &FieldName) -> bool {
    let mut keyed = domain.keys.iter().flat_map(|key| key.fields()).filter(|it| elements::counts(domain, it));
    match keyed.next() {
        Some(first) => first == field || keyed.any(|other| other == field),
        None => domain.described_by.contains(field),
    }
}

/// Times are left out: when a course is put off by a week, each lesson takes the time of the next.
fn identities(domain: &Domain, field: &FieldName, record: &Record) -> BTreeSet<Key> {
    let hash = |value: &Value| {
        let digest = Digest::new("identifying").text(field.as_str());
        Key::new(&match (domain.rule(field), value) {
            (Rule::Set(rule), _) => digest.number(elements::key(rule, value).0.cast_unsigned()),
            (_, Value::Text(text)) => digest.text(&elements::fold(text)),
            _ => digest.value(value),
        })
    };
    let identifies =
        |value: &&Value| !value.is_blank() && !matches!(value, Value::Date(_) | Value::DateTime(_));
    record.elements(field).iter().filter(identifies).map(hash).collect()
}
