//! Learning what a context does with our writes, so as to judge a value that may be its doing or a user's.

use super::context::Env;
use crate::connector::Row;
use crate::reconcile::values::{damage, elements};
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{Fate, Filling, Key, Link, Proof, TrackRecord};

/// A context with more fields than this earns no trust in the rest.
const MOST_FIELDS: usize = 512;

fn hash(value: &Value) -> Key {
    Key::new(&Digest::new("default").value(value))
}

/// Notes what `row` shows of a write that is known to have landed on it.
pub fn learn(env: Env<'_>, record: &mut TrackRecord, link: &Link, row: &Row) {
    let (context, domain) = (env.context, env.domain());
    let Some(write) = link.unseen_write().filter(|_| !context.is_exact()) else { return };
    let (sent, held) = (context.view(&write.row), context.view(&row.fields));
    let is_ours = row.version.is_some() && write.fate == Fate::Landed(Proof::Receipt(row.version.clone()));
    for (field, sent, held) in sent.zip(&held) {
        if !write.sends(field) {
            continue;
        }
        let may_learn = !write.is_guessed() && record.once_filled.len() < MOST_FIELDS;
        // What may be a user's value does not displace an earlier one.
        let may_learn = may_learn && (is_ours || !record.once_filled.contains_key(field));
        if let (None, Some(held), true) = (sent, held, may_learn) {
            record.once_filled.insert(field.clone(), hash(held));
        }
        let list = match (sent, held) {
            _ if elements::same(domain, field, sent, held) => &mut record.kept,
            (Some(sent), Some(held)) if is_ours && !damage::could_be_made_of(sent, held) => {
                &mut record.rewritten
            }
            _ => continue,
        };
        if list.len() < MOST_FIELDS && !list.contains(field) {
            list.insert(field.clone());
        }
    }
    if write.is_create() && !write.is_guessed() {
        learn_defaults(record, &sent, &held);
    }
}

fn learn_defaults(record: &mut TrackRecord, sent: &Record, held: &Record) {
    let untried =
        || held.iter().take(MOST_FIELDS).map(|(field, _)| (field.clone(), Filling::Untried)).collect();
    record.never_blank.get_or_insert_with(untried).retain(|field, filling| {
        let Some(value) = held.get(field) else { return false };
        if sent.get(field).is_none() {
            *filling = match *filling {
                Filling::Once(earlier) if earlier == hash(value) => Filling::Default(earlier),
                Filling::Untried | Filling::Once(_) => Filling::Once(hash(value)),
                known @ Filling::Default(_) => known,
            };
        }
        true
    });
}

/// Whether the context can be relied on not to put a value of its own in place of `sent`.
pub fn is_trusted(record: &TrackRecord, field: &FieldName, sent: Option<&Value>) -> bool {
    let has_kept = match (sent, &record.never_blank) {
        (Some(_), _) => record.kept.contains(field),
        (None, None) => false,
        // A system that always fills in one value did not fill in another.
        (None, Some(filled)) => matches!(filled.get(field), None | Some(Filling::Default(_))),
    };
    has_kept && !record.rewritten.contains(field)
}

/// Whether the context is known to put this value in a field that is left blank.
pub fn is_default(record: &TrackRecord, field: &FieldName, value: &Value) -> bool {
    record.never_blank.as_ref().and_then(|filled| filled.get(field)) == Some(&Filling::Default(hash(value)))
}

/// Whether it may have done so, under any configuration.
pub fn has_filled_in(record: &TrackRecord, field: &FieldName, value: &Value) -> bool {
    record.once_filled.get(field) == Some(&hash(value))
}

/// What is left of a track record when the hub's fields may have become other fields of the system.
pub fn reset(record: TrackRecord) -> TrackRecord {
    let mut once_filled = record.once_filled;
    for (field, filling) in record.never_blank.into_iter().flatten() {
        // What two rows had is surer than what the last one had.
        if let Filling::Default(value) = filling {
            once_filled.insert(field, value);
        }
    }
    TrackRecord { once_filled, ..TrackRecord::default() }
}
