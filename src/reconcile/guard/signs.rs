//! What in a row's change could be a sign of an accident.

use std::collections::BTreeSet;

use super::past;
use crate::config::{Domain, Meaning, Operations, Rule};
use crate::reconcile::forgetting::hashes;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{FormerValue, Key, Link, Step, Suspect};

/// Looking for a blanked part compares every two changed elements, so it is tried only on this many.
const MOST_COMPARED: usize = 32;

#[derive(Default)]
pub struct Signs {
    /// Fields that lost their value, some of their elements, or parts of a structure.
    pub cleared: BTreeSet<FieldName>,
    /// Hashes of the identifying values that the row no longer has, and of those that it has newly.
    pub given_up: Vec<Key>,
    pub taken: Vec<Key>,
    /// The fields in which it gave up such a value.
    pub given_up_in: BTreeSet<FieldName>,
    /// The values that the row had before, and has again.
    pub reverted: Vec<FormerValue>,
    pub edits: Vec<FieldEdit>,
}

/// The change to one field, with hashes of its two values.
pub struct FieldEdit {
    pub field: FieldName,
    pub before: Key,
    pub after: Key,
    /// When the field last changed. The edit may have been made to a restored value from before that.
    pub follows: Option<Step>,
    /// The identifying values that came or went.
    pub identities: Vec<Key>,
}

impl Signs {
    /// `hub` is the record's fields without the change.
    pub fn of(env: Env<'_>, hub: &Record, link: &Link, suspect: &Suspect) -> Self {
        let (context, domain, mut signs) = (env.context, env.domain(), Self::default());
        if !context.gives.contains(Operations::UPDATE) {
            return signs;
        }
        let seen = hashes::seen(&link.bases, &suspect.fields);
        let (seen, row) = (context.view(&seen), context.view(&suspect.fields));
        for field in &suspect.changes {
            // An event whose end became a duration has lost nothing.
            let is_replaced = |member: &FieldName| !is_filled(hub, member) && is_filled(&row, member);
            let has_lost = match is_filled(&row, field) {
                true => has_lost_some(domain, field, &seen, &row),
                false => is_filled(hub, field) && !domain.unit(field).iter().any(is_replaced),
            };
            if has_lost {
                signs.cleared.insert(field.clone());
            }
            let mut exchanged = Vec::new();
            if identifies(domain, field) {
                let [given_up, taken] = exchanged_identities(domain, field, &seen, &row);
                if !given_up.is_empty() {
                    signs.given_up_in.insert(field.clone());
                }
                exchanged.extend(given_up.union(&taken));
                signs.given_up.extend(given_up);
                signs.taken.extend(taken);
            }
            let hash = past::hash(domain, field, &row);
            signs
                .reverted
                .extend(link.past.formers.iter().find(|it| it.field == *field && it.hash == hash).cloned());
            signs.edits.push(FieldEdit {
                field: field.clone(),
                before: past::hash(domain, field, &seen),
                after: hash,
                follows: link.past.formers.iter().rfind(|it| it.field == *field).map(|it| it.until),
                identities: exchanged,
            });
        }
        signs
    }

    pub fn is_empty(&self) -> bool {
        self.cleared.is_empty()
            && self.given_up.is_empty()
            && self.taken.is_empty()
            && self.reverted.is_empty()
            && self.edits.iter().all(|edit| edit.follows.is_none())
    }
}

pub fn is_filled(record: &Record, field: &FieldName) -> bool {
    record.get(field).is_some_and(|value| !value.is_blank())
}

/// Whether a field has fewer elements than it had, or one of them has only lost parts.
fn has_lost_some(domain: &Domain, field: &FieldName, before: &Record, after: &Record) -> bool {
    let (before, after) = (before.elements(field), after.elements(field));
    let [gone, new] = [(before, after), (after, before)].map(|(these, others)| {
        Vec::from_iter(elements::lacking(these, others).filter(|it| !it.is_blank()).take(MOST_COMPARED))
    });
    let has_fewer = || match domain.rule(field) {
        Rule::Set(rule) => {
            let [gone, new] = own_keys(before, after, |it| (!it.is_blank()).then(|| elements::key(rule, it)));
            new.len() < gone.len()
        }
        _ => {
            let count = |values: &[Value]| values.iter().filter(|it| !it.is_blank()).count();
            count(after) < count(before)
        }
    };
    has_fewer() || gone.iter().any(|old| new.iter().any(|new| is_within(new, old) && !is_within(old, new)))
}

/// The keys that only the elements of `before` have, and those that only `after`'s have.
fn own_keys(before: &[Value], after: &[Value], key: impl Fn(&Value) -> Option<Key>) -> [BTreeSet<Key>; 2] {
    [(before, after), (after, before)].map(|(these, others)| {
        let mut keys = BTreeSet::from_iter(elements::lacking(these, others).filter_map(&key));
        if !keys.is_empty() {
            others.iter().filter_map(&key).for_each(|key| _ = keys.remove(&key));
        }
        keys
    })
}

/// Whether `whole` says all that `value` says.
fn is_within(value: &Value, whole: &Value) -> bool {
    match (value.as_structure(), whole.as_structure()) {
        (Some(parts), Some(all)) => parts
            .iter()
            .all(|(name, part)| part.is_blank() || all.get(name).is_some_and(|it| is_within(part, it))),
        _ => value == whole,
    }
}

/// Whether records are joined by this field or, in a domain that has no keys, named by it. Many people
/// change their company or their address at once, so those are left out.
pub fn identifies(domain: &Domain, field: &FieldName) -> bool {
    let is_own = |field: &&FieldName| {
        elements::counts(domain, field)
            && matches!(domain.meaning_of(field), None | Some(Meaning::Name | Meaning::Phone))
    };
    let mut keyed = domain.keys.iter().flat_map(|key| key.fields()).filter(is_own);
    match keyed.next() {
        Some(first) => first == field || keyed.any(|other| other == field),
        None => domain.described_by.contains(field),
    }
}

/// The hashes of what a field has given up, and of what it has taken. Times are left out: when a course is put off by
/// a week, each lesson takes the time of the next.
fn exchanged_identities(
    domain: &Domain,
    field: &FieldName,
    before: &Record,
    after: &Record,
) -> [BTreeSet<Key>; 2] {
    let (digest, rule) = (Digest::new("identifying").text(field.as_str()), domain.rule(field));
    let hash = |value: &Value| {
        Some(Key::new(&match (rule, value) {
            (_, Value::Date(_) | Value::DateTime(_)) => return None,
            _ if value.is_blank() => return None,
            (Rule::Set(rule), _) => digest.clone().number(elements::key(rule, value).0.cast_unsigned()),
            (_, Value::Text(text)) => digest.clone().text(&elements::fold(text)),
            _ => digest.clone().value(value),
        }))
    };
    own_keys(before.elements(field), after.elements(field), hash)
}
