//! The hashes by which a row finds its record.
//!
//! A system with limits holds only part of a record, so keys come in several spaces. Plain keys are of
//! fields as they are. A record also has keys as each limited system would hold it, for that system's
//! rows to find. And a record that came from a limited system has keys for fuller rows to find, once
//! those are reduced in the same way.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::meaning::{compare, names};
use super::rules::context::{CollectionRules, ContextRules};
use super::values::elements;
use crate::config::{Domain, ElementKey, JoinKey, Meaning, Part, Rule};
use crate::record::{Digest, FieldName, Record, Value};
use crate::store::{CollectionId, ContextId, HubRecord, Key, Link};

/// One rule gives a record no more keys than this, however large its sets.
const MOST_PER_RULE: usize = 256;

/// What a row looks for.
pub struct Probe {
    /// The keys of each rule, strongest first. The last rule is equal content.
    pub rules: Vec<Vec<Key>>,
    pub identities: Vec<Key>,
    /// The row in the hub's names, for the vetoes.
    pub view: Record,
}

fn space(name: &str, of: i64) -> Key {
    Key::new(&Digest::new(name).number(of.cast_unsigned()))
}

fn seed<'a>(collection: CollectionId, fields: impl Iterator<Item = &'a FieldName>) -> Digest {
    fields.fold(Digest::new("key").number(collection.0.cast_unsigned()), |digest, field| {
        digest.text(field.as_str())
    })
}

fn hash_text(text: &str) -> u64 {
    Digest::new("").text(text).finish()
}

/// Appends the values that one form of a key's part has in a record.
fn form_values(domain: &Domain, form: &[FieldName], fields: &Record, values: &mut Vec<u64>) {
    let filled = |field: &FieldName| fields.get(field).filter(|value| !value.is_blank());
    let Some((field, value)) = form.first().and_then(|field| Some((field, filled(field)?))) else { return };
    let meaning = domain.meaning_of(field);
    if form.len() > 1 {
        let text = |field| {
            Some(filled(field)?.as_text().map_or_else(
                || filled(field).map(Value::to_string).unwrap_or_default().into(),
                Cow::Borrowed,
            ))
        };
        let Some(texts) = form.iter().map(text).collect::<Option<Vec<_>>>() else { return };
        return match meaning {
            // Each part of a name may have titles of its own.
            Some(Meaning::Name) => names::each_key(&texts.join(","), |key| values.push(hash_text(key))),
            _ => values.push(hash_text(&elements::fold(&texts.join(" ")))),
        };
    }
    let exact = |value: &Value| Digest::new("").value(value).finish();
    let filled = value.elements().iter().filter(|element| !element.is_blank());
    match (meaning, domain.rule(field), value) {
        (Some(meaning), ..) => {
            filled.for_each(|it| compare::each_key(meaning, it, |key| values.push(hash_text(key))))
        }
        (_, Rule::Set(ElementKey::Whole | ElementKey::Property), _) => values.extend(filled.map(exact)),
        (_, Rule::Set(rule), _) => {
            values.extend(filled.filter_map(|it| elements::key_text(rule, it)).map(|it| hash_text(&it)))
        }
        (_, Rule::Identity | Rule::Volatile, _) => values.push(exact(value)),
        (_, _, Value::Text(text)) => values.push(hash_text(&elements::fold(text))),
        _ => values
            .push(compare::instant(value).map_or_else(|| exact(value), |instant| exact(&instant.into()))),
    }
}

/// One record's way through the rules. They share parts, such as the name, which are worked out only once.
struct KeyMaker<'a> {
    domain: &'a Domain,
    collection: CollectionId,
    fields: &'a Record,
    /// Each part that has been met, and where in `values` its own are.
    parts: Vec<(&'a Part, Range<usize>)>,
    values: Vec<u64>,
    /// The last fields that a rule was to be without, and whether the record is.
    without: (&'a [FieldName], bool),
}

impl<'a> KeyMaker<'a> {
    /// Works out a part's values, and returns whether it has any.
    fn has_values(&mut self, part: &'a Part) -> bool {
        if let Some(known) = self.values_of(part) {
            return !known.is_empty();
        }
        let start = self.values.len();
        part.iter().for_each(|form| form_values(self.domain, form, self.fields, &mut self.values));
        self.values[start..].sort_unstable();
        self.parts.push((part, start..self.values.len()));
        start < self.values.len()
    }

    /// In order, with any repeats.
    fn values_of(&self, part: &Part) -> Option<&[u64]> {
        let (_, range) = self.parts.iter().find(|(known, _)| *known == part)?;
        self.values.get(range.clone())
    }

    fn is_without(&mut self, fields: &'a [FieldName]) -> bool {
        if self.without.0 != fields {
            let has = |field| compare::has(self.domain, field, self.fields);
            self.without = (fields, !fields.iter().any(has));
        }
        self.without.1
    }

    /// A key for each way of taking one value from every part.
    fn keys(&mut self, rule: &'a JoinKey) -> Vec<Key> {
        let mut keys = Vec::new();
        if self.is_without(&rule.without) && rule.parts.iter().all(|part| self.has_values(part)) {
            self.combine(&seed(self.collection, rule.fields()), &rule.parts, &mut keys);
        }
        keys
    }

    fn combine(&self, digest: &Digest, parts: &[Part], keys: &mut Vec<Key>) {
        let Some((part, others)) = parts.split_first() else { return keys.push(Key::new(digest)) };
        for repeats in self.values_of(part).unwrap_or_default().chunk_by(u64::eq) {
            if keys.len() < MOST_PER_RULE {
                self.combine(&digest.clone().number(repeats[0]), others, keys);
            }
        }
    }
}

fn content_key(domain: &Domain, collection: CollectionId, fields: &Record) -> Option<Key> {
    // Asked of all at once, the processor fetches their texts together.
    let (mut digest, has_blanks) = (None, fields.iter().any(|(_, value)| value.is_blank()));
    for (name, value) in fields.iter().filter(|(_, value)| !(has_blanks && value.is_blank())) {
        let field = domain.fields.get(name);
        let rule = field.map_or(&Rule::Single, |field| &field.rule);
        if matches!(rule, Rule::Identity | Rule::Volatile)
            || field.is_some_and(|field| field.refers_to.is_some())
        {
            continue;
        }
        let named = digest.unwrap_or_else(|| seed(collection, std::iter::empty())).text(name.as_str());
        digest = Some(match rule {
            // A sum does not depend on order.
            Rule::Set(_) => named.number(
                value.elements().iter().fold(0, |sum, e| Digest::new("").value(e).finish().wrapping_add(sum)),
            ),
            _ => named.value(value),
        });
    }
    digest.as_ref().map(Key::new)
}

/// The plain keys of each rule, then of equal content.
pub fn by_rule(collection: &CollectionRules, fields: &Record) -> Vec<Vec<Key>> {
    by_rule_in(&collection.domain, collection.id, fields)
}

fn by_rule_in(domain: &Domain, collection: CollectionId, fields: &Record) -> Vec<Vec<Key>> {
    let content = content_key(domain, collection, fields);
    let (parts, values) = (Vec::with_capacity(domain.keys.len()), Vec::with_capacity(domain.keys.len()));
    let mut maker = KeyMaker { domain, collection, fields, parts, values, without: (&[], true) };
    domain.keys.iter().map(|rule| maker.keys(rule)).chain([Vec::from_iter(content)]).collect()
}

/// The keys by which users who add the same record to a shared system find each other, whatever they call their
/// collections.
pub fn shared(domain: &Domain, space: Key, fields: &Record) -> Vec<Key> {
    by_rule_in(domain, CollectionId(space.0), fields).concat()
}

/// The same keys that a rule made of just that identity field would give.
pub fn identities(collection: &CollectionRules, fields: &Record) -> Vec<Key> {
    let key = |name| Some(identity(collection, name, fields.get(name).filter(|value| !value.is_blank())?));
    collection.domain.fields.identities().iter().filter_map(key).collect()
}

pub fn identity(collection: &CollectionRules, field: &FieldName, value: &Value) -> Key {
    Key::new(&seed(collection.id, std::iter::once(field)).number(Digest::new("").value(value).finish()))
}

/// One context for each different set of limits.
fn limited_contexts(collection: &CollectionRules) -> impl Iterator<Item = (&ContextRules, Key)> {
    let is_first = |context: &ContextRules| {
        collection
            .contexts
            .iter()
            .find(|other| other.limits_hash == context.limits_hash)
            .is_some_and(|first| first.id == context.id)
    };
    collection
        .contexts
        .iter()
        .filter_map(move |context| Some((context, context.limits_hash.filter(|_| is_first(context))?)))
}

fn reduced(collection: &CollectionRules, context: &ContextRules, fields: &Record) -> Vec<Vec<Key>> {
    match context.limits_hash {
        Some(_) => by_rule(collection, &context.translator.reduce_all(fields)),
        None => by_rule(collection, fields),
    }
}

fn finish(mut keys: Vec<Key>) -> Arc<[Key]> {
    keys.sort_unstable();
    keys.dedup();
    keys.into()
}

pub fn of_record(collection: &CollectionRules, record: &HubRecord) -> Arc<[Key]> {
    let plain = by_rule(collection, &record.fields).concat();
    let source = collection.source_of(&record.origin).and_then(|context| context.limits_hash);
    let mut keys = identities(collection, &record.fields);
    for (context, limits) in limited_contexts(collection) {
        let (as_held, as_given) = (space("as held", limits.0), space("as given", limits.0));
        for key in reduced(collection, context, &record.fields).concat() {
            keys.push(key.tagged(as_held));
            // Where the hub has more than the system could have given, it is compared whole.
            keys.extend((source == Some(limits) && plain.contains(&key)).then(|| key.tagged(as_given)));
        }
    }
    keys.extend(plain);
    finish(keys)
}

/// The keys of a link's row that its record may lack.
pub fn of_link(
    collection: &CollectionRules,
    context: &ContextRules,
    link: &Link,
    fields: &Record,
    record_keys: &[Key],
) -> Arc<[Key]> {
    // A row that is its record, as most are, has no identity of its own.
    let is_record =
        || link.is_present() && link.bases.seen == *fields && context.translator.is_transparent(fields);
    if link.bases.seen.is_empty() || is_record() {
        return Arc::default();
    }
    let view = context.view(&link.bases.seen);
    let mut keys = identities(collection, &view);
    keys.retain(|key| !record_keys.contains(key));
    if !link.is_present() {
        let space = vanished(context);
        keys.extend(reduced(collection, context, &view).concat().into_iter().map(|key| key.tagged(space)));
    }
    finish(keys)
}

/// Where a context's rows find a vanished row of their own, however much its record has changed.
fn vanished(context: &ContextRules) -> Key {
    space("vanished", context.id.0.into())
}

pub fn probe(collection: &CollectionRules, context: &ContextRules, view: &Record) -> Probe {
    let mut rules = reduced(collection, context, view);
    let spaces = [Some(vanished(context)), context.limits_hash.map(|limits| space("as held", limits.0))];
    for keys in &mut rules {
        let plain = keys.len();
        for space in spaces.iter().flatten() {
            (0..plain).for_each(|at| keys.push(keys[at].tagged(*space)));
        }
    }
    for (other, limits) in
        limited_contexts(collection).filter(|(_, limits)| Some(*limits) != context.limits_hash)
    {
        let space = space("as given", limits.0);
        for (keys, more) in rules.iter_mut().zip(reduced(collection, other, view)) {
            keys.extend(more.into_iter().map(|key| key.tagged(space)));
        }
    }

    Probe { rules, identities: identities(collection, view), view: view.clone() }
}

/// Moves keys into the space of one context's kept-out rows. Such a row is stored under what it would
/// look for, so a record finds it under what the record has.
pub fn kept_out(context: ContextId, keys: impl IntoIterator<Item = Key>) -> Arc<[Key]> {
    let space = space("kept out", context.0.into());
    finish(keys.into_iter().map(|key| key.tagged(space)).collect())
}

/// Moves keys into the space of erased records, which no join looks in.
pub fn erased(keys: impl IntoIterator<Item = Key>) -> Arc<[Key]> {
    let space = space("erased", 0);
    finish(keys.into_iter().map(|key| key.tagged(space)).collect())
}
