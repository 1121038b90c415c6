//! The hashes that stand in for forgotten values, and how a row that still has such a value gives it back.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::config::ElementKey;
use crate::reconcile::values::elements;
use crate::record::{Record, Value};
use crate::store::{Bases, Intent, Key};

const FADED: &str = "$faded";

/// The hash of a labelled value without its label, by which it is known if the hub has given it another.
const PLAIN: &str = "$plain";

fn digest(value: &Value) -> i64 {
    elements::faded(value).0
}

pub(super) fn hash(value: &Value) -> Value {
    let plain = value.as_structure().map(|_| (PLAIN, digest(value.unlabelled())));
    Record::from_iter(plain.into_iter().chain([(FADED, digest(value))])).into()
}

pub(super) fn as_hash(value: &Value) -> Value {
    if is_hash(value) { value.clone() } else { hash(value) }
}

/// The key by which the element of this hash is known.
pub(super) fn key_of(rule: &ElementKey, hash: &Value) -> Option<Key> {
    let parts = hash.as_structure()?;
    parts.get(PLAIN).filter(|_| elements::ignores_labels(rule)).or(parts.get(FADED))?.as_integer().map(Key)
}

/// For a hash of an element that these fields have under another label, that element under a label of neither.
pub(super) fn relabelled(hash: &Value, record: &Record) -> Option<Value> {
    let plain = hash.as_structure()?.get(PLAIN)?.as_integer()?;
    let element = values(record).map(Value::unlabelled).find(|it| digest(it) == plain)?;
    Some(Value::labelled(element.clone(), "?"))
}

/// Whether a create was given up so long ago that only the hashes of the hub's values are left of it.
pub fn has_faded(create: &Intent) -> bool {
    create.row.is_empty() && has_hashes(&create.hub)
}

pub fn has_hashes(fields: &Record) -> bool {
    values(fields).any(is_hash)
}

/// Values by their hashes.
pub(super) struct Known<'a>(HashMap<Value, &'a Value>);

impl<'a> Known<'a> {
    pub fn among(records: impl IntoIterator<Item = &'a Record>) -> Self {
        // A row may have an element as a bare value.
        Self(
            records
                .into_iter()
                .flat_map(values)
                .flat_map(|it| [it, it.unlabelled()])
                .map(|it| (hash(it), it))
                .collect(),
        )
    }

    pub fn get(&self, hash: &Value) -> Option<Value> {
        self.0.get(hash).copied().cloned()
    }
}

/// The values behind these hashes, as far as `row` has them.
pub fn regained(faded: &Record, row: &Record) -> Record {
    let (known, mut fields) = (Known::among([row]), faded.clone());
    rewrite(&mut fields, |value| Some(known.get(value).unwrap_or_else(|| value.clone())));
    fields
}

/// What a link last saw, with the values that its `row` gives back.
pub fn seen<'a>(bases: &'a Bases, row: &Record) -> Cow<'a, Record> {
    if bases.is_faded { Cow::Owned(regained(&bases.seen, row)) } else { Cow::Borrowed(&bases.seen) }
}

pub fn is_hash(value: &Value) -> bool {
    value.as_structure().is_some_and(|parts| parts.get(FADED).is_some())
}

/// Replaces or drops each element of a list, and each other value.
pub(super) fn rewrite(fields: &mut Record, each: impl Fn(&Value) -> Option<Value>) {
    let one = |value: &Value| match value {
        Value::List(all) if !all.is_empty() => elements::to_value(all.iter().filter_map(&each)),
        other => each(other),
    };
    *fields = fields.iter().filter_map(|(name, value)| Some((name, one(value)?))).collect();
}

pub(super) fn values(fields: &Record) -> impl Iterator<Item = &Value> {
    fields.iter().flat_map(|(_, value)| value.elements())
}
