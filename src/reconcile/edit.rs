//! A change to a hub record that comes from no row. Every system is owed it, as it is a user's edit.

use super::effects::Effects;
use super::values::elements;
use crate::config::{Domain, Rule};
use crate::record::Record;
use crate::store::{Entry, Event, Origin};

/// Gives a record these fields, and journals each cell that changes.
pub fn edit(domain: &Domain, entry: &mut Entry, fields: Record, origin: &Origin, effects: &mut Effects) {
    let Some(entry) = entry.body.record_mut().filter(|entry| entry.record.fields != fields) else { return };
    let record = &mut entry.record;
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
            record.origins.insert(elements::cell(domain, field, after.or(before)), origin.clone());
            let event =
                Event::Changed { field: field.clone(), before: before.cloned(), after: after.cloned() };
            effects.record(&origin.connector, event);
        }
    }
    record.keys = None;
    entry.wake_links(None);
}
