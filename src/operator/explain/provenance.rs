//! Where each of a record's values came from.

use std::collections::BTreeMap;

use super::result::{Provenance, Source};
use crate::config::{Domain, Rule};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Event, HubRecord, JournalEntry};

pub fn source(entry: &JournalEntry) -> Source {
    Source {
        connector: entry.connector.clone(),
        at: Some(entry.at),
        session: Some(entry.session),
        teammate: None,
    }
}

/// The journal tells most. Once it has been pruned, the record still knows each cell's system and time.
pub fn of(
    domain: &Domain,
    fields: &Record,
    record: Option<&HubRecord>,
    events: &[JournalEntry],
) -> Vec<Provenance> {
    let cell = |field: &FieldName, value: Option<&Value>| {
        (field.clone(), elements::cell(domain, field, value).element)
    };
    let mut last_changes = BTreeMap::new();
    for entry in events {
        if let Event::Changed { field, before, after } = &entry.event {
            last_changes.insert(cell(field, after.as_ref().or(before.as_ref())), (entry, before, after));
        }
    }
    let created = events.iter().find(|entry| matches!(entry.event, Event::Created { .. }));
    let mut all = Vec::new();
    for (field, whole) in fields.iter() {
        let is_set = matches!(domain.rule(field), Rule::Set(_));
        for value in if is_set { whole.elements() } else { std::slice::from_ref(whole) } {
            let change = last_changes.remove(&cell(field, Some(value)));
            let stored = record.map(|record| {
                let origin =
                    record.origins.get(&elements::cell(domain, field, Some(value))).unwrap_or(&record.origin);
                Source {
                    connector: origin.connector.clone(),
                    at: Some(origin.at),
                    session: None,
                    teammate: None,
                }
            });
            all.push(Provenance {
                field: field.clone(),
                value: Some(value.clone()),
                source: change.map(|(entry, ..)| entry).or(created).map(source).or(stored),
                replaced: change.and_then(|(_, before, _)| before.clone()),
            });
        }
    }
    let cleared = last_changes.into_iter().filter(|(_, (.., after))| after.is_none());
    all.extend(cleared.map(|((field, _), (entry, before, _))| Provenance {
        field,
        value: None,
        source: Some(source(entry)),
        replaced: before.clone(),
    }));
    all.sort_by(|a, b| a.field.cmp(&b.field));
    all
}

/// The joins that stand.
pub fn joins(events: &[JournalEntry]) -> Vec<Source> {
    let mut joins: Vec<Source> = Vec::new();
    for entry in events.iter().filter(|it| matches!(it.event, Event::Joined { .. } | Event::Split { .. })) {
        joins.retain(|join| join.connector != entry.connector);
        joins.extend(matches!(entry.event, Event::Joined { .. }).then(|| source(entry)));
    }
    joins
}
