//! Changes that a person makes to a hub record. Every system is owed them, as it is a user's edits.

use super::timeline;
use crate::config::{Domain, Rule};
use crate::reconcile::{Collection, Effects, elements, references, settle, stray, tidy};
use crate::record::{ConnectorName, Record, RowId, Timestamp, Value};
use crate::store::{
    Admission, ContextId, Deletion, Entry, Event, HubRecord, JournalEntry, Link, Maker, Origin, Standing,
};

pub fn operator() -> ConnectorName {
    JournalEntry::OPERATOR.into()
}

pub fn origin(now: Timestamp) -> Origin {
    Origin { connector: operator(), at: now, modified: None, is_typed: false }
}

pub fn wake_all(entry: &mut Entry) {
    for link in entry.links.iter_mut() {
        link.behind = true;
        tidy::retry_now(link);
    }
}

pub fn new_record(fields: Record, origin: Origin) -> HubRecord {
    HubRecord {
        fields,
        origin,
        origins: Default::default(),
        deleted: None,
        keys: None,
        references: Vec::new(),
    }
}

/// Gives a record these fields, and journals each cell that changes.
pub fn edit(domain: &Domain, entry: &mut Entry, fields: Record, now: Timestamp, effects: &mut Effects) {
    let Some(record) = entry.record.as_mut().filter(|record| record.fields != fields) else { return };
    let old = std::mem::replace(&mut record.fields, fields.clone());
    for (field, before, after) in old.differences(&fields) {
        let cells = match domain.rule(field) {
            Rule::Set(rule) => {
                let (old, new) = (old.elements(field), fields.elements(field));
                let pairs = elements::pair(rule, old, new);
                let added =
                    elements::unpaired(&pairs, new.len()).into_iter().map(|at| (None, Some(&new[at])));
                old.iter()
                    .zip(pairs)
                    .map(|(old, at)| (Some(old), at.map(|at| &new[at])))
                    .chain(added)
                    .collect()
            }
            _ => vec![(before, after)],
        };
        for (before, after) in cells.into_iter().filter(|(before, after)| before != after) {
            record.origins.insert(elements::cell(domain, field, after.or(before)), origin(now));
            let event =
                Event::Changed { field: field.clone(), before: before.cloned(), after: after.cloned() };
            effects.record(&operator(), event);
        }
    }
    record.keys = None;
    wake_all(entry);
}

/// Brings a deleted record back. `fields` are its last, for when only the journal has it.
pub fn restore(entry: &mut Entry, fields: &Record, now: Timestamp, effects: &mut Effects) {
    entry.record.get_or_insert_with(|| new_record(fields.clone(), origin(now))).deleted = None;
    for link in entry.links.iter_mut().filter(|link| link.standing == Standing::Gone) {
        link.stand(Standing::Absent);
    }
    effects.record(&operator(), Event::Restored);
    wake_all(entry);
}

/// Makes a row that was left behind the record's again. The next extract reads it, and merges as in a join.
pub fn relink(collection: &Collection, entry: &mut Entry, context: ContextId, row: RowId) {
    let (row, arrived) = (Some(row), collection.is_referred_to);
    entry.links.retain(|link| link.context != context);
    entry.links.push(Link {
        row,
        arrived,
        echo_pending: true,
        behind: true,
        ..Link::new(context, Standing::Live)
    });
}

pub fn is_users_own(link: &Link) -> bool {
    link.is_present() && link.maker == Maker::User
}

/// Deletes a record and the copies that the hub made. Returns the systems whose users' own rows stay.
pub fn retire(
    collection: &Collection,
    entry: &mut Entry,
    now: Timestamp,
    effects: &mut Effects,
) -> Vec<ConnectorName> {
    let (obituary, mut spared) = (settle::obituary(entry), Vec::new());
    for mut link in entry.links.extract_if(.., |link| is_users_own(link)) {
        let (Some(side), Some(row)) = (collection.side(link.context), link.row.clone()) else { continue };
        let view = side.translator.view(&link.seen);
        // Without terms, not even an edit brings the record back.
        (link.standing, link.terms) = (Standing::KeptOut(Admission::Outlived), 0);
        stray::keep_out(collection, side, &mut link, &view, now);
        effects.detached.push(link);
        effects.record(&side.connector, Event::Unlinked { row });
        spared.push(side.connector.clone());
    }
    if let Some(record) = &mut entry.record {
        record.deleted = Some(Deletion { connector: operator(), by_owner: false });
    }
    effects.record(&operator(), obituary);
    wake_all(entry);
    spared
}

/// `fields` with the value that lost in this event. `None` if the hub cannot hold that.
pub fn with_loser(domain: &Domain, fields: &Record, event: &Event) -> Option<Record> {
    let mut fields = fields.clone();
    match event {
        Event::SetAside { value: Some(value), .. } | Event::Lost { value: Some(value), .. }
            if references::is_unresolved(value) =>
        {
            return None;
        }
        Event::SetAside { field, value, .. } => fields.put(field, value.as_ref()),
        Event::Lost { field, value, kept } => {
            let group = Rule::Group(field.clone());
            let members = Vec::from_iter(domain.fields.iter().filter(|(_, it)| it.rule == group));
            match value.as_ref().and_then(Value::as_structure).filter(|_| !members.is_empty()) {
                Some(parts) => {
                    members.into_iter().for_each(|(member, _)| fields.put(member, parts.get(member)))
                }
                None => timeline::force(domain, &mut fields, field, kept.as_ref(), value.as_ref()),
            }
        }
        _ => return None,
    }
    Some(fields)
}

pub fn is_same(domain: &Domain, left: &Record, right: &Record) -> bool {
    elements::same_content(domain, left, right)
}
